"""A server on its way into config.toml, with the keys taken out of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from clai_tui.config.pasted_keys import looks_like_key
from clai_tui.config.variables import REFERENCE
from clai_tui.protocol.errors import UsageError

_MOST_KEYS = 100
_SECRET_WORDS = re.compile(
    r"(key|token|secret|password|passwd|passphrase|authorization|credentials?|cookie)$"
    r"|(^|[\W_])(pat|pass|pwd|auth|sig|signature|bearer)$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"<[\w .-]{1,80}>|(?<![a-z0-9])(your[\W_]|(replace|change|insert)[\W_]?(me|this|with)|x{4,}(?![a-z0-9]))"
    r"|[\W_]here$|\.\.\.$|…|/path/to/|/(users|home)/(username|you)\b",
    re.IGNORECASE,
)
_NOT_SECRET = re.compile(
    r"true|false|yes|no|on|off|none|oauth2?|.{0,3}|(~|\.{0,2})/[\w./ -]*|https?://.*", re.I
)
_SCHEME = re.compile(r"((?:bearer|basic|token|sentry-bearer) +)?(.*)", re.IGNORECASE | re.DOTALL)
_PAIR = re.compile(r"(-{0,2}[\w.-]{1,80}(?:=|:(?!//) *))(.+)", re.DOTALL)


def is_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def _is_random(text: str) -> bool:
    mixed = re.search(r"\d", text) and re.search(r"[A-Za-z]", text)
    return bool(mixed and re.fullmatch(r"[\w=+.-]+", text) and re.search(r"[A-Za-z0-9]{24}", text))


@dataclass
class Draft:
    name: str
    stored_secret: Callable[[str], str | None]
    settings: dict[str, Any] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    """To be stored, by name."""
    warnings: list[str] = field(default_factory=list)

    def secret_name(self, label: str) -> str:
        server, label = (re.sub("[^A-Z0-9]+", "_", t.upper()[:60]).strip("_") for t in (self.name, label))
        name = label if label.startswith(f"{server}_") else f"{server}_{label}"
        return name if name[0].isalpha() else f"MCP_{name.lstrip('_')}"

    def keep(self, label: str, value: str) -> str:
        """The reference that stands for `value`. A stored secret with another value is never overwritten."""
        if len(self.secrets) >= _MOST_KEYS:
            raise UsageError(f"it has more than {_MOST_KEYS} keys")
        name = base = self.secret_name(label)
        count = 1
        while (self.secrets.get(name) or self.stored_secret(name)) not in (None, value):
            name = f"{base}_{(count := count + 1)}"
        self.secrets[name] = value
        return f"${{{name}}}"

    def take_keys_out(self) -> None:
        """Values of the wrong type are left for the check of the settings to report."""
        settings = self.settings
        for table in ("env", "headers"):
            if isinstance(values := settings.get(table), dict):
                settings[table] = {key: self._without_key(key, value) for key, value in values.items()}
        if isinstance(args := settings.get("args"), list):
            settings["args"] = [self._argument(*pair) for pair in zip(["", *args], args, strict=False)]
        if "url" in settings:
            settings["url"] = self._without_key("url", settings["url"])
        if isinstance(oauth := settings.get("oauth"), dict) and "client_secret" in oauth:
            oauth["client_secret"] = self._without_key("client_secret", oauth["client_secret"])

    def _argument(self, before: Any, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if (pair := _PAIR.fullmatch(text)) and pair[2].strip("=") and not _is_random(pair[1][:-1]):
            return pair[1] + self._without_key(pair[1].strip("-=: "), pair[2])
        is_value = str(before).startswith("--") and "=" not in before and not text.startswith("-")
        return self._without_key(before.lstrip("-") if is_value else "argument", text)

    def _without_key(self, label: str, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        return self._url(label, text) if re.match(r"[\w+.:-]{1,40}://", text) else self._value(label, text)

    def _value(self, label: str, text: str) -> str:
        scheme, value = (part or "" for part in _SCHEME.findall(text)[0])
        named = _SECRET_WORDS.search(label) and not _NOT_SECRET.fullmatch(value)
        if REFERENCE.search(value) and not looks_like_key(value):
            return text
        if is_placeholder(value) or (not value and _SECRET_WORDS.search(label)):
            if named or scheme:
                return f"{scheme}${{{self.secret_name(label)}}}"
            self.warnings.append(f'{label}: "{value[:80]}" looks like a placeholder; fill it in config.toml')
            return text
        holds_key = re.search(r"(password|pwd|secret|token|key)\\?\"?\s*[=:]|bearer ", value, re.IGNORECASE)
        if value.strip() and (named or scheme or holds_key or looks_like_key(value) or _is_random(value)):
            return scheme + self.keep(label, value)
        return text

    def _url(self, label: str, url: str) -> str:
        def password(found: re.Match[str]) -> str:
            if REFERENCE.fullmatch(found[2]):
                return found[0]
            if is_placeholder(found[2]):
                return f"{found[1]}${{{self.secret_name('password')}}}@"
            return f"{found[1]}{self.keep('password', found[2])}@"

        def parameter(found: re.Match[str]) -> str:
            return f"{found[1]}={self._value(found[1], found[2])}"

        def segment(found: re.Match[str]) -> str:
            return (
                self.keep("key", found[0]) if looks_like_key(found[0]) or _is_random(found[0]) else found[0]
            )

        url = re.sub(r"^([\w+.:-]{1,40}://[^/@:]*:)([^/]+)@", password, url)
        url = re.sub(r"(?<=[?&;])([\w.-]+)=([^&;#]*)", parameter, url)
        url = re.sub(r"(?<=/)[\w=+.-]+(?=[/?@]|$)", segment, url)
        if is_placeholder(REFERENCE.sub("", url)):
            self.warnings.append(f"{label}: the address holds a placeholder; fill it in config.toml")
        return url
