"""Caps in dollars and tokens: per run, per workspace per day, and for the fleet per day."""

import math
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache, partial
from typing import NamedTuple

from clai_tui.config.live import LiveConfig
from clai_tui.config.models.workspace import DayBudget
from clai_tui.protocol.caps import DayCap
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.inbox import Need, Request
from clai_tui.protocol.plain_text import dollars
from clai_tui.protocol.runs import Run, Usage
from clai_tui.runtime.journal import Journal


class _Pair(NamedTuple):
    usd: float | None
    tokens: float | None


# What applies where the settings name no cap. These token caps count only models with no known price.
_UNATTENDED_RUN = _Pair(2, 2_000_000)
_UNATTENDED_WORKSPACE_DAY = _Pair(10, 20_000_000)
_UNATTENDED_FLEET_DAY = _Pair(50, 100_000_000)
_CHAT_RUN = _Pair(25, 25_000_000)
_NO_DEFAULT = _Pair(None, None)


class _Cap(NamedTuple):
    id: str
    """Names the run or the day as well, so that a raise ends with it."""
    whose: str
    key: str
    limit: float
    spent: float

    @property
    def name(self) -> str:
        """An edit of the cap ends an earlier raise."""
        return f"{self.id} {self.limit:g}"


def _amount(key: str, value: float) -> str:
    return dollars(value) if key.endswith("usd") else f"{value:,.0f} tokens"


class Budgets:
    def __init__(self, journal: Journal, config: LiveConfig) -> None:
        self._journal = journal
        self._spending = journal.store.spending
        self._config = config

    def reached(self, run: str) -> Need | None:
        """What to ask a person, if this run may not call a model now."""
        for cap in self._caps(self._journal.store.runs.lineage(run)[-1]):
            if cap.spent >= cap.limit and cap.spent >= (limit := self._limit(cap)):
                more = cap.limit or (1 if cap.key.endswith("usd") else 100_000)
                proposed = math.ceil((cap.spent + more) * 100) / 100
                return Need(
                    kind="budget",
                    summary=f"{cap.whose} reached its cap of {_amount(cap.key, limit)}.",
                    detail=f"Spent: {_amount(cap.key, cap.spent)}. Approve to raise the cap to "
                    f"{_amount(cap.key, proposed)}, answer with another number, or deny to stop the run.",
                    rule=f"budget: {cap.key}",
                    entries=(cap.name, str(cap.spent), f"{proposed:.15g}"),
                )
        return None

    def day_is_spent(self, workspace: str) -> bool:
        """For background work that belongs to no run."""
        caps = self._day_caps(workspace, unattended=True)
        return any(cap.spent >= self._limit(cap) for cap in caps)

    def standing(self, workspace: str | None) -> list[DayCap]:
        """A workspace's daily caps or the fleet's, as they stand for unattended work."""
        return self._standing(workspace, self._day_budget(workspace))

    def standing_in_workspaces(self) -> list[DayCap]:
        """Those that the operator set, and the default ones that count anything today."""
        spenders = self._spending.workspaces(self._journal.clock.today())
        return [
            cap
            for name, known in self._config.known.items()
            if name in spenders
            or (known.settings.budget.day_usd, known.settings.budget.day_tokens) != _NO_DEFAULT
            for cap in self._standing(name, known.settings.budget)
            if cap.spent or not cap.default
        ]

    def already_refused(self, run: str, need: Need) -> bool:
        """Whether the operator stopped an earlier run of this schedule at this day's cap."""
        store = self._journal.store
        top = store.runs.lineage(run)[-1]
        if not top.schedule:
            return False
        since = self._journal.clock.now() - timedelta(days=2)
        refused = store.requests.denied_since(top.workspace, top.schedule, since)
        return any(request.kind == "budget" and request.entries[0] == need.entries[0] for request in refused)

    def raise_cap(self, request: Request) -> None:
        cap, spent, proposed = request.entries
        typed = request.answer if request.status == "answered" else proposed
        try:
            value = float(typed.strip().removeprefix("$"))
        except ValueError:
            raise UsageError(f'"{typed}" is not a number. Give the new cap, such as {proposed}.') from None
        if not value > float(spent):
            raise UsageError(f"The new cap must be above the {float(spent):g} already spent.")
        self._spending.raise_cap(cap, value)

    def _standing(self, workspace: str | None, budget: DayBudget) -> list[DayCap]:
        return [
            DayCap(
                workspace=workspace,
                key=cap.key,
                limit=(limit := self._limit(cap)),
                spent=cap.spent,
                default=getattr(budget, cap.key) is None,
                raised=limit > cap.limit,
            )
            for cap in self._day_pair(workspace, budget, unattended=True)
            if math.isfinite(self._limit(cap))
        ]

    def _limit(self, cap: _Cap) -> float:
        return max(cap.limit, self._spending.raised_cap(cap.name))

    def _chain(self, top: Run) -> tuple[str, Usage]:
        """A run and the runs that its background tasks wake are one piece of work, under one cap."""
        runs = self._journal.store.runs
        first = runs.find(top.origin) if top.origin else top
        origin = top.origin or top.id
        return origin, sum((wake.usage for wake in runs.wakes(origin)), first.usage if first else Usage())

    def _caps(self, top: Run) -> Iterator[_Cap]:
        own = self._config.workspace(top.workspace).settings.budget
        run_default = _UNATTENDED_RUN if top.unattended else _CHAT_RUN
        origin, chain = self._chain(top)
        given = _Pair(own.run_usd, own.run_tokens)
        yield from _pair("run", origin, "The run", given, run_default, lambda _: chain)
        yield from self._day_caps(top.workspace, top.unattended)

    def _day_caps(self, name: str, unattended: bool) -> Iterator[_Cap]:
        for workspace in (name, None):
            yield from self._day_pair(workspace, self._day_budget(workspace), unattended)

    def _day_budget(self, workspace: str | None) -> DayBudget:
        return self._config.workspace(workspace).settings.budget if workspace else self._config.home().budget

    def _day_pair(self, workspace: str | None, budget: DayBudget, unattended: bool) -> Iterator[_Cap]:
        day = self._journal.clock.today()
        if workspace:
            scope, whose, default = f"{day} {workspace}", f"On {day} the workspace", _UNATTENDED_WORKSPACE_DAY
        else:
            scope, whose, default = f"{day}", f"On {day} the fleet", _UNATTENDED_FLEET_DAY
        given = _Pair(budget.day_usd, budget.day_tokens)
        spent = cache(partial(self._spending.total, day, workspace))
        return _pair("day", scope, whose, given, default if unattended else _NO_DEFAULT, spent)


def _pair(
    period: str, scope: str, whose: str, given: _Pair, default: _Pair, spent: Callable[[bool | None], Usage]
) -> Iterator[_Cap]:
    """A cap that the operator set counts everything; a default one only unattended work: `spent(True)`."""
    usd, tokens = f"{period}_usd", f"{period}_tokens"
    if given.usd is not None:
        yield _Cap(f"{usd} {scope}", whose, usd, given.usd, spent(None).cost_usd)
    elif default.usd:
        yield _Cap(f"{usd} {scope}", whose, usd, default.usd, spent(True).cost_usd)
    if given.tokens is not None:
        yield _Cap(f"{tokens} {scope}", whose, tokens, given.tokens, spent(None).tokens)
    elif default.tokens:
        yield _Cap(f"{tokens} {scope}", whose, tokens, default.tokens, spent(True).unpriced_tokens)
