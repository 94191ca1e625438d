"""Turns another client's description of a server into ours."""

import json
import os
import re
import shlex
from typing import Any

from clai_tui.config.mcp_draft import Draft
from clai_tui.config.mcp_pasted import URL_KEYS
from clai_tui.protocol.errors import UsageError

_FOREIGN_REFERENCE = re.compile(r"\$\{([^{}]+)\}|\{((?:env|file):[^{}]+)\}")
_EDITOR_VARIABLES = ("workspaceFolder", "workspaceFolderBasename", "workspaceRoot", "cwd")
_OAUTH_KEYS = {
    "clientid": "client_id",
    "clientsecret": "client_secret",
    "redirecturi": "redirect_uri",
    "scope": "scopes",
    "scopes": "scopes",
}


def server_name(foreign: str) -> str:
    """`github.com/acme/My Server` is `My-Server`."""
    last = foreign.rstrip("/").rpartition("/")[2]
    return re.sub(r"_{2,}", "_", re.sub(r"[^A-Za-z0-9_-]+", "-", last))[:64].strip("-_")


def translate(entry: Any, draft: Draft) -> None:
    """Rights are never imported: what the entry says about approval or sandboxes is named, and ignored."""
    if not isinstance(entry, dict):
        raise UsageError("it is not an object with a command or a url")
    left, settings = {key: value for key, value in entry.items() if value is not None}, draft.settings
    if isinstance(nested := left.get("command"), dict):
        left = {**left, **nested, "command": nested.get("path")}
        left.pop("path", None)
    kind = str(left.pop("type", "") or left.pop("transport", "") or left.pop("transportType", "")).lower()
    url_key = next((key for key in URL_KEYS if left.get(key)), None)
    if left.get("command") and not (url_key and kind not in ("", "stdio", "local")):
        _local(left, draft)
    elif url_key:
        _remote(left, url_key, kind, draft)
    else:
        raise UsageError("it has neither a command nor a url")
    if any([left.pop("disabled", False) is True, left.pop("enabled", True) is False]):
        settings["enabled"] = False
    if ignored := [key for key, value in left.items() if key != "name" and value not in ([], {}, "")]:
        draft.warnings.append(f"ignored: {', '.join(ignored)}")
    draft.settings = {key: value for key, value in settings.items() if value not in ([], {})}


def _local(left: dict[str, Any], draft: Draft) -> None:
    command, args = left.pop("command"), left.pop("args", [])
    if isinstance(command, str):
        # An absolute path may have spaces in it, but has no options.
        is_path = command.startswith("/") and (args or os.path.exists(command)) and " -" not in command
        command = [command] if is_path else _words(command)
    args = _words(args) if isinstance(args, str) else args
    if not (isinstance(command, list) and isinstance(args, list) and command):
        raise UsageError("command and args must be text or lists")
    words = [_text(word, "args", draft) for word in (*command, *args)]
    if [word.lower() for word in words[:2]] in (["cmd", "/c"], ["cmd.exe", "/c"]) and words[2:]:
        words = words[2:]
    env = {**_table(left, "environment", draft), **_table(left, "env", draft)}
    bridge = re.fullmatch(r"npx (?:-y |--yes )?mcp-remote(?:@\S+)? (https?://\S+)", " ".join(words))
    if bridge and not env:
        draft.warnings.append("clai connects to the address itself, without mcp-remote")
        _remote({"url": bridge[1]}, "url", "", draft)
    else:
        draft.settings.update(command=words[0], args=words[1:], env=env)


def _remote(left: dict[str, Any], url_key: str, kind: str, draft: Draft) -> None:
    if not isinstance(url := left.pop(url_key), str):
        raise UsageError(f"{url_key} must be text")
    draft.settings["url"] = _text(url, url_key, draft).strip()
    if kind == "sse":
        draft.settings["transport"] = "sse"
    draft.settings["headers"] = _table(left, "headers", draft)
    for table in ("oauth", "auth"):
        if isinstance(left.get(table), dict):
            oauth = draft.settings.setdefault("oauth", {})
            for key, value in left.pop(table).items():
                if (ours := _OAUTH_KEYS.get(key.lower().replace("_", ""))) == "scopes":
                    oauth[ours] = value.split() if isinstance(value, str) else value
                elif ours:
                    oauth[ours] = _text(value, key, draft)
                else:
                    left[f"{table}.{key}"] = value


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise UsageError("its command line has a quote that is not closed") from None


def _table(left: dict[str, Any], key: str, draft: Draft) -> dict[str, str]:
    if not isinstance(table := left.pop(key, None) or {}, dict):
        raise UsageError(f"{key} must be an object of names and values")
    return {name: _text(value, name, draft) for name, value in table.items() if value is not None}


def _text(value: Any, where: str, draft: Draft) -> str:
    if isinstance(value, dict | list):
        raise UsageError(f"{where} must hold text, not a list or an object")

    def ours(found: re.Match[str]) -> str:
        inner = found[1] or found[2]
        source, _, name = inner.partition(":")
        if source == "input":
            return f"${{{draft.secret_name(name)}}}"
        if source == "env":
            return f"${{{name}}}"
        if name.startswith("-"):
            return f"${{{source}}}" if draft.stored_secret(source) or os.environ.get(source) else name[1:]
        if inner == "userHome":
            return "${HOME}"
        if inner in _EDITOR_VARIABLES or not inner.isidentifier():
            draft.warnings.append(f"{where}: {found[0][:80]} means nothing here; fill it in config.toml")
        return found[0]

    return _FOREIGN_REFERENCE.sub(ours, value) if isinstance(value, str) else json.dumps(value)
