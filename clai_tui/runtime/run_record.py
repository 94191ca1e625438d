"""Writes one run's steps to the journal."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from clai_tui.agent.ending import Ending
from clai_tui.protocol.messages import Message, Part, Role, Summary, Text, Thinking, ToolCall, ToolResult
from clai_tui.protocol.plain_text import storable
from clai_tui.protocol.runs import Run, Usage
from clai_tui.providers.base import Reply
from clai_tui.runtime.journal import DiskFull
from clai_tui.runtime.services import Services
from clai_tui.runtime.stopwatch import Stopwatch
from clai_tui.store.table import new_id
from clai_tui.tools.gate import INTERRUPTED

_MOST_NOTICES = 50


class RunRecord:
    def __init__(self, run: Run, services: Services) -> None:
        self.id = run.id
        self._services = services
        self._journal = services.journal
        self._store = services.journal.store
        self.restarts, seconds = self._store.runs.progress(run.id)
        self.stopwatch = Stopwatch(self._journal.clock, seconds)
        self.stopwatch.set_paused("disk", bool(self._journal.problem))
        self.draft = services.drafts.of(run.id, None if run.parent else run.workspace)
        self.unread: list[Message] = []
        """Committed messages that the turn has not taken yet."""
        self._unsaved_notices: dict[str, bool] = {}
        self._unsaved_usage: list[tuple[Usage, str, bool]] = []

    @property
    def run(self) -> Run:
        return self._store.runs.get(self.id)

    def add_message(self, role: Role, parts: tuple[Part, ...], **details: Any) -> Message:
        message = self._journal.add_message(self.run, role, parts, **details)
        self._journal.after_commit(lambda: self.unread.append(message))
        return message

    def add_reply(self, reply: Reply, model: str) -> None:
        parts = tuple(replace(p, id=new_id(16)) if isinstance(p, ToolCall) else p for p in reply.parts)
        self._services.drafts.flush_run(self.id)  # readers that join deltas get the end too
        self._journal.after_commit(self.draft.clear_reply)
        self.add_message(
            "assistant", parts, origin=model, stop=reply.stop, context_tokens=reply.context_tokens
        )
        self._add_usage(reply.usage, model)
        for notice in reply.notices:
            self._add_notice(notice, denial=False)
        if reply.stop == "refusal":
            self._add_notice(f"{model} refused. {reply.refusal}".strip(), denial=False)
        self.note_progress()

    def add_summary(self, notice: str, summary: Summary, first_kept: int, tokens: int) -> Message:
        self.note_progress()
        kept = self._store.messages.count_from(self.run.chat, first_kept)
        summary = replace(summary, text=self._cleaned(summary.text), kept=kept)
        return self.add_message("notice", (Text(notice),), summary=summary, context_tokens=tokens)

    def add_result(self, result: ToolResult, shown: bool) -> None:
        self._services.drafts.flush_run(self.id)
        self._journal.after_commit(lambda: self.draft.outputs.pop(result.call, None))
        self.add_message("tool", (result,), shown=shown)

    def note_progress(self) -> None:
        self._save_unsaved()
        self._store.runs.save_active_seconds(self.id, self.stopwatch.seconds)
        for run in self._store.runs.lineage(self.id):
            self._store.runs.clear_restarts(run.id)

    def notice(self, text: str, *, denial: bool = False) -> None:
        """Never waits: on a full disk it is saved with the next step."""
        self._unsaved_notices[text] = denial
        with suppress(DiskFull), self._journal.transaction():
            self._save_unsaved()

    def record_usage(self, usage: Usage, model: str, aside: bool = False) -> None:
        self._unsaved_usage.append((usage, model, aside))
        with suppress(DiskFull), self._journal.transaction():
            self._save_unsaved()

    def remark(self, text: str) -> None:
        with suppress(DiskFull):
            self.add_message("notice", (Text(self._cleaned(text)),))

    def finish(self, ending: Ending) -> None:
        with self._journal.transaction():
            self._save_unsaved()
            self._services.inbox.withdraw(self.id)
            partial_text = self._close_open_steps() if ending.status != "ok" else ""
            run = self.run
            if ending.status == "ok":
                ending = _judged(ending, run)
            self._journal.after_commit(lambda: self._services.drafts.drop(self.id))
            self._journal.update_run(
                self.id,
                status=ending.status,
                error=ending.error and self._cleaned(ending.error),
                error_kind=ending.error_kind,
                output=ending.output or partial_text,
                finished_at=self._journal.clock.now(),
            )

    def _cleaned(self, text: str) -> str:
        return self._services.masker().mask(storable(text))

    def _close_open_steps(self) -> str:
        """Keep what there is of a reply, of calls, or of a prompt never sent. Returns the reply's text."""
        run, job = self.run, self._store.runs.job(self.id)
        if job.prompt and not job.plan and not job.schedule and not job.compact:
            self.remark(f"Never sent: {job.prompt}")
        messages = self._store.messages.of_run(self.id)
        answered = {result.call for message in messages for result in message.results}
        for call in (call for message in messages for call in message.calls if call.id not in answered):
            text = INTERRUPTED if self._store.audit.has_started(call.id) else "Not run: the run ended first."
            if output := self.draft.outputs.get(call.id):
                text = f"{text} Its output so far:\n{output}"
            self.add_result(ToolResult(call.id, text, is_error=True), shown=bool(job.plan or job.command))
        thoughts, text = str(self.draft.thoughts), str(self.draft.reply)
        if parts := tuple(part for part in (Thinking(thoughts), Text(text)) if part.text):
            self.add_message("assistant", parts, origin=run.model or "", interrupted=True)
        return text

    def _save_unsaved(self) -> None:
        # Both are taken now and put back on a rollback, since one transaction may come here twice.
        notices, self._unsaved_notices = self._unsaved_notices, {}
        usages, self._unsaved_usage = self._unsaved_usage, []

        def put_back() -> None:
            self._unsaved_notices |= notices
            self._unsaved_usage += usages

        self._journal.after_rollback(put_back)
        for text, denial in notices.items():
            self._add_notice(text, denial)
        for usage, model, aside in usages:
            self._add_usage(usage, model, aside)

    def _add_notice(self, text: str, denial: bool) -> None:
        run, text = self.run, self._cleaned(text)
        if text not in run.notices:
            notices = (*run.notices, text)[-_MOST_NOTICES:]
            self._journal.update_run(self.id, notices=notices, denials=run.denials + denial)
            self.add_message("notice", (Text(text),))

    def _add_usage(self, usage: Usage, model: str, aside: bool = False) -> None:
        own, *callers = lineage = self._store.runs.lineage(self.id)
        self._store.spending.add(self._journal.clock.today(), lineage[-1], model, usage)
        for run in (own if aside else replace(own, model=model), *callers):
            save = self._store.runs.save if run.finished else self._journal.save_run  # a run ends only once
            save(replace(run, usage=run.usage + usage))


def _judged(ending: Ending, run: Run) -> Ending:
    if run.report and run.report.status in ("blocked", "failed"):
        return Ending(run.report.status, run.report.summary, ending.output)
    return Ending("warnings", output=ending.output) if run.denials else ending
