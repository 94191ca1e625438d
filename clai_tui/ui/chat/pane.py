"""The transcript, the request that waits, and the composer."""

import asyncio
import os
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content

from clai_tui.protocol.commands import CancelRun
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.runs import Run, outermost
from clai_tui.protocol.tasks import WithdrawQueued
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.chat import sending, slash
from clai_tui.ui.chat.completion import complete
from clai_tui.ui.chat.composer import Composer
from clai_tui.ui.chat.drafts import Drafts
from clai_tui.ui.chat.sending import Target
from clai_tui.ui.chat.status import ChatStatus, status_line
from clai_tui.ui.chat.transcript import Transcript
from clai_tui.ui.fleet.card import label
from clai_tui.ui.inbox.panel import RequestPanel
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.wording import origin


class ChatPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Chat")
    DEFAULT_CSS = "ChatPane > RequestPanel { height: auto; max-height: 60%; }"

    def __init__(self, link: Link) -> None:
        super().__init__(classes="pane")
        self._link = link
        self._workspace = ""
        self._targets: dict[str, Target] = {}
        """By workspace, where the next message alone goes."""
        self._threads: dict[str, Run] = {}
        """By workspace, the run last replied to: messages without a target go on in its chat."""
        self._in_order = asyncio.Lock()
        self._offered: str | None = None
        self._labels: object = None
        self.status = ChatStatus(link, self._update)
        self.transcript = Transcript(link)
        self.composer = Composer(
            link,
            self.transcript,
            lambda *typed: complete(link, self._workspace, *typed),
            lambda written: self.drafts.history(written),
        )
        self.drafts: Drafts = Drafts(link, self.composer)
        self._panel = RequestPanel(link, self.composer, key_for("Chat", "review"))

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.transcript.find_field, self._panel)
        yield from (self.composer.suggestions, self.composer)

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, lambda _: self._update())
        self._link.changed.subscribe(self, lambda _: self.drafts.forget_removed())

    def on_unmount(self) -> None:
        self.drafts.close()

    def show(self, workspace: str | None) -> None:
        self.display = workspace is not None
        if (workspace or "") != self._workspace:
            self._workspace, self._offered = workspace or "", None
            self.drafts.turn_to(self._workspace)
            self.drafts.forget_removed()
            self.transcript.follow(workspace)
            self._update()

    @on(Composer.Changed)
    def _typed(self) -> None:
        self._update()
        self.drafts.save_soon()

    # Where a message goes

    @property
    def _target(self) -> Target:
        return self._targets.get(self._workspace)

    @property
    def _destination(self) -> Target:
        return self._target or self._threads.get(self._workspace)

    def _aim(self, target: Target) -> None:
        self._targets[self._workspace] = target
        self._update()

    def reply_to(self, run: Run) -> None:
        self._aim(run)
        self.screen.set_focus(self.composer)

    def enter_chat(self, workspace: str, chat: str | None, clear: bool = False) -> None:
        """The workspace's current chat is now this one, or none."""
        self._threads.pop(workspace, None)
        if workspace == self._workspace:
            if clear:
                self.transcript.clear()
            elif chat != self.transcript.only_chat:
                self.transcript.follow(workspace, chat)
            self._aim(None)

    @on(Transcript.Changed)
    def _update(self) -> None:
        inbox = self._link.fleet.inbox
        waiting = (request for request in inbox.values() if request.workspace == self._workspace)
        request = min(waiting, key=lambda request: request.run is None, default=None)  # a held-up run first
        self._panel.show(request)
        self._panel.display = request is not None
        if not self.composer.text:  # what is half written keeps its meaning
            if isinstance(self._target, Request) and self._target.id not in inbox:
                self._targets[self._workspace] = None
            if request and request.kind == "question" and request.id != self._offered and not self._target:
                self._targets[self._workspace], self._offered = request, request.id
        chat = self._destination.chat if isinstance(self._destination, Run) else None
        self.status.track(self._workspace, chat, self.transcript.timeline.chat_changes)
        if self._workspace:
            self._label(request)

    def _label(self, request: Request | None) -> None:
        card, chosen = self._link.fleet.cards.get(self._workspace), self.drafts.unsent(self._workspace).model
        title = line(label(card) if card else "")
        if card and card.unsandboxed:
            title.append(" · unsandboxed", "error")
        if self.transcript.only_chat:
            title.append(" · one chat (/all shows the rest)", "not bold")
        chat = None if self._destination == "new" else self.status.chat
        model = f"{chosen} (/model)" if chosen else (card and card.model) or (chat and chat.model) or ""
        status = status_line(model, chat)
        if not self.transcript.following:
            status = Text.assemble(
                (f"↓ more below ({key_for('Composer', 'page(1)')})", "accent"), " · ", status
            )
        target, asked = line(self._target_words()), isinstance(self._target, Request)
        possible = map(bool, (request, self._cancellable(), self._repliable(), self._queued()))
        if (labels := (title, status, target, asked, *possible)) != self._labels:
            self._labels = labels
            self.border_title, self.border_subtitle = title, status or None
            self.composer.border_title = Text.assemble(" ", target, " ") if target else None
            invitation = "Message the agent · / commands · @ files · ! shell"
            self.composer.placeholder = Content("Type your answer" if asked else invitation)
            self.refresh_bindings()

    def _target_words(self) -> str:
        match self._destination:
            case Run() as run:
                words = f"Reply to {origin(run)}, {self._link.clock.when(run.created_at)}"
            case Request():
                return "Answer to the question"
            case None if self.status.chat:
                words = f"To: {self.status.chat.title}"
            case _:
                words = "New chat" if self._destination or self.status.known else ""
        images = ", ".join(map(os.path.basename, self.drafts.unsent(self._workspace).images))
        shell = "Shell command" if sending.is_command(self.composer.document[0]) else ""
        return " · ".join(filter(None, (shell, images and f"With {images}", words)))

    # Sending

    @on(Composer.Sent)
    def _send(self) -> None:
        text, workspace, target = self.composer.text, self._workspace, self._destination
        if not (text.strip() and workspace):
            return
        command = slash.parse(text)
        if command and isinstance(target, Request) and command[0] not in slash.COMMANDS:
            command = None
        self.composer.put("")
        self.drafts.save(remember=text)
        if not command:
            if isinstance(target, Run):
                self._threads[workspace] = target
            elif target == "new":
                self.enter_chat(workspace, None)
            self._aim(None)
        self.transcript.action_bottom()
        self._link.attempt(partial(self._deliver, workspace, text, command, target))

    async def _deliver(
        self, workspace: str, text: str, command: tuple[str, str] | None, target: Target
    ) -> None:
        try:
            async with self._in_order:
                if command:
                    await slash.run(command[0], slash.Typed(self, self._link, workspace, command[1]))
                else:
                    await self.say(workspace, text, target)
        except ClaiError:
            self.drafts.give_back(workspace, text)
            if not command and not isinstance(target, Request):
                self._targets[workspace] = target
            raise
        finally:
            if self.is_attached:
                self.drafts.save(workspace)
                self._update()

    async def say(self, workspace: str, text: str, target: Target) -> None:
        await sending.send(self._link, workspace, text, target, self.drafts.unsent(workspace))

    async def choose_chat(self, words: str = "") -> None:
        from clai_tui.ui.chat.chat_list import ChatList

        workspace = self._workspace
        if chosen := await self.app.push_screen_wait(ChatList(self._link, workspace, words)):
            self.enter_chat(workspace, None if chosen == "new" else chosen.id)
            self._aim("new" if chosen == "new" else None)
            self.screen.set_focus(self.composer)

    # Actions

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

    def _queued(self) -> Run | None:
        """The selected queued message, or else the last."""
        queued, selected = self.transcript.outline.queued(), self.transcript.selected_run
        return selected if selected in queued else next(reversed(queued), None)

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
            case "edit_queued":
                return self._queued() is not None
            case "withdraw":
                return self.transcript.selected_run in self.transcript.outline.queued()
        return True

    def action_review(self) -> None:
        self._panel.enter()

    def action_cancel_run(self) -> None:
        if run := self._cancellable():
            self._link.send(CancelRun(run.id))

    def action_edit_queued(self) -> None:
        if run := self._queued():
            self._link.attempt(partial(sending.edit_queued, self._link, run))

    def action_withdraw(self) -> None:
        if run := self._queued():
            self._link.send(WithdrawQueued(run.id))

    def action_chats(self) -> None:
        self._link.attempt(self.choose_chat)

    def action_find(self) -> None:
        self.transcript.action_find()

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
