"""Runs, and the jobs they were given."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Literal

import msgspec

from clai_tui.config.models.agent import Effort
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.messages import Image, ToolSpec
from clai_tui.protocol.runs import MAIN_AGENT, Run, Trigger
from clai_tui.store.table import Table, matching


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """What a turn began with, and keeps whatever the settings say later."""

    models: tuple[str, ...]
    """The chosen one, then its fallbacks."""
    system: str
    tools: tuple[str, ...]
    effort: Effort | None
    thinking: Literal["adaptive", "off"] | None
    max_output_tokens: int | None
    offered: tuple[ToolSpec, ...] = ()
    """Tools that features offered, besides the gate's own."""


class Job(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything needed to start a run, kept until it ends."""

    workspace: str
    prompt: str = ""
    images: tuple[Image, ...] = ()
    agent: str = MAIN_AGENT
    model: str | None = None
    chat: str | None = None
    """None: a chat of its own, so a fresh context."""
    trigger: Trigger = "chat"
    unattended: bool = False
    schedule: str | None = None
    slot: datetime | None = None
    check: str | None = None
    command: str | None = None
    """Run this instead of a model."""
    pipeline: str | None = None
    """Run this pipeline, with the prompt as its input."""
    step: str | None = None
    compact: bool = False
    """Summarise the chat instead of answering; the prompt says what to keep."""
    timeout: float | None = None
    parent: str | None = None
    call: str | None = None
    background: bool = False
    origin: str | None = None
    plan: Plan | None = None
    """Set when the prompt is recorded."""


class Runs(Table[Run]):
    def save(self, run: Run) -> None:
        finished_at = run.finished_at.timestamp() if run.finished_at else None
        keys = (run.id, run.workspace, run.chat, run.parent, run.schedule, run.origin, run.joined)
        self.db.execute(
            """INSERT INTO runs
            (id, workspace, chat, parent, schedule, origin, joined, status, finished_at, body)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET joined = excluded.joined,
            status = excluded.status, finished_at = excluded.finished_at, body = excluded.body""",
            (*keys, run.status, finished_at, msgspec.json.encode(run)),
        )
        if run.finished:
            self.db.execute("DELETE FROM jobs WHERE run = ?", (run.id,))

    def find(self, run: str) -> Run | None:
        return self.first("SELECT body FROM runs WHERE id = ?", run)

    def get(self, run: str) -> Run:
        if found := self.find(run):
            return found
        raise NotFound(f'There is no run "{run}". `clai runs` lists them.')

    def lineage(self, run: str) -> list[Run]:
        """The run, then the one that delegated it, and so on to the top."""
        chain = [self.get(run)]
        while chain[-1].parent:
            chain.append(self.get(chain[-1].parent))
        return chain

    def newest(self, workspace: str | None, schedule: str | None, tasks: bool, limit: int) -> list[Run]:
        if tasks and schedule is not None:
            return []  # only the run at the top bears a schedule's name, and looking would read every one
        condition, values = matching(workspace=workspace, schedule=schedule)
        kind = "parent IS NOT NULL" if tasks else "parent IS NULL"
        return self.select(
            f"SELECT body FROM runs WHERE {condition} AND {kind} ORDER BY n DESC LIMIT ?", *values, limit
        )

    def unfinished(self, workspace: str | None = None) -> list[Run]:
        condition, values = matching(workspace=workspace)
        return self.select(
            f"""SELECT body FROM runs INDEXED BY runs_unfinished
            WHERE {condition} AND finished_at IS NULL ORDER BY n""",
            *values,
        )

    def going(self, chat: str) -> list[Run]:
        return self.select("SELECT body FROM runs WHERE chat = ? AND finished_at IS NULL ORDER BY n", chat)

    def going_under(self, chat: str) -> str | None:
        """An unfinished run of the chat, or an unfinished task that stems from one of its runs."""
        row = self.db.execute(
            """WITH RECURSIVE up (n, id, chat, parent) AS (
                SELECT n, id, chat, parent FROM runs INDEXED BY runs_unfinished WHERE finished_at IS NULL
                UNION SELECT up.n, up.id, runs.chat, runs.parent FROM up JOIN runs ON runs.id = up.parent
            ) SELECT id FROM up WHERE chat = ? ORDER BY n""",
            (chat,),
        ).fetchone()
        return row[0] if row else None

    def wakes(self, origin: str) -> list[Run]:
        return self.select("SELECT body FROM runs WHERE origin = ? ORDER BY n", origin)

    def still_going(self, run: str) -> list[Run]:
        """What is unfinished of a run, the runs that its tasks woke, and the tasks of them all."""
        family = self.with_tasks([run, *(wake.id for wake in self.wakes(run))])
        return [member for member in family if not member.finished]

    def outcomes(self, workspace: str, limit: int) -> list[Run]:
        """The latest to end first, without helpers' runs, joined messages and skipped runs."""
        return self.select(
            """SELECT body FROM runs
            WHERE workspace = ? AND parent IS NULL AND finished_at IS NOT NULL AND status != 'skipped'
            AND joined IS NULL ORDER BY finished_at DESC, n DESC LIMIT ?""",
            workspace,
            limit,
        )

    def tasks(self, parent: str) -> list[Run]:
        return self.select("SELECT body FROM runs WHERE parent = ? ORDER BY n", parent)

    def with_tasks(self, runs: Collection[str]) -> list[Run]:
        return self.select(
            """WITH RECURSIVE family (id) AS (
                SELECT value FROM json_each(?)
                UNION SELECT runs.id FROM runs JOIN family ON parent = family.id
            ) SELECT body FROM family CROSS JOIN runs USING (id) ORDER BY n""",
            json.dumps(list(runs)),
        )

    def save_job(self, run: str, job: Job) -> None:
        self.db.execute("INSERT OR REPLACE INTO jobs VALUES (?, ?)", (run, msgspec.json.encode(job)))

    def job(self, run: str) -> Job:
        (body,) = self.db.execute("SELECT body FROM jobs WHERE run = ?", (run,)).fetchone()
        return msgspec.json.decode(body, type=Job)

    def count_restart(self, change: int) -> None:
        self.db.execute(
            "UPDATE runs SET restarts = restarts + ? WHERE finished_at IS NULL AND status = 'running'",
            (change,),
        )

    def clear_restarts(self, run: str) -> None:
        self.db.execute("UPDATE runs SET restarts = 0 WHERE id = ? AND restarts != 0", (run,))

    def save_active_seconds(self, run: str, seconds: float) -> None:
        self.db.execute("UPDATE runs SET active_seconds = ? WHERE id = ?", (seconds, run))

    def progress(self, run: str) -> tuple[int, float]:
        """Restarts since its last step, and the seconds it has worked."""
        restarts, seconds = self.db.execute(
            "SELECT restarts, active_seconds FROM runs WHERE id = ?", (run,)
        ).fetchone()
        return restarts, seconds

    def delete(self, *runs: str) -> None:
        """With their helpers' runs, and every message, request and audit entry of theirs."""
        self.db.executemany("DELETE FROM runs WHERE id = ?", [(r.id,) for r in self.with_tasks(runs)])

    def expired(self, before: datetime, limit: int) -> list[str]:
        """Runs that ended before then, in chats that have been silent since: a chat goes whole.

        A chat stays while a task of it is going, has ended since, or awaits review.
        """
        rows = self.db.execute(
            """WITH RECURSIVE held (chat, parent) AS (
                SELECT chat, parent FROM runs WHERE parent IS NOT NULL
                AND (finished_at IS NULL OR finished_at >= :before
                    OR id IN (SELECT task FROM unreviewed_tasks))
                UNION SELECT runs.chat, runs.parent FROM runs JOIN held ON runs.id = held.parent
            ) SELECT id FROM runs AS old WHERE parent IS NULL AND finished_at < :before AND NOT EXISTS (
                SELECT 1 FROM runs WHERE chat = old.chat AND finished_at >= :before
            ) AND NOT EXISTS (SELECT 1 FROM runs WHERE chat = old.chat AND finished_at IS NULL)
            AND chat NOT IN (SELECT chat FROM held)
            AND id NOT IN (SELECT flag FROM workspaces WHERE flag IS NOT NULL) ORDER BY n LIMIT :limit""",
            {"before": before.timestamp(), "limit": limit},
        )
        return [run for (run,) in rows]
