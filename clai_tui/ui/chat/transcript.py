"""A live view of a workspace's timeline, or of one run."""

from collections.abc import Iterable
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.widget import Widget

from clai_tui.client.follower import Follower
from clai_tui.client.timeline import Timeline
from clai_tui.protocol.commands import FollowTranscript, OlderMessages
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.events import Delta, Event
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.chat.entries import Entry, draw_text
from clai_tui.ui.chat.outline import Outline
from clai_tui.ui.chat.reader import Reader
from clai_tui.ui.link import Link
from clai_tui.ui.window import Window
from clai_tui.ui.wording import origin

_KEPT_MESSAGES = 500
_LOAD_WITHIN_ENTRIES = 40


class Transcript(Reader):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Transcript")

    class Changed(Message):
        """In more than a growing reply, or in whether the end is in view."""

    def __init__(self, link: Link, run: str | None = None) -> None:
        super().__init__(follows=True)
        self._link = link
        self._run = run
        self._workspace: str | None = None
        self._follower: Follower | None = None
        self._loading = False
        self._was_following = True
        self._kept = _KEPT_MESSAGES
        self.timeline = Timeline(run)
        self._outline = Outline(self.timeline, link.clock)

    def on_mount(self) -> None:
        if self._run:
            self._follower = self._link.follow(FollowTranscript(run=self._run), self._fold, self._lose)

    def on_unmount(self) -> None:
        if self._follower:
            self._follower.close()

    def follow(self, workspace: str | None) -> None:
        self.on_unmount()
        self._workspace, self._kept = workspace, _KEPT_MESSAGES
        self.timeline = Timeline()
        self._outline = Outline(self.timeline, self._link.clock)
        self.show([])
        if workspace:
            self._follower = self._link.follow(FollowTranscript(workspace), self._fold, self._lose)

    @property
    def selected_run(self) -> Run | None:
        return self.timeline.runs.get(self.selected.run) if self.has_focus and self.selected else None

    def _fold(self, batch: list[Event]) -> None:
        for event in batch:
            self.timeline.apply(event)
        if not all(isinstance(event, Delta) for event in batch):
            if self.following:
                self.timeline.forget_older(self._kept)
            self.post_message(self.Changed())
        self.show(self._outline.entries() or self._nothing_yet())

    def _lose(self, error: ClaiError) -> None:
        if not self.timeline.loaded:
            self.show([Entry("lost", draw_text, (f"\n{error}", "muted"))])

    def _nothing_yet(self) -> list[Entry]:
        schedule = key_for("Main screen", "add_schedule")
        words = (
            "\nNothing has run here yet.\n\nWrite to the agent below, "
            f"or press {schedule} in the Fleet to give it a schedule."
        )
        return [Entry("nothing", draw_text, (words, "muted"))]

    def rebuild(self) -> None:
        if self.timeline.runs:
            self.timeline.changed.update(self.timeline.runs)
            self.show(self._outline.entries())

    def moved(self, first_entry: int) -> None:
        if self._was_following != self.following:
            self._was_following = self.following
            self.post_message(self.Changed())
        unfilled = first_entry == 0 and self.timeline.size < _KEPT_MESSAGES
        if unfilled or (not self.following and first_entry < _LOAD_WITHIN_ENTRIES):
            self._page_back()

    def reached_top(self) -> None:
        self._kept = self.timeline.size + _KEPT_MESSAGES
        self._page_back()

    def _page_back(self) -> None:
        if self.timeline.more and not self._loading and not self._link.lost:
            self._loading = True
            self._link.attempt(self._load_older, self)

    async def _load_older(self) -> None:
        timeline, before = self.timeline, self.timeline.oldest_message or 0
        try:
            page = await self._link.call(OlderMessages(before, self._workspace, self._run))
        finally:
            self._loading = False
        if timeline is self.timeline and before == timeline.oldest_message:
            timeline.add_older(page)
            self.show(self._outline.entries())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "open_task":
            return self.cursor in self.timeline.tasks
        return action != "toggle_entry" or self.selected is not None

    def action_toggle_entry(self) -> None:
        if entry := self.selected:
            self.hold_still()
            self._outline.toggle(entry)
            self.show(self._outline.entries())

    def action_open_task(self) -> None:
        self.app.push_screen(RunWindow(self._link, self.timeline.tasks[self.cursor or ""]))

    def on_click(self, event: events.Click) -> None:
        if (entry := self.entry_at(event)) and entry.selectable:
            self.cursor = entry.key
            self.action_toggle_entry()


class RunWindow(Window[None]):
    def __init__(self, link: Link, run: Run) -> None:
        super().__init__(f"{run.workspace} · {origin(run)} · {run.id}")
        self._transcript = Transcript(link, run.id)

    def contents(self) -> Iterable[Widget]:
        yield self._transcript
