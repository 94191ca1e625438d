"""One request to a server, and whom it is for."""

from collections import Counter
from dataclasses import dataclass, field

import anyio
from msgspec.structs import replace

from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Need, Request
from clai_tui.tools.base import Caller


class ServerError(ClaiError):
    """The server answered, with an error."""


class ServerDown(ClaiError):
    """It cannot be reached, stopped, or did not answer in time."""


class SessionLost(Exception):
    """The server has forgotten us, and ran nothing."""


@dataclass(eq=False)
class Errand:
    caller: Caller | None = None
    """None for the operator's own."""
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    _asked: Counter[str] = field(default_factory=Counter)

    async def ask(self, need: Need) -> Request:
        """The inbox gives one call's repeated question its earlier answer, so each is made distinct."""
        assert self.caller
        self._asked[need.summary] += 1
        again = f"\n(asked {times} times)" if (times := self._asked[need.summary]) > 1 else ""
        return await self.caller.ask(replace(need, summary=need.summary + again))
