"""Does anything need me? Counts, today's spend, and what is wrong. A click leads to each."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.errors import Unavailable
from clai_tui.protocol.fleet import Status
from clai_tui.protocol.plain_text import count, one_line
from clai_tui.ui.actions import key_for
from clai_tui.ui.fleet.absence import AbsenceLine
from clai_tui.ui.link import Link
from clai_tui.ui.look import MARKS, fit, line
from clai_tui.ui.wording import spend

_MOST_PROBLEMS = 3
_FLEETS_OWN = ("next_flagged", "problems")


def _leading_to(action: str, text: Text) -> Text:
    text.stylize(Style.from_meta({"action": action}))
    return text


class Header(Widget):
    DEFAULT_CSS = """
    Header { height: auto; background: $surface; }
    Header > #counts { height: 1; }
    Header > #notes { padding: 0 1; }
    """

    def __init__(self, link: Link, banner: str | None) -> None:
        super().__init__()
        self._link = link
        self._banner = banner
        self._top, self._below = Static(id="counts"), Static(id="notes")
        self._shown: tuple[Text | None, Text | None] = None, None

    def compose(self) -> ComposeResult:
        yield from (self._top, self._below, AbsenceLine(self._link))

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._update)
        self._link.restyled.subscribe(self, self._restyle)
        self._update(None)

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            owner = self.screen.query_one("FleetGrid") if action in _FLEETS_OWN else self.screen
            await self.app.run_action(action, owner)

    def _update(self, _: None) -> None:
        top, notes = fit(self._counts(), self._spend(), self.app.size.width), Text("\n").join(self._notes())
        if top != self._shown[0]:
            self._top.update(top, layout=False)
        if notes != self._shown[1]:
            self._below.update(notes)
            self._below.display = bool(notes)
        self._shown = top, notes

    def _restyle(self, _: None) -> None:
        self._shown = None, None
        self._update(None)

    def on_resize(self) -> None:
        self._update(None)

    def _counts(self) -> Text:
        text = Text.assemble((" clai ", "badge"))
        if status := self._link.fleet.status:
            text.append(f" {count(status.workspaces, 'workspace')}")
            waiting = len(self._link.fleet.inbox)
            for number, state, words, action in (
                (waiting, "waiting", "in inbox", "inbox"),
                (status.attention, "alert", "flagged", "next_flagged"),
                (status.running, "running", "running", ""),
            ):
                if number:
                    symbol, role = MARKS[state]
                    text.append("  ").append(_leading_to(action, Text(f"{symbol} {number} {words}", role)))
            if status.workspaces and not (waiting or status.attention or status.problems or self._link.lost):
                text.append(f"  {MARKS['ok'].symbol} nothing needs you", "good")
        return text

    def _spend(self) -> Text:
        if status := self._link.fleet.status:
            return _leading_to("go('usage')", Text.assemble(("today ", "muted"), spend(status.today), " "))
        return Text()

    def _notes(self) -> list[Text]:
        notes = [line(self._banner, "accent")] if self._banner else []
        status, lost = self._link.fleet.status, self._link.lost
        if isinstance(lost, Unavailable):
            start = key_for("Main screen", "start_runtime")
            words = f" The runtime is not running. Waiting to reconnect; {start} in the Fleet starts it. "
            notes.append(_leading_to("start_runtime", Text(words, "badge.error")))
        elif lost:
            notes.append(line(str(lost), "error"))
        elif status:
            notes += [*self._problems(status), *_switches(status, self._link.fleet.has_hosts)]
        return notes

    def _problems(self, status: Status) -> list[Text]:
        fleet = self._link.fleet
        problems = [
            *status.problems,
            *(f"{each.workspace}: {each.summary}" for each in fleet.inbox.values() if each.kind == "login"),
            *(
                f"{card.name} is stopped: {card.headline.rpartition(f'/{SETTINGS_FOLDER}/')[2]}"
                for card in fleet.cards.values()
                if card.state == "broken"
            ),
        ]
        notes = [Text(f"▲ {one_line(problem, 300)}", "warning") for problem in problems[:_MOST_PROBLEMS]]
        if notes:
            more = f"and {len(problems) - len(notes)} more  " * (len(problems) > len(notes))
            key = key_for("Fleet", "problems")
            notes[-1] = Text.assemble(notes[-1], (f"  {more}", "muted"), (key, "key"), (" fix", "muted"))
        return [_leading_to("problems", note) for note in notes]


def _switches(status: Status, has_hosts: bool) -> list[Text]:
    def note(action: str, words: str) -> Text:
        return _leading_to(action, Text(f"▲ {words}", "warning"))

    if not status.enabled:
        return [note("problems", "Nothing runs until config.toml is valid and enabled.")]
    resume, connect = key_for("Main screen", "pause_all"), key_for("Main screen", "connect_model")
    notes = []
    if status.schedules_paused:
        whose = " of this machine" * has_hosts
        notes.append(note("pause_all", f"Every schedule{whose} is paused. Press {resume} to resume them."))
    if not status.default_model:
        notes.append(note("connect_model", f"No default model. Press {connect} to connect one."))
    return notes
