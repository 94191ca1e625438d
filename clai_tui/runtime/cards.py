"""Works out a workspace's card, and keeps the marks that say a person has not looked yet."""

from collections.abc import Callable
from typing import Literal

from clai_tui.config.live import LiveConfig, Workspace
from clai_tui.protocol.call_words import subject_of
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.fleet import Card, ScheduleInfo
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Outcome, Run, outermost
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.model_choice import preferred_model
from clai_tui.store.tasks import TaskRecords

_RECENT = 12
_SEVERITY: dict[Outcome, int] = {"warnings": 1, "blocked": 2, "failed": 2, "alert": 2}


class Cards:
    def __init__(self, journal: Journal, config: LiveConfig, schedules: Callable[[str], list[ScheduleInfo]]):
        self._journal = journal
        self._store = journal.store
        self._tasks = TaskRecords(journal.store.db, Run)
        self._config = config
        self._schedules = schedules
        journal.reactors.append(self._mark)

    def mark_seen(self, workspace: str) -> None:
        with self._journal.transaction():
            if self._store.workspaces.get(workspace).unread:
                self._store.workspaces.set(workspace, "unread", False)
                self._store.workspaces.set(workspace, "flag", None)

    def may_need_attention(self) -> frozenset[str]:
        """No other workspace's card has `needs_attention`, or anything waiting."""
        broken = (name for name, workspace in self._config.known.items() if workspace.problem)
        return self._store.workspaces.calling_for_a_person().union(broken)

    def card(self, workspace: Workspace) -> Card:
        name, store = workspace.name, self._store
        # As last read: a change of config.toml has every card made again.
        home, agent = self._config.last_good_home, workspace.settings.agent
        marks = store.workspaces.get(name)
        flagged = store.runs.find(marks.flag) if marks.flag else None
        requests = store.requests.pending(name)
        unreviewed = self._tasks.count_flagged(name)
        active = [run for run in store.runs.unfinished(name) if not run.joined]
        recent = store.runs.outcomes(name, _RECENT)
        schedules = self._schedules(name)
        halted = next((s for s in schedules if s.paused_reason), None)
        state: Outcome | Literal["idle", "broken"]
        if workspace.problem:
            state, headline = "broken", workspace.problem
        elif requests:
            state, headline = "waiting", requests[0].summary
        elif unreviewed and (not flagged or flagged.outcome == "warnings"):
            (task,) = self._tasks.flagged(name, 1)
            cause = f"{task.agent}'s task needs review: {one_line(task.summary, 300)}"
            state, headline = task.status, f"{cause} (clai task reviewed {task.id})"
        elif flagged:
            state, headline = flagged.outcome, headline_of(flagged)
        elif active:
            state, headline = "running", self._activity(active)
        elif halted:
            state, headline = "blocked", f"{halted.name} is paused: {halted.paused_reason}"
        elif recent:
            state, headline = recent[0].outcome, headline_of(recent[0])
        else:
            state, headline = "idle", ""
        return Card(
            name=name,
            title=workspace.settings.title or name,
            folder=str(workspace.folder),
            state=state,
            needs_attention=bool(workspace.problem or requests or flagged or unreviewed or halted),
            headline=one_line(headline, 400),
            unread=marks.unread,
            waiting=len(requests),
            active_runs=tuple(run.id for run in outermost(active)),
            recent=tuple(run.outcome for run in reversed(recent)),
            last_run_at=recent[0].finished_at if recent else None,
            next_run_at=min((s.next_run_at for s in schedules if s.next_run_at), default=None),
            schedules=len(schedules),
            paused_schedules=sum(not s.enabled or bool(s.paused_reason) for s in schedules),
            today=store.spending.total(self._journal.clock.today(), name),
            model=preferred_model(home, agent) if home else agent.model,
            unsandboxed=any(not a.sandbox and a.shell != "off" for a in workspace.team.values()),
            unreviewed_tasks=unreviewed,
            starred=marks.starred,
        )

    def _activity(self, active: list[Run]) -> str:
        run = next((run for run in reversed(active) if run.status == "running"), active[0])
        last = self._store.messages.last_of_run(run.id)
        if last and last.calls:
            doing = f"{last.calls[0].name} {subject_of(last.calls[0])}"
        elif last and last.role == "notice":
            doing = last.text
        else:
            doing = f"Working on: {run.title}"
        return f"{run.agent}: {doing}" if run.parent else doing

    def _mark(self, event: DurableEvent) -> None:
        """A flag outlasts later quiet runs: an alert at night must still show in the morning."""
        if not isinstance(event, RunChanged) or not event.run.finished or event.run.parent:
            return
        run, workspaces = event.run, self._store.workspaces
        if run.joined or run.outcome in ("quiet", "skipped", "missed", "cancelled"):
            return
        workspaces.set(run.workspace, "unread", True)
        flag = workspaces.get(run.workspace).flag
        flagged = self._store.runs.find(flag) if flag else None
        if flagged and _typed(flagged) and _typed(run):
            flagged = None  # whoever typed this prompt saw how their last one ended
        severity = _SEVERITY.get(run.outcome, 0)
        if not flagged or severity >= _SEVERITY.get(flagged.outcome, 0):
            workspaces.set(run.workspace, "flag", run.id if severity else None)


def _typed(run: Run) -> bool:
    return not run.unattended and run.trigger != "wake"


def headline_of(run: Run) -> str:
    return run.notices[-1] if run.outcome == "warnings" and run.notices else run.summary
