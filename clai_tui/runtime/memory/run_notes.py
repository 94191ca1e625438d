"""Keeps `memory/runs/` in step with the runs. A chore is committed with its cause, and done afterwards."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import anyio
from msgspec.structs import replace

from clai_tui.config.live import Workspace
from clai_tui.config.masking import Masker
from clai_tui.memory.git_rules import keep_out_of_git
from clai_tui.memory.notes import FACTS, run_note, run_note_path
from clai_tui.memory.vault import HISTORY, Vault
from clai_tui.protocol.errors import ClaiError, NotFound
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run
from clai_tui.runtime.schedules.briefing import CONTEXT_OPENING
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.undo.feature import Undo
from clai_tui.store.note_chores import NoteChores

_BATCH = 20
_RETRY_SECONDS = 60
_FILE_TOOLS = ("write_file", "edit_file")

_Draft = tuple[Run, str, list[str]]
"""A run, what it was asked, and the files that it wrote."""


class RunNotes:
    def __init__(self, services: Services, touched: Callable[[str, str], None]) -> None:
        self.problems: dict[str, str] = {}
        """Why a workspace's notes have to wait."""
        self._services = services
        self._journal = services.journal
        self._chores = NoteChores(services.journal.store.db, Run)
        self._touched = touched
        self._due = Signal()
        self._fresh = False
        self._turns: defaultdict[str, anyio.Lock] = defaultdict(partial(anyio.Lock, fast_acquire=True))
        self._journal.reactors.append(self._react)

    async def serve(self) -> None:
        while True:
            self._fresh = False
            for workspace in {*self._chores.workspaces(), *self.problems}:
                await self.settle(workspace)
            with anyio.move_on_after(_RETRY_SECONDS):
                await self._due.until(lambda: self._fresh)

    async def settle(self, name: str) -> None:
        """Do a workspace's chores now. What cannot be done stays due, and is one of `problems`."""
        async with self._turns[name]:
            problem = None
            try:
                while await self._do_batch(name):
                    pass
            except ClaiError as error:
                problem = str(error)
            if problem != self.problems.pop(name, None):
                self._services.changed(None)
            if problem:
                self.problems[name] = problem

    async def _do_batch(self, name: str) -> bool:
        runs, deleted = self._chores.to_write(name, _BATCH), self._chores.to_remove(name, _BATCH)
        if not (runs or deleted):
            return False
        if workspace := self._services.config.known.get(name):
            drafts = [draft for run in runs if (draft := await self._draft(run, workspace.folder))]
            masker = self._services.masker()
            for path in await anyio.to_thread.run_sync(_carry_out, workspace, drafts, deleted, masker):
                self._touched(name, path)
        with self._journal.transaction():
            self._chores.done([run.id for run in runs], deleted)
        return True

    async def _draft(self, run: Run, folder: Path) -> _Draft | None:
        messages = self._journal.store.messages.of_run(run.id)
        if not _ended_with_reply(run, messages):
            return None
        asked = "\n\n".join(m.text for m in messages if m.role == "user" and not m.from_task)
        if run.schedule:
            asked = asked.partition(f"\n\n{CONTEXT_OPENING}")[0]
        with suppress(NotFound):  # deleted while an earlier note was drafted
            run = replace(run, schedule=self._journal.store.runs.lineage(run.id)[-1].schedule)
        files = list(_written(messages, folder))
        for undo in (feature for feature in self._services.features if isinstance(feature, Undo)):
            files += await undo.changed_paths(run.id)
        return run, asked, [file for file in dict.fromkeys(files) if not file.startswith((FACTS, HISTORY))]

    def _react(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged) and (run := event.run).finished and run.output and not run.joined:
            self._chores.add(run.id)
            self._journal.after_commit(self._wake)

    def _wake(self) -> None:
        self._fresh = True
        self._due.fire()


def _ended_with_reply(run: Run, messages: Sequence[Message]) -> bool:
    """Not a bare command's output, a chat's summary, or the start of a reply that was cut off."""
    if run.pipeline and not run.step:
        return run.succeeded
    last = next((message for message in reversed(messages) if message.role == "assistant"), None)
    return last is not None and not (last.calls or last.interrupted)


def _written(messages: Sequence[Message], folder: Path) -> Iterator[str]:
    worked = {result.call for message in messages for result in message.results if not result.is_error}
    for call in (call for message in messages for call in message.calls):
        if call.name in _FILE_TOOLS and call.id in worked:
            with suppress(ValueError, KeyError, TypeError):
                yield os.path.normpath(json.loads(call.arguments)["path"]).removeprefix(f"{folder}/")


def _carry_out(
    workspace: Workspace, drafts: Sequence[_Draft], deleted: dict[str, float], masker: Masker
) -> list[str]:
    """Doing it again after a crash changes nothing. Returns the notes' paths."""
    vault, paths = Vault(workspace.folder), []
    for run, asked, files in drafts:
        assert run.finished_at
        paths.append(path := run_note_path(run.id, run.finished_at))
        keep_out_of_git(vault, path)
        vault.create(
            path, run_note(run, asked, files, workspace.zone, masker), int(run.finished_at.timestamp())
        )
    for gone, finished_at in deleted.items():
        paths.append(path := run_note_path(gone, datetime.fromtimestamp(finished_at, UTC)))
        vault.remove_unless_edited(path, int(finished_at))
    return paths
