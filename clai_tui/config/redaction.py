"""config.toml without what may be a secret, whether or not clai knows it as one."""

import re
from collections.abc import Callable
from typing import Any

from clai_tui.config.masking import MASK, Masker
from clai_tui.config.variables import REFERENCE

_OPAQUE_KEY = re.compile(r"env(ironment)?|headers?|args|.*(key|token|password|_secret)", re.IGNORECASE)
_NAMED_TABLES = ("providers", "mcp", "pipelines", "skill_sources", "hosts")
"""The operator chooses the keys of these, so a key there says nothing of its value."""
_ONLY_REFERENCE = re.compile(rf"((Bearer|Basic|token) )?{REFERENCE.pattern}")
_URL = re.compile(r"([\w+.-]{1,30}://)?(.*@)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)


def without_secrets(config: dict[str, Any]) -> dict[str, Any]:
    return {
        section: {name: _hidden((section, "*"), table) for name, table in value.items()}
        if section in _NAMED_TABLES and isinstance(value, dict)
        else _hidden((section,), value)
        for section, value in config.items()
    }


def masked(table: dict[str, Any], masker: Masker) -> dict[str, Any]:
    return {key: _each_text(value, masker.mask) for key, value in table.items()}


def hide_url(url: str, keep_path: bool = False) -> str:
    """Hosted services put keys in the path, as well as in the query and before the host."""
    parts = _URL.fullmatch(url)
    if not parts or _ONLY_REFERENCE.fullmatch(url):
        return url
    scheme, user, host, path, query = parts.groups("")
    if re.search("[/?#]", user):  # the "@" may as well be in a key further on
        return scheme + MASK
    if not keep_path and path not in ("", "/", "/mcp", "/sse"):
        path = f"/{MASK}"
    return f"{scheme}{user and f'{MASK}@'}{host}{path}{query and f'?{MASK}'}"


def _hidden(path: tuple[str, ...], value: Any) -> Any:
    if path[0] == "notify":
        return _each_text(value, _hide_notify_url)
    if _OPAQUE_KEY.fullmatch(path[-1]):
        return _each_text(value, lambda text: text if _ONLY_REFERENCE.fullmatch(text) else MASK)
    if isinstance(value, dict):
        return {key: _hidden((*path, key), item) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(path, item) for item in value]
    if isinstance(value, str) and path[-1].endswith(("url", "uri", "git")):
        return hide_url(value, keep_path=path[0] != "mcp")
    return value


def _hide_notify_url(url: str) -> str:
    """Any part of one may be the secret: a topic, or a token in the place of the host."""
    scheme, separator, rest = url.partition("://")
    if _ONLY_REFERENCE.fullmatch(rest or url):
        return url
    return f"{scheme}://{MASK}" if separator else MASK


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
