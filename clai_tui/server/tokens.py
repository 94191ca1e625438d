"""Who may use the TCP listener, and how much."""

import hashlib
import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

import anyio
from msgspec.structs import asdict, replace

from clai_tui.config.names import check_name
from clai_tui.protocol.api import NewToken, Token
from clai_tui.protocol.bridge import RelayedToken
from clai_tui.protocol.commands import Access
from clai_tui.protocol.errors import Conflict, NotFound, TooManyRequests, Unauthorized
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.store.api_tokens import ApiTokens

MOST_OPEN_REQUESTS = 64
_USE_RECORDED_EVERY = timedelta(minutes=1)


class OverLimit(TooManyRequests):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.retry_after = math.ceil(seconds)


@dataclass
class _Use:
    at: float
    spent: float = 0
    """Requests not yet paid off; the allowance of a minute is paid off in a minute."""
    open_requests: int = 0
    waits: set[anyio.CancelScope] = field(default_factory=set)


class Tokens:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._table = ApiTokens(journal.store.db, Token)
        self._uses: dict[str, _Use] = {}

    def all(self) -> list[Token]:
        return self._table.all()

    def create(self, name: str, scope: Access) -> NewToken:
        check_name(name, "token")
        if self._table.named(name):
            raise Conflict(f'The token "{name}" exists. Revoke it first, or choose another name.')
        value = "clai_" + secrets.token_urlsafe(32)
        token = Token(name=name, scope=scope, created_at=self._journal.clock.now())
        with self._journal.transaction():
            self._table.save(token, _digest(value))
        return NewToken(**asdict(token), token=value)

    def revoke(self, name: str) -> Token:
        if not (token := self._table.named(name)):
            raise NotFound(f'There is no token "{name[:80]}". `clai api token list` names them.')
        with self._journal.transaction():
            self._table.delete(name)
        if use := self._uses.pop(name, None):
            for wait in use.waits:
                wait.cancel()
        return token

    def identify(self, value: str) -> Token:
        if not (token := self._table.with_digest(digest := _digest(value))):
            raise Unauthorized("Send a valid token as `Authorization: Bearer TOKEN`. See `clai api token`.")
        now = self._journal.clock.now()
        if not token.last_used_at or now - token.last_used_at > _USE_RECORDED_EVERY:
            with suppress(DiskFull), self._journal.transaction():
                self._table.save(replace(token, last_used_at=now), digest)
        return token

    def confirm(self, token: Token) -> None:
        """It may have been revoked, and its name given to another, since its request began."""
        if isinstance(token, RelayedToken):
            return
        current = self._table.named(token.name)
        if not current or current.created_at != token.created_at:
            raise Unauthorized("The token was revoked.")

    @contextmanager
    def request(self, token: Token, per_minute: int) -> Iterator[None]:
        use, now = self._use(token), anyio.current_time()
        use.spent = max(0, min(use.spent, per_minute) - (now - use.at) * per_minute / 60)
        use.at = now
        if (excess := use.spent + 1 - per_minute) > 0:
            raise OverLimit(f"A token may make {per_minute:,} requests a minute.", excess * 60 / per_minute)
        if use.open_requests >= MOST_OPEN_REQUESTS:
            raise OverLimit(f"A token may have {MOST_OPEN_REQUESTS} requests and streams open at once.", 1)
        use.spent += 1
        use.open_requests += 1
        try:
            yield
        finally:
            use.open_requests -= 1

    @contextmanager
    def until_revoked(self, token: Token | None) -> Iterator[None]:
        if token is None or isinstance(token, RelayedToken):
            yield
            return
        self.confirm(token)
        waits = self._use(token).waits
        with anyio.CancelScope() as scope:
            waits.add(scope)
            try:
                yield
            finally:
                waits.discard(scope)
        if scope.cancelled_caught:
            raise Unauthorized("The token was revoked.")

    def _use(self, token: Token) -> _Use:
        return self._uses.setdefault(token.name, _Use(anyio.current_time()))


def _digest(value: str) -> bytes:
    """256 random bits need no slow hash."""
    return hashlib.sha256(value.encode()).digest()
