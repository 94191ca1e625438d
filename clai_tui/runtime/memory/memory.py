"""Joins the notes and their index to runs, tools and commands."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import anyio

from clai_tui.config.live import LiveConfig
from clai_tui.config.models.memory import DEFAULTS, MemorySettings
from clai_tui.memory.git_rules import keep_out_of_git
from clai_tui.memory.index import MemoryIndex
from clai_tui.memory.notes import fact_note, fact_path, without_secrets
from clai_tui.memory.notes_for_models import recollection
from clai_tui.memory.records import Excluded, Hit
from clai_tui.memory.vault import Vault, note_path
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.memory import LONGEST_QUERY, Note, RemovedNote
from clai_tui.protocol.messages import Recollection
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.memory.embedding_provider import EmbeddingProvider
from clai_tui.runtime.memory.run_notes import RunNotes
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.tools.memory import RecallTool, Remember

_PATIENCE = 2.0
"""Seconds to wait for the embedding model to load, where nobody waits for a reply to begin."""
_LONGEST_DELAY = 5
log = logging.getLogger(__name__)


class _Folders(Mapping[str, Path]):
    def __init__(self, config: LiveConfig) -> None:
        self._known = config.known

    def __getitem__(self, name: str) -> Path:
        return self._known[name].folder

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


class Memory(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._config = config = services.config
        self._store = services.journal.store
        self.index = MemoryIndex(
            services.sandbox,
            config.home,
            partial(_Folders, config),
            lambda: bool(services.steps.runs),
            EmbeddingProvider(services),
            lambda: partial(without_secrets, masker=services.masker()),
        )
        self.run_notes = RunNotes(services, self.index.touch)
        services.gate.add(Remember(self), RecallTool(self))

    @property
    def problem(self) -> str | None:  # type: ignore[override]
        for name, cause in self.run_notes.problems.items():
            return f"The notes of {name}'s runs are waiting to be written. {cause}"
        return None

    async def serve(self) -> None:
        async with anyio.create_task_group() as parts:
            parts.start_soon(self.index.serve)
            parts.start_soon(self.run_notes.serve)

    async def diagnose(self) -> Sequence[Finding]:
        return self.index.findings()

    def settings(self, workspace: str) -> MemorySettings:
        own = self._config.workspace(workspace).settings.memory
        return own.over(self._config.home().memory).over(DEFAULTS)

    def shared_with(self, workspace: str) -> list[str]:
        if not (pools := set(self._config.workspace(workspace).settings.memory.pools)):
            return []

        def members() -> list[str]:
            others = (w for w in self._config.known.values() if w.name != workspace and not w.problem)
            return sorted(w.name for w in others if pools.intersection(w.settings.memory.pools))

        self._config.sync(members())  # leaving a pool counts at once
        return members()

    def now(self, workspace: str) -> datetime:
        return self._services.journal.clock.now().astimezone(self._config.workspace(workspace).zone)

    async def search(self, workspace: str, query: str, limit: int) -> list[Hit]:
        workspaces = await self._reach(workspace)
        query = without_secrets(query, self._services.masker())
        return await self.index.search(workspaces, query, limit, self.now(workspace), _PATIENCE)

    async def read(self, workspace: str, source: str) -> Note:
        """`source` may be `WORKSPACE:PATH`, for a note of a pool."""
        other, _, path = source.partition(":")
        if other in self.shared_with(workspace):
            workspace, source = other, path
        await self.run_notes.settle(workspace)
        path = note_path(source)
        text = await anyio.to_thread.run_sync(self._vault(workspace).read, path)
        return Note(
            workspace, path, await anyio.to_thread.run_sync(without_secrets, text, self._services.masker())
        )

    async def add(self, workspace: str, text: str, run: Run | None = None) -> Note:
        if not (text := without_secrets(text, self._services.masker()).strip()):
            raise UsageError("There is nothing to remember: the text is empty.")
        note = fact_note(text, self.now(workspace), run)
        path, note = await anyio.to_thread.run_sync(_keep_fact, self._vault(workspace), text, note)
        self.index.touch(workspace, path)
        return Note(workspace, path, note)

    async def remove(self, workspace: str, typed: str, *, forever: bool = False) -> RemovedNote:
        path = note_path(typed)
        await self.run_notes.settle(workspace)
        kept_as = await anyio.to_thread.run_sync(
            partial(self._vault(workspace).remove, path, forever=forever)
        )
        self.index.touch(workspace, path)
        return RemovedNote(path, kept_as)

    async def recall(self, active: ActiveRun, prompt: str) -> Recollection | None:
        """A run goes on without notes if they cannot be had."""
        settings = self.settings(active.job.workspace)
        if active.job.unattended:
            # Made after the run, it would move the folder's time, by which a watch tells who deleted a file.
            with suppress(ClaiError):
                self._vault(active.job.workspace).make_folder()
        joins_a_turn = active.job.plan is not None
        is_news_of_a_task = active.job.origin and not joins_a_turn
        if not (settings.inject and settings.max_entries and settings.max_tokens) or is_news_of_a_task:
            return None
        query = prompt if joins_a_turn else active.job.prompt or prompt
        try:
            with anyio.fail_after(_LONGEST_DELAY):
                hits = await self._news(active, query, settings.max_entries)
        except Exception as error:
            log.exception("Cannot recall for run %s", active.record.id)
            cause = "it took too long" if isinstance(error, TimeoutError) else one_line(str(error))
            active.record.remark(f"Nothing was recalled from memory: {cause}")
            return None
        return recollection(hits, active.job.workspace, settings.max_tokens)

    async def _news(self, active: ActiveRun, query: str, limit: int) -> list[Hit]:
        """Relevant notes that tell the chat something it does not hold already."""
        job = active.job
        workspaces = await self._reach(job.workspace)
        past, own = self._services.pasts.before(active.run, self._store)
        told = past.recalled.union(*(message.recalled.sources for message in own if message.recalled))
        runs = past.runs
        # Of the steps before it, a step gets what its pipeline says.
        if under_way := job.parent if job.step else job.plan and active.record.id:
            runs = runs | {run.id for run in self._store.runs.with_tasks([under_way])}
        # Its schedule's own runs always match, and it has the last one's summary.
        known = Excluded(told, runs, self._store.runs.lineage(active.record.id)[-1].schedule)
        return await self.index.search(
            workspaces,
            without_secrets(query[:LONGEST_QUERY], self._services.masker()),
            limit,
            self.now(job.workspace),
            _PATIENCE if job.unattended else 0,
            relevant_only=True,
            excluded=known,
        )

    async def _reach(self, workspace: str) -> list[str]:
        """The workspaces whose notes it may recall, once those that are due are written."""
        workspaces = [workspace, *self.shared_with(workspace)]
        for name in workspaces:
            await self.run_notes.settle(name)
        return workspaces

    def _vault(self, name: str) -> Vault:
        return Vault(self._config.workspace(name).folder)


def _keep_fact(vault: Vault, text: str, note: str) -> tuple[str, str]:
    """Returns its path and text. A note of that name that was edited since stays as it is."""
    keep_out_of_git(vault, path := fact_path(text))
    while not vault.create(path, note):
        if text in (present := vault.read(path)):
            return path, present
        path = f"{path.removesuffix('.md')}+.md"
    return path, note
