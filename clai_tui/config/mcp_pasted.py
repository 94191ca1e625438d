"""Finds the servers in pasted JSON: a whole file, a fragment of one, or the code blocks of a README."""

import re
from collections.abc import Iterator
from typing import Any

from clai_tui.protocol.errors import UsageError

LARGEST_PASTE = 4 * 1024**2
MOST_SERVERS = 100
URL_KEYS = ("url", "serverUrl", "httpUrl")
_ROOTS = ("mcpServers", "servers", "mcp", "mcp_servers", "context_servers", "mcp.servers")
_LEADING_COMMENTS = re.compile(r"(?:\s|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)


def pasted_servers(text: str) -> tuple[list[tuple[str | None, Any]], list[str]]:
    """Each server with its name, if it has one; and what is wrong with the code blocks that were left out."""
    if len(text) > LARGEST_PASTE:
        raise UsageError("the text is larger than the limit of 4 MB; paste only the servers")
    servers: list[tuple[str | None, Any]] = []
    problems: list[str] = []
    for first_line, block in _blocks(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))):
        try:
            servers += _servers_in(_parse(block, first_line))
        except UsageError as error:
            problems.append(str(error))
        if max(len(servers), len(problems)) > MOST_SERVERS:
            raise UsageError(f"the text has more than {MOST_SERVERS} servers; import it in parts")
    if not servers:
        expected = 'expected JSON such as {"mcpServers": {"NAME": {"command": ...}}}'
        raise UsageError(problems[0] if problems else f"found no MCP server; {expected}")
    return servers, problems


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    parts = re.split(r"(?m)^[ \t>]*+(?:```|~~~).*$", text)
    line = 1
    for position, part in enumerate(parts):
        fenced = position % 2 == 1 or (len(parts) == 2 and not parts[1].strip())
        if part.strip() and (len(parts) == 1 or (fenced and _start(part) in "{\"'“")):
            yield line, part
        line += part.count("\n")


def _start(block: str) -> str:
    return _LEADING_COMMENTS.sub("", block, count=1)[:1] or " "


def _parse(block: str, first_line: int) -> Any:
    import pyjson5

    body = block.rstrip().removesuffix(",")
    whole = body if _start(body) in "{[" else f"{{{body}\n}}"
    try:
        return pyjson5.decode(whole)
    except pyjson5.Json5NestingTooDeep:
        raise UsageError("the JSON is nested more than 32 levels deep") from None
    except pyjson5.Json5EOF:
        raise UsageError("the JSON ends too early; a closing brace or quote is missing") from None
    except OverflowError, ValueError:  # pyjson5 fails to word its own complaint
        raise UsageError("the JSON has an escape that is no character") from None
    except pyjson5.Json5Exception as error:
        # The text is never quoted: it may hold a key.
        near = re.search(r"near (\d+)", error.args[0])
        at = int(near[1]) if near else 0
        found = whole[max(at - 1, 0) : at]
        if re.search("[“”‘’]", found):
            cause = "it has curly quotes; use straight ones"
        elif found in (".", "…"):
            cause = 'remove the "..." that stands for other entries'
        elif isinstance(error, pyjson5.Json5ExtraData):
            cause = "there is more text after the closing brace"
        else:
            cause = "look for a missing comma, quote or brace"
        line = first_line + whole.count("\n", 0, max(at - 1, 0))
        raise UsageError(f"line {line} is not valid JSON: {cause}") from None


def _is_server(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    command = value.get("command")
    nested = isinstance(command, dict) and "path" in command
    return nested or any(isinstance(value.get(key), str | list) for key in ("command", *URL_KEYS))


def _servers_in(value: Any, under_root: bool = False) -> Iterator[tuple[str | None, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _servers_in(item)
    elif isinstance(value, dict):
        roots = [
            key for key in _ROOTS if isinstance(value.get(key), dict | list) and not _is_server(value[key])
        ]
        for key in roots:
            yield from _servers_in(value[key], under_root=True)
        if roots:
            return
        if _is_server(value):
            yield (value["name"] if isinstance(value.get("name"), str) else None), value
        else:
            yield from ((name, entry) for name, entry in value.items() if under_root or _is_server(entry))
