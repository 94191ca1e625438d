"""What a CLI has used and clai has not billed yet."""

from msgspec.structs import astuple, replace

from clai_tui.protocol.runs import Usage
from clai_tui.providers.api.decoder import MOST_DOLLARS, count
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.pricing import priced


class Meter:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint = endpoint
        self._model = model
        self._due = Usage()
        self._estimated = Usage()
        self.reports = 0
        """How often the CLI has told of usage since the last `take`."""

    def report(self, usage: Usage, model: str | None, whole_turn: bool) -> None:
        cost = usage.cost_usd if 0 < usage.cost_usd < MOST_DOLLARS else 0
        usage = replace(Usage(*map(count, astuple(usage))), cost_usd=cost)
        if not usage.tokens:
            return
        self._model = model or self._model
        self._due += self._priced(usage)
        self.reports += 1
        if whole_turn:
            self._due += Usage(*(-amount for amount in astuple(self._estimated)))
            self._estimated = Usage()

    def estimate(self, usage: Usage) -> None:
        usage = self._priced(usage)
        self._due += usage
        self._estimated += usage

    def new_turn(self) -> None:
        self._estimated = Usage()

    def take(self) -> Usage:
        """It may be negative, where it corrects an estimate that was too high."""
        due, self._due, self.reports = self._due, Usage(), 0
        return due

    def _priced(self, usage: Usage) -> Usage:
        return priced(replace(usage, cost_usd=0), self._endpoint, [self._model], usage.cost_usd or None)
