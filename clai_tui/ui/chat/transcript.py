"""A live view of a workspace's timeline, or of one run."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.widget import Widget

from clai_tui.client.follower import Follower
from clai_tui.client.timeline import Timeline
from clai_tui.protocol.changes import ShowChanges
from clai_tui.protocol.commands import FollowTranscript, OlderMessages
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.events import ChatChanged, Delta, Event
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.chat.entries import Entry, draw_text
from clai_tui.ui.chat.find import FindField
from clai_tui.ui.chat.lines import draw_changes
from clai_tui.ui.chat.marking import MarkingReader
from clai_tui.ui.chat.outline import Outline
from clai_tui.ui.chat.steps import Steps
from clai_tui.ui.link import Link
from clai_tui.ui.window import Window
from clai_tui.ui.wording import origin

_KEPT_MESSAGES = 500
_LOAD_WITHIN_ENTRIES = 40
_SEARCHED_MESSAGES = 3000


class Transcript(MarkingReader):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Transcript")

    class Changed(Message):
        """In more than a growing reply, or in whether the end is in view."""

    def __init__(self, link: Link, run: str | None = None) -> None:
        super().__init__()
        self._link = link
        self._run = run
        self._workspace: str | None = None
        self.only_chat: str | None = None
        self._follower: Follower | None = None
        self._loading = False
        self._clear_once_loaded = False
        self._was_following = True
        self._kept = _KEPT_MESSAGES
        self.timeline = Timeline(run)
        self.outline = Outline(self.timeline, link.clock)
        self._steps = Steps(link, self.timeline, self._redraw)
        self.find_field = FindField(self._find, self.action_match, lambda: self.screen.set_focus(self))
        """For its owner to place."""

    def on_mount(self) -> None:
        self._link.restyled.subscribe(self, lambda _: self.rebuild())
        if self._run:
            self._follower = self._link.follow(FollowTranscript(run=self._run), self._fold, self._lose)

    def on_unmount(self) -> None:
        if self._follower:
            self._follower.close()
        self._steps.close()

    def follow(self, workspace: str | None, only_chat: str | None = None) -> None:
        self.on_unmount()
        self._workspace, self.only_chat, self._kept = workspace, only_chat, _KEPT_MESSAGES
        self._clear_once_loaded = False
        self.timeline = Timeline()
        self.outline = Outline(self.timeline, self._link.clock)
        self._steps = Steps(self._link, self.timeline, self._redraw)
        self.find_field.close()
        self.unselect()
        self.show([])
        if workspace:
            subscription = FollowTranscript(workspace, chat=only_chat)
            self._follower = self._link.follow(subscription, self._fold, self._lose)

    @property
    def selected_run(self) -> Run | None:
        return self.timeline.runs.get(self.selected.run) if self.has_focus and self.selected else None

    def clear(self) -> None:
        """Hide what has ended, until a person scrolls up."""
        if self.only_chat:
            self.follow(self._workspace)
        self._clear_once_loaded = not self.timeline.loaded
        self.outline.hidden = {run.id for run in self.timeline.runs.values() if run.finished}
        self.action_bottom()
        self.rebuild()

    def rebuild(self) -> None:
        if self.timeline.runs:
            self.timeline.changed.update(self.timeline.runs)
            self._redraw()

    def _redraw(self) -> None:
        self.show(self.outline.entries() or self._nothing_yet())

    def _fold(self, batch: list[Event]) -> None:
        first = not self.timeline.loaded
        for event in batch:
            self.timeline.apply(event)
            if isinstance(event, ChatChanged) and event.removed:
                self.follow(self._workspace, None if event.chat == self.only_chat else self.only_chat)
                return
        if self._clear_once_loaded:
            self.clear()
        if not all(isinstance(event, Delta) for event in batch):
            if self.following:
                self.timeline.forget_older(self._kept)
            self._steps.catch_up()
            self.post_message(self.Changed())
        self._redraw()
        if first and self.sought:
            self._find(self.sought)

    def _lose(self, error: ClaiError) -> None:
        if not self.timeline.loaded:
            self.show([Entry("lost", draw_text, (f"\n{error}", "muted"))])

    def _nothing_yet(self) -> list[Entry]:
        schedule, up = key_for("Main screen", "add_schedule"), key_for("Composer", "page(-1)")
        words = (
            f"\nThe next message starts a new chat.\n\nNothing is lost: {up} shows what came before."
            if self.outline.hidden
            else "\nNothing has run here yet.\n\nWrite to the agent below, "
            f"or press {schedule} in the Fleet to give it a schedule."
        )
        return [Entry("nothing", draw_text, (words, "muted"))]

    # Loading what comes into view

    def moved(self, first_entry: int) -> None:
        if self._was_following != self.following:
            self._was_following = self.following
            self.post_message(self.Changed())
        unfilled = first_entry == 0 and self.timeline.size < _KEPT_MESSAGES
        if unfilled or (not self.following and first_entry < _LOAD_WITHIN_ENTRIES):
            self._page_back()
        for run in {self.entries[place.entry].run for place in self._places} - self.outline.changes.keys():
            self._look_for_changes(run)

    def reached_top(self) -> None:
        self._kept = self.timeline.size + _KEPT_MESSAGES
        if self.outline.hidden:
            self.outline.hidden = set()
            self._top = None
            self.rebuild()
        self._page_back()

    def _page_back(self) -> None:
        if self.timeline.more and not (self._loading or self._link.lost or self.outline.hidden):
            self._loading = True
            self._link.attempt(self._load_older, self)

    async def _load_older(self) -> None:
        timeline, before = self.timeline, self.timeline.oldest_message or 0
        try:
            page = await self._link.call(OlderMessages(before, self._workspace, self._run, self.only_chat))
        finally:
            self._loading = False
        if timeline is self.timeline and before == timeline.oldest_message:
            timeline.add_older(page)
            self._redraw()

    def _look_for_changes(self, run_id: str) -> None:
        run, messages = self.timeline.runs.get(run_id), self.timeline.messages.get(run_id, {}).values()
        if run and run.finished and not self._link.lost:
            self.outline.changes[run.id] = None
            if run.pipeline or any(message.role == "tool" for message in messages):
                self._link.attempt(partial(self._load_changes, run.id), self)

    async def _load_changes(self, run: str) -> None:
        outline = self.outline
        with suppress(ClaiError):  # nobody asked for them
            changes = outline.changes[run] = await self._link.call(ShowChanges(run, patches=False))
            if changes and changes.files and outline is self.outline:
                self.timeline.changed.add(run)
                self._redraw()

    async def with_changes(self, run: str, undo: bool) -> None:
        from clai_tui.ui.drawer.changes import show_changes, undo_run

        await (undo_run if undo else show_changes)(self._link, run)
        await self._load_changes(run)

    # Finding

    def action_find(self, words: str = "") -> None:
        self.find_field.open(words or self.find_field.value)

    def _find(self, words: str) -> None:
        self.seek(words)
        if self.timeline.runs:
            self.outline.reveal(self.sought)
            self._redraw()
            self.next_match(-1)
        self.refresh_bindings()

    def action_match(self, direction: int) -> None:
        if self.sought and not self.next_match(direction):
            self._link.attempt(partial(self._match_further, direction), self)

    async def _match_further(self, direction: int) -> None:
        timeline = self.timeline
        while (
            direction < 0
            and timeline is self.timeline
            and timeline.more
            and timeline.size < _SEARCHED_MESSAGES
        ):
            self._kept = max(self._kept, timeline.size)
            await self._load_older()
            if self.next_match(direction):
                return
        further = f" {key_for('Chat', 'chats')} searches all of every chat." * (
            timeline.more and direction < 0
        )
        self._link.tell(f"No {'earlier' if direction < 0 else 'later'} match.{further}")

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self.selected
        match action:
            case "open_task":
                return bool(entry and entry.opens)
            case "toggle_entry":
                return entry is not None and not self.selecting
            case "copy":
                return self.selecting or bool(entry and entry.source)
            case "match":
                return bool(self.sought)
            case "unmark":
                return self.selecting or bool(self.sought)
            case "diff" | "undo":
                changes = self.outline.changes.get(entry.run) if entry else None
                return bool(changes and changes.files)
        return True

    def action_unmark(self) -> None:
        if self.selecting:
            self.unselect()
        else:
            self.find_field.close()
        self.refresh_bindings()

    def action_copy(self) -> None:
        entry = self.selected
        text = self.take_selection() if self.selecting else entry.source() if entry and entry.source else ""
        if text:
            self._link.copy(text)
        self.refresh_bindings()

    def action_diff(self) -> None:
        if entry := self.selected:
            self._link.attempt(partial(self.with_changes, entry.run, undo=False))

    def action_undo(self) -> None:
        if entry := self.selected:
            self._link.attempt(partial(self.with_changes, entry.run, undo=True))

    def action_toggle_entry(self) -> None:
        if not (entry := self.selected):
            return
        if entry.draw is draw_changes:
            self.action_diff()
        elif entry.opens and entry.draw is draw_text:
            self.action_open_task()
        else:
            self.hold_still()
            self.outline.toggle(entry)
            self._redraw()

    def action_open_task(self) -> None:
        if self.selected and (task := self.timeline.runs.get(self.selected.opens)):
            self.app.push_screen(RunWindow(self._link, task))

    def on_click(self, event: events.Click) -> None:
        if not self.dragged and (entry := self.entry_at(event)) and entry.selectable:
            self.cursor = entry.key
            self.action_toggle_entry()


class RunWindow(Window[None]):
    def __init__(self, link: Link, run: Run, find: str = "") -> None:
        super().__init__(f"{run.workspace} · {origin(run)} · {run.id}")
        self._transcript = Transcript(link, run.id)
        self._find = find

    def contents(self) -> Iterable[Widget]:
        yield from (self._transcript, self._transcript.find_field)

    def on_mount(self) -> None:
        if self._find:
            self._transcript.find_field.value, self._transcript.find_field.display = self._find, True
