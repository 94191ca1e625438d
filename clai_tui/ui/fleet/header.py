"""Does anything need me? Counts, today's spend, and what is wrong."""

from rich.text import Text
from textual.widget import Widget

from clai_tui.protocol.errors import Unavailable
from clai_tui.protocol.plain_text import count, one_line
from clai_tui.ui.actions import key_for
from clai_tui.ui.link import Link
from clai_tui.ui.look import MARKS, fit, line
from clai_tui.ui.wording import spend

_MOST_PROBLEMS = 3


class Header(Widget):
    DEFAULT_CSS = "Header { height: auto; background: $surface; }"

    def __init__(self, link: Link, banner: str | None) -> None:
        super().__init__()
        self._link = link
        self._banner = banner
        self._shown = (Text(), Text(), Text())

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._update)
        self._update(None)

    def _update(self, _: None) -> None:
        shown = (self._counts(), self._spend(), Text().join(self._notes()))
        if shown != self._shown:
            self.refresh(layout=shown[2] != self._shown[2])
            self._shown = shown

    def render(self) -> Text:
        counts, spent, notes = self._shown
        return Text.assemble(fit(counts, spent, self.size.width or self.app.size.width), notes)

    def _counts(self) -> Text:
        text = Text.assemble((" clai ", "badge"))
        if status := self._link.fleet.status:
            text.append(f" {count(status.workspaces, 'workspace')}")
            for number, state, words in (
                (len(self._link.fleet.inbox), "waiting", "in inbox"),
                (status.attention, "alert", "flagged"),
                (status.running, "running", "running"),
            ):
                if number:
                    text.append(f"  {MARKS[state].symbol} {number} {words}", MARKS[state].role)
        return text

    def _spend(self) -> Text:
        status = self._link.fleet.status
        return Text.assemble(("today ", "muted"), spend(status.today), " ") if status else Text()

    def _notes(self) -> list[Text]:
        notes = [line(self._banner, "accent")] if self._banner else []
        status, lost = self._link.fleet.status, self._link.lost
        if isinstance(lost, Unavailable):
            start = key_for("Main screen", "start_runtime")
            words = f" The runtime is not running. Waiting to reconnect; {start} in the Fleet starts it. "
            notes.append(Text(words, "badge.error"))
        elif lost:
            notes.append(line(str(lost), "error"))
        elif status:
            cards = self._link.fleet.cards.values()
            broken = (f"{card.name} is stopped: {card.headline}" for card in cards if card.state == "broken")
            problems = [*status.problems, *broken]
            notes += [Text(f"▲ {one_line(problem, 300)}", "warning") for problem in problems[:_MOST_PROBLEMS]]
            if (more := len(problems) - _MOST_PROBLEMS) > 0:
                notes.append(Text(f"  and {more} more: run clai doctor", "warning"))
            if not status.enabled:
                notes.append(Text("▲ Nothing runs until config.toml is valid and enabled.", "warning"))
            elif status.schedules_paused:
                resume = key_for("Main screen", "pause_all")
                notes.append(Text(f"▲ Every schedule is paused. Press {resume} to resume them.", "warning"))
            if status.enabled and not status.default_model:
                connect = key_for("Main screen", "connect_model")
                notes.append(Text(f"▲ No default model. Press {connect} to connect one.", "warning"))
        return [Text.assemble("\n ", note) for note in notes]
