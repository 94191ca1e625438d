"""A server's answers as text and images."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mcp_types as types

from clai_tui.protocol.mcp import McpResult
from clai_tui.protocol.messages import LARGEST_IMAGE, Image

_MOST_IMAGES = 8


def of_call(result: types.CallToolResult) -> McpResult:
    texts, images = _parts(result.content)
    structured = result.structured_content
    if structured is not None and not any(_repeats(text, structured) for text in texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(texts)
    return McpResult(text=text, is_error=bool(result.is_error), structured=structured, images=images)


def of_blocks(blocks: Iterable[Any]) -> McpResult:
    texts, images = _parts(blocks)
    return McpResult(text="\n".join(texts), images=images)


def _parts(blocks: Iterable[Any]) -> tuple[list[str], tuple[Image, ...]]:
    texts: list[str] = []
    images: list[Image] = []
    for block in blocks:
        block = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(block, types.TextContent | types.TextResourceContents):
            texts.append(block.text)
        elif isinstance(block, types.ResourceLink):
            texts.append(f"[resource {block.uri}: {block.description or block.name}]")
        else:
            data = b""
            with suppress(ValueError):
                data = base64.b64decode(
                    block.blob if isinstance(block, types.BlobResourceContents) else block.data
                )
            kind = Image.media_type_of(data)
            if kind and len(data) <= LARGEST_IMAGE and len(images) < _MOST_IMAGES:
                images.append(Image(kind, data))
            else:
                texts.append(f"[{len(data):,} bytes of {block.mime_type or 'binary data'} left out]")
    return texts, tuple(images)


def _repeats(text: str, structured: Any) -> bool:
    """Most servers say the same thing twice, for clients that read only text."""
    forms = [
        structured,
        *(structured.values() if isinstance(structured, dict) and len(structured) == 1 else ()),
    ]
    with suppress(ValueError, RecursionError):
        return text in forms or json.loads(text) in forms
    return False
