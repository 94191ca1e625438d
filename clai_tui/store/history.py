"""A workspace's history as batches of records, which do not depend on the tables' layout."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from clai_tui.config.models.pipelines import Step
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run
from clai_tui.store.pipelines import PipelineSteps
from clai_tui.store.store import Store
from clai_tui.store.table import new_id
from clai_tui.store.tasks import TaskRecords

_BATCH_RECORDS = 200
_BATCH_BYTES = 1 << 20
_UNFINISHED = "It had not finished when its workspace was exported."
_QUERIES = {
    "runs": "SELECT body FROM runs WHERE workspace = ? ORDER BY n",
    "messages": """SELECT CAST('[' || iif(timeline IS NULL, 'false', 'true') || ',' || body || ']' AS BLOB)
        FROM messages WHERE id IN (
            SELECT messages.id FROM runs JOIN messages ON run = runs.id WHERE workspace = ?
        ) ORDER BY id""",
    # By run: those of a removed workspace still bear its name, which another may have taken since.
    "requests": """SELECT body FROM requests WHERE task IN (SELECT id FROM runs WHERE workspace = ?)
        ORDER BY n""",
    "audit": """SELECT body FROM audit WHERE run IN (SELECT id FROM runs WHERE workspace = ?1)
        OR run IS NULL AND workspace = ?1 ORDER BY n""",
    "unreviewed": "SELECT CAST(json_quote(task) AS BLOB) FROM unreviewed_tasks WHERE workspace = ?",
    "untold": """SELECT CAST(json_quote(id) AS BLOB) FROM runs WHERE workspace = ? AND parent IS NOT NULL
        AND (id IN (SELECT task FROM task_results) OR finished_at IS NULL AND joined IS NULL
            AND json_extract(CAST(body AS TEXT), '$.background')) ORDER BY n""",
    "steps": """SELECT CAST('[' || json_quote(id) || ',' || pipeline_steps.body || ']' AS BLOB)
        FROM pipeline_steps CROSS JOIN runs ON id = pipeline_steps.run WHERE workspace = ?""",
    "chats": """SELECT
        CAST(json_array(id, title, titled_by, json(iif(id = chat, 'true', 'false'))) AS BLOB)
        FROM chats LEFT JOIN workspaces ON name = workspace WHERE workspace = ?""",
}


class Batch(Struct, frozen=True):
    runs: tuple[Run, ...] = ()
    messages: tuple[tuple[bool, Message], ...] = ()
    """Each with whether the timeline shows it."""
    requests: tuple[Request, ...] = ()
    audit: tuple[AuditEntry, ...] = ()
    unreviewed: tuple[str, ...] = ()
    untold: tuple[str, ...] = ()
    """Background tasks whose callers have not heard how they ended."""
    steps: tuple[tuple[str, tuple[Step, ...]], ...] = ()
    """Each pipeline's run, with the steps that it began with."""
    chats: tuple[tuple[str, str, str, bool], ...] = ()
    """Id, title, who gave the title, and whether it is the current chat."""


def encoded_batches(database: Path, workspace: str) -> Iterator[tuple[bytes, int]]:
    """Each with its number of runs. Blocks, reading one snapshot on a connection of its own."""
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.execute("BEGIN")
        for key, query in _QUERIES.items():
            rows = db.execute(query, (workspace,))
            while records := _some(rows):
                yield b'{"%s":[%s]}' % (key.encode(), b",".join(records)), len(records) * (key == "runs")


def _some(rows: sqlite3.Cursor) -> list[bytes]:
    records: list[bytes] = []
    size = 0
    for (record,) in rows:
        records.append(record)
        if len(records) == _BATCH_RECORDS or (size := size + len(record)) > _BATCH_BYTES:
            break
    return records


class Adoption:
    """Stores batches from elsewhere, where nothing in them can go on running or touch other records."""

    def __init__(self, store: Store, workspace: str) -> None:
        self.runs: set[str] = set()
        """By their ids in the archive."""
        self._store = store
        self._workspace = workspace
        self._run_id = cache(lambda old: _unused(old, 8, store.runs.find))
        self._chat_id = cache(lambda old: _unused(old, 12, self._has_chat))

    def add(self, batch: Batch) -> None:
        store, workspace = self._store, self._workspace
        for run in batch.runs:
            self._add_run(run)
        for shown, message in batch.messages:
            ids = {"run": self._stored(message.run), "chat": self._chat_id(message.chat)}
            if (task := message.origin.removeprefix("task:")) in self.runs:
                ids["origin"] = f"task:{self._run_id(task)}"
            message = replace(message, id=store.messages.next_id(), **ids)
            store.messages.add(message, workspace if shown else None)
        for request in batch.requests:
            ids = {"run": self._stored(request.run), "task": self._stored(request.task)}
            status = "withdrawn" if request.status == "pending" else request.status
            free = _unused(request.id, 5, store.requests.find)
            store.requests.save(replace(request, id=free, workspace=workspace, status=status, **ids))
        for entry in batch.audit:
            call = None if entry.call and store.audit.has_started(entry.call) else entry.call
            run_id = entry.run and self._stored(entry.run)
            store.audit.add(replace(entry, workspace=workspace, run=run_id, call=call))
        self._add_tasks(batch)
        for run_id, steps in batch.steps:
            PipelineSteps(store.db).save(self._stored(run_id), steps)
        for chat, title, titled_by, current in batch.chats:
            query = "UPDATE chats SET title = ?, titled_by = ? WHERE id = ? AND workspace = ?"
            if (
                store.db.execute(query, (title, titled_by, self._chat_id(chat), workspace)).rowcount
                and current
            ):
                store.workspaces.set(workspace, "chat", self._chat_id(chat))

    def _add_tasks(self, batch: Batch) -> None:
        runs, records = self._store.runs, TaskRecords(self._store.db, Run)
        for task in map(self._stored, batch.unreviewed):
            records.flag(task)
        for task in map(self._stored, batch.untold):
            if caller := runs.get(task).parent:
                records.drop_result(task)
                records.post_result(task, runs.get(caller).chat, wakes=False)

    def _add_run(self, run: Run) -> None:
        if run.id in self.runs:
            raise UsageError("The archive is damaged: it holds a run twice.")
        if not run.finished:
            run = replace(run, status="cancelled", error=_UNFINISHED)
        adopted = replace(
            run,
            id=self._run_id(run.id),
            workspace=self._workspace,
            chat=self._chat_id(run.chat),
            parent=run.parent and self._stored(run.parent),
            origin=self._run_id(run.origin) if run.origin in self.runs else None,
            joined=run.joined and self._run_id(run.joined),
            finished_at=run.finished_at or run.created_at,
        )
        self._store.runs.save(adopted)
        self.runs.add(run.id)

    def _stored(self, run: str | None) -> str:
        if run not in self.runs:
            raise UsageError("The archive is damaged: its history names a run that it does not hold.")
        return self._run_id(run)

    def _has_chat(self, chat: str) -> object:
        return self._store.db.execute("SELECT 1 FROM runs WHERE chat = ?", (chat,)).fetchone()


def _unused(wanted: str, length: int, is_taken: Callable[[str], object]) -> str:
    while not (wanted.isascii() and wanted.isalnum() and len(wanted) <= 32) or is_taken(wanted):
        wanted = new_id(length)
    return wanted


def erase_some(db: sqlite3.Connection, workspace: str) -> bool:
    """Take back a part of an import that failed. False once nothing is left."""
    some = "SELECT n FROM runs WHERE workspace = ? ORDER BY n DESC LIMIT ?"
    erased = db.execute(f"DELETE FROM runs WHERE n IN ({some})", (workspace, _BATCH_RECORDS)).rowcount
    db.execute("DELETE FROM workspaces WHERE name = ?", (workspace,))
    db.execute(
        "DELETE FROM notes_to_remove WHERE workspace = ?", (workspace,)
    )  # a second try keeps its notes
    return erased > 0
