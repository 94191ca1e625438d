"""The transcript, the request that waits, and the composer."""

from functools import partial
from typing import ClassVar, Literal

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content

from clai_tui.protocol.commands import CancelRun, Decide, StartRun
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.runs import Run, outermost
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.chat.composer import Composer
from clai_tui.ui.chat.transcript import Transcript
from clai_tui.ui.inbox.panel import RequestPanel
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.wording import origin

Target = Run | Request | Literal["new"] | None
"""Where the next message goes: a run's chat, a question, a new chat, or the current one."""


class ChatPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Chat")
    DEFAULT_CSS = "ChatPane > RequestPanel { height: auto; max-height: 60%; }"

    def __init__(self, link: Link) -> None:
        super().__init__(classes="pane")
        self._link = link
        self._workspace: str | None = None
        self._target: Target = None
        self._unsent: dict[str | None, tuple[str, Target]] = {}
        self._threads: dict[str | None, Run] = {}
        """By workspace, the run last replied to: messages without a target go on in its chat."""
        self._offered: str | None = None
        self._labels: object = None
        self.transcript = Transcript(link)
        self.composer = Composer(self.transcript)
        self._panel = RequestPanel(link, self.composer, key_for("Chat", "review"))

    def compose(self) -> ComposeResult:
        yield self.transcript
        yield self._panel
        yield self.composer

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, lambda _: self._update())

    def show(self, workspace: str | None) -> None:
        self.display = workspace is not None
        if workspace != self._workspace:
            self._unsent[self._workspace] = self.composer.text, self._target
            self._workspace, self._offered = workspace, None
            text, self._target = self._unsent.pop(workspace, ("", None))
            if text != self.composer.text:
                self.composer.text = text
                self.composer.move_cursor(self.composer.document.end)
            self.transcript.follow(workspace)
            self._update()

    def reply_to(self, run: Run) -> None:
        self._aim(run)
        self.screen.set_focus(self.composer)

    def _aim(self, target: Target) -> None:
        self._target = target
        self._update()

    @on(Transcript.Changed)
    def _update(self) -> None:
        inbox = self._link.fleet.inbox
        waiting = (request for request in inbox.values() if request.workspace == self._workspace)
        request = min(waiting, key=lambda request: request.run is None, default=None)  # a held-up run first
        self._panel.show(request)
        self._panel.display = request is not None
        if not self.composer.text:  # what is half written keeps its meaning
            if isinstance(self._target, Request) and self._target.id not in inbox:
                self._target = None
            if request and request.kind == "question" and request.id != self._offered and not self._target:
                self._target, self._offered = request, request.id
        self._label(request)

    def _label(self, request: Request | None) -> None:
        card = self._link.fleet.cards.get(self._workspace or "")
        title = line(card.title or card.name if card else "")
        if card and card.unsandboxed:
            title.append(" · unsandboxed", "error")
        below = f"↓ more below ({key_for('Composer', 'page(1)')})"
        subtitle = line((card and card.model) or "") if self.transcript.following else Text(below)
        target = line(self._target_words())
        labels = (title, subtitle, target, bool(request), bool(self._cancellable()), bool(self._repliable()))
        if labels != self._labels:
            self._labels = labels
            self.border_title, self.border_subtitle = title, subtitle or None
            self.composer.border_title = target or None
            asked = isinstance(self._target, Request)
            self.composer.placeholder = Content("Type your answer" if asked else "Message the agent")
            self.refresh_bindings()

    @property
    def _destination(self) -> Target:
        return self._target or self._threads.get(self._workspace)

    def _target_words(self) -> str:
        match self._destination:
            case Run() as run:
                return f"Reply to {origin(run)}, {self._link.clock.when(run.created_at)}"
            case Request():
                return "Answer to the question"
            case "new":
                return "New chat"
        return ""

    @on(Composer.Sent)
    def _send(self) -> None:
        text, target = self.composer.text, self._destination
        if text.strip() and self._workspace:
            if isinstance(target, Run):
                self._threads[self._workspace] = target
            elif target == "new":
                self._threads.pop(self._workspace, None)
            self.composer.clear()
            self._aim(None)
            self.transcript.action_bottom()
            self._link.attempt(partial(self._deliver, self._workspace, text, target))

    async def _deliver(self, workspace: str, text: str, target: Target) -> None:
        try:
            if isinstance(target, Request):
                await self._link.call(Decide(target.id, "answer", self._link.person, text=text))
            else:
                reply_to = target.id if isinstance(target, Run) else None
                await self._link.call(StartRun(text, workspace, new_chat=target == "new", reply_to=reply_to))
        except ClaiError:
            if workspace == self._workspace:
                self.composer.insert(text, (0, 0))
                self._aim(None if isinstance(target, Request) else target)
            else:
                self._unsent[workspace] = text + self._unsent.get(workspace, ("", None))[0], target
            raise

    def _cancellable(self) -> Run | None:
        """The run of the picked request, the selected run, or else the person's own before a schedule's."""
        if self._panel.has_focus and self._panel.request:
            return self.transcript.timeline.runs.get(self._panel.request.run or "")
        selected = self.transcript.selected_run
        if selected and not selected.finished:
            return selected
        going = outermost([run for run in self.transcript.timeline.runs.values() if not run.finished])
        return min(going, key=lambda run: (run.trigger not in ("chat", "wake"), run.created_at), default=None)

    def _repliable(self) -> Run | None:
        runs = self.transcript.timeline.runs.values()
        scheduled = (r for r in runs if r.trigger == "schedule" and r.status not in ("skipped", "missed"))
        return self.transcript.selected_run or max(scheduled, key=lambda run: run.created_at, default=None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._panel.has_focus:
            return action == "cancel_run" and self._cancellable() is not None
        match action:
            case "review":
                return self._panel.request is not None
            case "cancel_run":
                return self._cancellable() is not None
            case "reply":
                return self._repliable() is not None
            case "drop_target":
                return self._destination is not None
        return True

    def action_review(self) -> None:
        self._panel.enter()

    def action_cancel_run(self) -> None:
        if run := self._cancellable():
            self._link.send(CancelRun(run.id))

    def action_new_chat(self) -> None:
        self._aim("new")
        self.screen.set_focus(self.composer)

    def action_reply(self) -> None:
        if run := self._repliable():
            self.reply_to(run)

    def action_drop_target(self) -> None:
        if self._target is None or isinstance(self._target, Run):
            self._threads.pop(self._workspace, None)
        self._aim(None)
