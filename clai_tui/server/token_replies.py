"""What a token is not shown of a reply. A key may have been typed into an address or an argument."""

import shlex
from typing import Any

from msgspec.structs import replace

from clai_tui.config.masking import Masker
from clai_tui.config.redaction import hide_url
from clai_tui.protocol.artifacts import FileView
from clai_tui.protocol.fleet import ProviderInfo
from clai_tui.protocol.mcp import McpServerInfo
from clai_tui.protocol.skills import SkillSourceInfo


def for_a_token(reply: Any, masker: Masker) -> Any:
    match reply:
        case list():
            return [for_a_token(item, masker) for item in reply]
        case McpServerInfo():
            target = shlex.split(reply.target)[0] if reply.transport == "stdio" else hide_url(reply.target)
            return replace(reply, target=target, detail=reply.detail and f"See `clai mcp logs {reply.name}`.")
        case ProviderInfo(base_url=str(url)):
            return replace(reply, base_url=masker.mask(hide_url(url, keep_path=True)))
        case SkillSourceInfo(location=url) if "://" in url:
            shown = masker.mask(hide_url(url, keep_path=True))
            return replace(reply, location=shown, detail=reply.detail.replace(url, shown))
        case FileView():
            return replace(reply, text=masker.mask(reply.text), header=masker.mask(reply.header))
    return reply
