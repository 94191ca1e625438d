"""Keys and other secrets: in the OS keyring where one works, otherwise in a file only the user can read."""

import os
import re
import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import anyio
import msgspec
from msgspec import Struct

from clai_tui.config.disk import replace_file
from clai_tui.config.masking import LONGEST_SECRET
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError

KEYRING = "the system keyring"
KEYRING_SECONDS = 20
"""A locked keyring waits for a person, who may not be there."""
_LOGIN = "login:"
_TOKEN = re.compile(r'"(?:access_token|refresh_token|id_token|client_secret)":"([^"]+)"')
_RETIRED_TOKENS = 32
"""Tokens may rotate every hour for months, and each one that is masked costs time."""


def clean_key(text: str) -> str:
    """A pasted API key without the space around it. Errors never show the key."""
    key = text.strip()
    if not key:
        raise UsageError("the key is empty")
    if odd := re.search(r"[^!-~]", key):
        character = odd[0]
        if character in "\r\n":
            what = "a line break"
        elif character.isprintable() and not character.isspace():
            what = "not ASCII"
        else:
            what = f"a {unicodedata.name(character, 'control character').lower()}"
        raise UsageError(f"character {odd.start() + 1} of the key is {what}; copy the key again")
    return key


class _Stored(Struct, forbid_unknown_fields=True):
    values: dict[str, str] = msgspec.field(default_factory=dict)
    in_keyring: list[str] = msgspec.field(default_factory=list)
    """Keyrings cannot list their entries, and asking one that holds nothing would be slow for nothing."""
    use_keyring: bool = True
    """False once the runtime may start as a service."""


class Secrets:
    def __init__(self, paths: Paths) -> None:
        self.file = paths.state / "secrets.json"
        self.problem: str | None = None
        """Why some secrets could not be loaded."""
        self.on_change: Callable[[], None] = lambda: None
        self._retired_tokens: deque[str] = deque(maxlen=_RETIRED_TOKENS)
        self._service = f"clai-tui:{paths.config}"
        self._values: dict[str, str] = {}
        self._stored = _Stored()
        self._lock = anyio.Lock()

    def get(self, name: str) -> str | None:
        return None if name.startswith(_LOGIN) else self._values.get(name)

    def names(self) -> list[str]:
        return sorted(n for n in {*self._stored.values, *self._stored.in_keyring} if not n.startswith(_LOGIN))

    def logins(self) -> dict[str, str]:
        """The OAuth records of MCP servers, as JSON. No setting can name them, so none can hand them out."""
        return {n.removeprefix(_LOGIN): value for n, value in self._values.items() if n.startswith(_LOGIN)}

    def login_tokens(self) -> list[str]:
        """The current ones, and those lately replaced."""
        return [*self._retired_tokens, *_TOKEN.findall("".join(self.logins().values()))]

    async def keep_login(self, key: str, record: str | None) -> None:
        before = _TOKEN.findall(self._values.get(_LOGIN + key, ""))
        self._retired_tokens.extend(token for token in before if token not in (record or ""))
        await (self._keep(_LOGIN + key, record) if record else self.delete(_LOGIN + key))

    def in_keyring(self) -> list[str]:
        return _for_people(self._stored.in_keyring)

    def values(self) -> Iterable[str]:
        return (*self._values.values(), *self.login_tokens())

    async def load(self) -> None:
        """Never fails: what cannot be had is told in `problem`."""
        async with self._lock:
            try:
                self._stored = self._read()
            except ClaiError as error:
                self.problem = str(error)
                return
            self._values = {**self._stored.values, **await self._from_keyring()}
            self._note_unreachable()

    async def store(self, name: str, value: str) -> str:
        """Returns where it is kept."""
        return await self._keep(name, _checked(name, value))

    async def _keep(self, name: str, value: str) -> str:
        async with self._lock:
            stored = self._read()
            in_keyring = stored.use_keyring and await self._put_in_keyring(name, value)
            was_in_keyring = name in stored.in_keyring
            stored.in_keyring = [other for other in stored.in_keyring if other != name]
            if in_keyring:
                stored.in_keyring.append(name)
                stored.values.pop(name, None)
            else:
                stored.values[name] = value
            await self._write(stored)
            self._values[name] = value
            self.on_change()
            if was_in_keyring and not in_keyring:
                await self._drop_from_keyring(name)
            self._note_unreachable()
        return KEYRING if in_keyring else str(self.file)

    async def delete(self, name: str) -> None:
        async with self._lock:
            stored = self._read()
            was_in_keyring = name in stored.in_keyring
            if was_in_keyring:
                stored.in_keyring.remove(name)
            elif stored.values.pop(name, None) is None:
                raise NotFound("no secret of that name is stored")
            await self._write(stored)
            self._values.pop(name, None)
            if was_in_keyring:
                await self._drop_from_keyring(name)
            self._note_unreachable()

    async def move_to_file(self) -> list[str]:
        """For a service, which starts with the keyring locked. Moves all or none; later secrets follow."""
        async with self._lock:
            self._stored = self._read()
            found = await self._from_keyring()
            if missing := [name for name in self._stored.in_keyring if name not in found]:
                raise ClaiError(_unreachable(missing))
            await self._write(_Stored({**self._stored.values, **found}, use_keyring=False))
            self._values.update(found)
            self.problem = None
            for name in found:
                await self._drop_from_keyring(name)
            return _for_people(found)

    def _note_unreachable(self) -> None:
        missing = [name for name in self._stored.in_keyring if name not in self._values]
        self.problem = _unreachable(missing) if missing else None

    def _read(self) -> _Stored:
        try:
            if self.file.stat().st_mode & 0o077:
                self.file.chmod(0o600)
            return msgspec.json.decode(self.file.read_bytes(), type=_Stored)
        except FileNotFoundError:
            return _Stored()
        except OSError as error:
            raise ClaiError(f"cannot read {self.file}: {error.strerror}") from None
        except msgspec.MsgspecError, UnicodeError:
            raise ClaiError(f"{self.file} is damaged; repair it, or move it away to start afresh") from None

    async def _write(self, stored: _Stored) -> None:
        data = msgspec.json.format(msgspec.json.encode(stored))
        try:
            await anyio.to_thread.run_sync(lambda: replace_file(self.file, data, private=True))
        except OSError as error:
            raise ClaiError(f"cannot save {self.file}: {error.strerror}") from None
        self._stored = stored

    async def _from_keyring(self) -> dict[str, str]:
        names = tuple(self._stored.in_keyring)
        if not names:
            return {}
        found = await _with_keyring(lambda ring: {n: ring.get_password(self._service, n) for n in names})
        return {name: value for name, value in (found or {}).items() if value}

    async def _put_in_keyring(self, name: str, value: str) -> bool:
        def put(ring: Any) -> bool:
            ring.set_password(self._service, name, value)
            # Some backends accept everything and keep nothing.
            return bool(ring.get_password(self._service, name) == value)

        return bool(await _with_keyring(put))

    async def _drop_from_keyring(self, name: str) -> None:
        await _with_keyring(lambda ring: ring.delete_password(self._service, name))


def _checked(name: str, value: str) -> str:
    is_provider_key = name.startswith("provider:")
    if not re.fullmatch(r"provider:[\w.-]{1,64}|[A-Za-z_][A-Za-z0-9_]{0,127}", name):
        raise UsageError("name a secret like a variable, such as GH_TOKEN, or provider:NAME for a model key")
    if len(value) > LONGEST_SECRET:
        raise UsageError("a secret can be at most 64 KB long")
    if is_provider_key:
        return clean_key(value)
    if not value.strip() or re.search("[\0\ud800-\udfff]", value):
        raise UsageError("a secret must be text that is not empty and holds no NUL")
    return value


def _for_people(names: Iterable[str]) -> list[str]:
    return sorted({"MCP logins" if name.startswith(_LOGIN) else name for name in names})


def _unreachable(names: list[str]) -> str:
    return (
        f"{', '.join(_for_people(names))}: kept in {KEYRING}, which is locked or out of reach; "
        "restart clai from your desktop session, or store the secret again"
    )


def _has_desktop() -> bool:
    if sys.platform == "darwin":
        return "SSH_CONNECTION" not in os.environ
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(has_screen and os.environ.get("DBUS_SESSION_BUS_ADDRESS"))


async def _with_keyring(action: Callable[[Any], Any]) -> Any:
    """The action's result, or None if no keyring works."""

    def run() -> Any:
        try:
            import keyring

            return action(keyring)
        except Exception:  # Each backend fails with errors of its own.
            return None

    if _has_desktop():
        with anyio.move_on_after(KEYRING_SECONDS):
            return await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
    return None
