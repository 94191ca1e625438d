"""What was spent, on what, and how near today's caps are."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any, ClassVar, Literal, NamedTuple

from rich.text import Text
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.caps import DayCap, DayCaps, GetCaps
from clai_tui.protocol.commands import GetUsage
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.runs import Usage, UsageRow
from clai_tui.ui.actions import bindings
from clai_tui.ui.link import Link
from clai_tui.ui.look import advice, hint, line
from clai_tui.ui.pages.charts import DayChart, bar, gauge
from clai_tui.ui.pages.page import PageScreen, put
from clai_tui.ui.pages.switch import Switch
from clai_tui.ui.pages.table import Column, Table
from clai_tui.ui.wording import short_number, spend

View = Literal["workspace", "schedule", "model", "day", "caps"]
_VIEWS: dict[View, str] = {
    "workspace": "Workspace",
    "schedule": "Schedule",
    "model": "Model",
    "day": "Day",
    "caps": "Caps",
}
_PERIODS = {1: "Today", 7: "7d", 30: "30d", 90: "90d", 365: "1y"}
_SHORTEST_CHART = 7


def _dollars(amount: float) -> str:
    return spend(Usage(cost_usd=amount))


def _tokens(amount: float) -> str:
    return short_number(round(amount))


class _Measure(NamedTuple):
    name: str
    of: Callable[[Usage], float]
    words: Callable[[float], str]


_COST = _Measure("Cost", lambda usage: usage.cost_usd, _dollars)
_TOKENS = _Measure("Tokens", lambda usage: usage.tokens, _tokens)


class _Line(NamedTuple):
    row: UsageRow
    share: float
    """Of the largest row."""


def _cost(usage: Usage) -> Text:
    if usage.unpriced_tokens and not usage.cost_usd:
        return Text("no price", "warning")
    return Text.assemble(_dollars(usage.cost_usd), ("+" * bool(usage.unpriced_tokens), "warning"))


def _against(cap: DayCap) -> str:
    words = _dollars if cap.key == "day_usd" else _tokens
    return f"{words(cap.spent)} of {words(cap.limit)}{' tok' * (cap.key == 'day_tokens')}"


def _counts(cap: DayCap) -> str:
    unattended = "unattended work" if cap.key == "day_usd" else "unattended, unpriced"
    return (unattended if cap.default else "all work") + ", raised" * cap.raised


class UsagePage(PageScreen):
    PAGE = "usage"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Usage page")
    DEFAULT_CSS = """
    UsagePage #chart { height: 40%; max-height: 20; }
    UsagePage #chart > Static { padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    UsagePage #period { dock: right; }
    """

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._view = Switch[View]("workspace", self._show_view, _VIEWS)
        self._period = Switch(30, self._show_period, _PERIODS)
        self._period.id = "period"
        self._workspace: str | None = None
        self._chosen_measure: _Measure | None = None
        self._measure = _COST
        self._chart, self._notes = DayChart(link), Static()
        self._chart_pane = Vertical(self._chart, self._notes, id="chart", classes="pane")
        self._chart_title = ""
        self._table = Table[Any]("", self._columns(), self._open, self.refresh_bindings, self._words)
        self.keep_fresh(self._load)

    @property
    def filtered(self) -> Table[Any]:
        return self._table

    def switches(self) -> Iterable[Widget]:
        return self._view, self._period

    def contents(self) -> Iterable[Widget]:
        return self._chart_pane, self._table

    def _columns(self) -> list[Column[Any]]:
        link = self.link
        if self._view.current == "caps":
            return [
                Column("Cap of", lambda cap, _: line(cap.workspace or "the fleet", "bold"), 12, share=1),
                Column("Today", lambda cap, _: Text(_against(cap)), 20, align="right"),
                Column("", lambda cap, width: gauge(cap.share, width, link.ui.ascii), 8, share=2),
                Column("Used", lambda cap, _: Text(f"{cap.share:.0%}"), 5, align="right"),
                Column("Counts", lambda cap, _: Text(_counts(cap), "muted"), 20, share=1),
            ]

        def amount(title: str, of: Callable[[Usage], int], needs: int) -> Column[_Line]:
            return Column(title, lambda x, _: Text(_tokens(of(x.row.usage)), "muted"), 8, 0, needs, "right")

        return [
            Column(
                _VIEWS[self._view.current],
                lambda x, _: line(x.row.key, "bold"),
                22,
                share=self._view.current != "day",
            ),
            Column("Cost", lambda x, _: _cost(x.row.usage), 10, align="right"),
            amount("Tokens", lambda usage: usage.tokens, 0),
            amount("Output", lambda usage: usage.output_tokens, 110),
            amount("Cached", lambda usage: usage.cache_read_tokens, 110),
            amount("Unpriced", lambda usage: usage.unpriced_tokens, 110),
            Column("Calls", lambda x, _: Text(f"{x.row.calls:,}", "muted"), 7, align="right"),
            Column("", lambda x, width: bar(x.share, width, link.ui.ascii), 10, share=2),
        ]

    @staticmethod
    def _words(item: _Line | DayCap) -> str:
        return item.row.key if isinstance(item, _Line) else item.workspace or "the fleet"

    # Reading

    @property
    def _asked(self) -> tuple[View, int, str | None]:
        return self._view.current, self._period.current, self._workspace

    async def _load(self) -> None:
        view, days, workspace = asked = self._asked
        days_asked = GetUsage("day", workspace, max(days, _SHORTEST_CHART))
        rows_asked = days_asked if view == "caps" else GetUsage(view, workspace, days)
        caps, usages = await asyncio.gather(
            self.link.call(GetCaps(workspace, fleet_only=view != "caps" and not workspace)),
            asyncio.gather(*map(self.link.call, dict.fromkeys((days_asked, rows_asked)))),
        )
        by_day, rows = usages[0], usages[-1]
        if asked == self._asked:
            self._show_days(by_day, caps)
            self._show_caps(caps) if view == "caps" else self._show_rows(rows)

    def _show_days(self, by_day: list[UsageRow], caps: DayCaps) -> None:
        days = self._period.current
        spent = {date.fromisoformat(row.key): row.usage for row in by_day}
        total = sum((usage for day, usage in spent.items() if (caps.day - day).days < days), Usage())
        measure = self._measure = self._chosen_measure or (
            _TOKENS if total.tokens and not total.cost_usd else _COST
        )
        charted = [caps.day - timedelta(days=ago) for ago in reversed(range(max(days, _SHORTEST_CHART)))]
        self._chart.show([(day, measure.of(spent.get(day, Usage()))) for day in charted], measure.words)
        if self._chart_title != (title := f"{measure.name} a day · {self._workspace or 'the fleet'}"):
            self._chart_title, self._chart_pane.border_title = title, line(title)
        self.summarise(Text(spend(total), "bold"))
        own = [cap for cap in caps.caps if cap.workspace == self._workspace]
        notes = [self._nearest_cap(own)] if own else []
        if total.unpriced_tokens:
            words = f"{_tokens(total.unpriced_tokens)} tokens have no known price, and no cost includes them."
            notes.append(Text(words, "warning"))
        put(self._notes, Text("\n").join(notes))

    def _nearest_cap(self, caps: list[DayCap]) -> Text:
        cap = max(caps, key=lambda cap: cap.share)
        track = gauge(cap.share, 16, self.link.ui.ascii)
        return Text.assemble(
            ("Today's cap ", "muted"), track, f" {_against(cap)}", (f" · {_counts(cap)}", "muted")
        )

    def _show_rows(self, rows: list[UsageRow]) -> None:
        amount, days = self._measure.of, self._period.current
        if self._view.current != "day":
            rows = sorted(rows, key=lambda row: -amount(row.usage))
        largest = max((amount(row.usage) for row in rows), default=0) or 1
        period = "today" if days == 1 else f"in the last {count(days, 'day')}"
        self._table.name_as(f"By {self._view.current}, {period}", f"bars show {self._measure.name.lower()}")
        self._table.show(
            {row.key: _Line(row, amount(row.usage) / largest) for row in rows},
            advice(f"No model was called {period}. Write in a chat, or add a schedule."),
        )

    def _show_caps(self, caps: DayCaps) -> None:
        self._table.name_as("Caps against today's spend", "at a cap, work waits in the inbox")
        empty = advice("Nothing is capped.", hint("budget", "set a cap", "Usage page"))
        self._table.show({f"{cap.workspace} {cap.key}": cap for cap in caps.caps}, empty)

    def _show_view(self, view: View) -> None:
        self._view.select(view)
        self._table.rows.opens = view in ("workspace", "caps")
        self._table.use(self._columns())
        self.reload()

    def _show_period(self, days: int) -> None:
        self._period.select(days)
        self._table.clear()
        self.reload()

    def _look_into(self, workspace: str | None) -> None:
        self._workspace = workspace
        self.clear_filter()
        self._show_view("schedule" if workspace else "workspace")

    # Actions

    def _open(self, item: _Line | DayCap) -> None:
        if isinstance(item, DayCap):
            self._edit_budget(item.workspace)
        elif self._view.current == "workspace" and item.row.key in self.link.fleet.cards:
            self._look_into(item.row.key)
        elif self._view.current == "workspace":
            self.link.tell(f"{item.row.key} is no longer a workspace.")

    def _edit_budget(self, workspace: str | None) -> None:
        from clai_tui.ui.settings import open_settings

        open_settings(self.link, "workspace_budget" if workspace else "budget", workspace)

    def action_close(self) -> None:
        if self._workspace and not self.is_filtering:
            self._look_into(None)
        else:
            super().action_close()

    def action_view(self, direction: int) -> None:
        self._view.step(direction)

    def action_period(self, direction: int) -> None:
        self._period.step(direction)

    def action_measure(self) -> None:
        self._chosen_measure = self._measure = _TOKENS if self._measure is _COST else _COST
        self._table.clear()
        self.reload()

    def action_budget(self) -> None:
        cap = self._table.selected
        self._edit_budget(cap.workspace if isinstance(cap, DayCap) else self._workspace)
