"""The one durable queue of everything that waits for a person."""

import logging
from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import asdict, replace

from clai_tui.config.live import LiveConfig
from clai_tui.config.masking import Masker
from clai_tui.protocol.commands import Change, Decide, SettingsFile
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound, UsageError
from clai_tui.protocol.inbox import AuditEntry, Need, Request, RequestKind, RequestStatus
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.runtime.budgets import Budgets
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.runtime.signal import Signal
from clai_tui.store.table import new_id

_TICK_SECONDS = 30
log = logging.getLogger(__name__)


class Inbox:
    def __init__(self, journal: Journal, config: LiveConfig, budgets: Budgets, masker: Callable[[], Masker]):
        self._journal = journal
        self._store = journal.store
        self._config = config
        self._budgets = budgets
        self._masker = masker
        self._decided: dict[str, Signal] = {}
        self._moot: dict[str, Callable[[], bool]] = {}
        self.is_moot: dict[RequestKind, Callable[[Request], bool]] = {}
        """For requests that no run waits for: whether one has lost its cause."""
        self.carry_out: dict[RequestKind, Callable[[Request], None]] = {
            "policy": lambda request: config.confirm(request.workspace, request.entries),
        }
        """For the same requests: what approving one does. An error leaves it open."""
        self._changed = Signal()
        self._unreviewed = {*config.known, *(request.workspace for request in self._store.requests.pending())}
        config.listeners.append(self._settings_changed)

    def pending(self, workspace: str | None = None) -> list[Request]:
        self._tidy()
        return self._store.requests.pending(workspace)

    async def ask(
        self, need: Need, task: str, call: str | None, moot: Callable[[], bool] | None = None
    ) -> Request:
        """Wait for a decision. The request is withdrawn once `moot` says that it needs none."""
        mask = self._masker().mask
        options = tuple(map(mask, need.options))
        need = replace(need, summary=mask(need.summary), detail=mask(need.detail), options=options)
        if need.setting and any(mask(entry) != entry for entry in need.entries):
            need = replace(need, setting=None, entries=())  # "always" would write a secret into the settings
        request = await self._journal.persist(
            lambda: self._find(need, task, call) or self._open(need, task, call)
        )
        if moot:
            self._moot[request.id] = moot
        try:
            return await self.decision(request.id)
        finally:
            self._moot.pop(request.id, None)

    def post(self, workspace: str, need: Need) -> None:
        """Open a request that no run waits for, unless the same one is open."""
        pending, now = self._store.requests.pending(workspace), self._journal.clock.now()
        if not any((r.kind, r.summary) == (need.kind, need.summary) for r in pending):
            with self._journal.transaction():
                self._save(Request(**asdict(need), id=self._new_id(), workspace=workspace, created_at=now))

    def settle(self, request: Request, by: str) -> None:
        self._close(request, "withdrawn", by)

    async def decision(self, request_id: str) -> Request:
        if self._get(request_id).status == "pending":
            await self._decided.setdefault(request_id, Signal()).next()
        return self._get(request_id)

    def decide(self, command: Decide) -> Request:
        self._tidy()
        request = self._get(command.request)
        if request.status != "pending":
            raise Conflict(f"Request {request.id} is already {request.status} ({request.decided_by}).")
        status = _checked_status(request, command)
        request = replace(
            request, status=status, scope=command.scope, answer=self._masker().mask(command.text)
        )
        with self._journal.transaction():
            closed = self._close(request, status, command.by)
            if request.granted:
                self._grant(request)
        return closed

    def withdraw(self, task: str, call: str | None = None) -> None:
        """Close what a run, or one of its calls, no longer waits for."""
        for request in self._store.requests.of_task(task):
            if request.status == "pending" and call in (None, request.call):
                self._close(request, "withdrawn", "clai")

    def withdraw_budget(self, task: str, need: Need | None) -> None:
        """After a restart, close what a run asked about any cap but the one that it is at now."""
        for request in self._store.requests.of_task(task):
            still_needed = need and need.summary == request.summary
            if request.status == "pending" and request.kind == "budget" and not still_needed:
                self._close(request, "withdrawn", "clai")

    async def serve(self) -> None:
        while True:
            pending, now = self.pending(), self._journal.clock.now()
            waits = [(r.expires_at - now).total_seconds() for r in pending if r.expires_at]
            if waits or self._unreviewed:
                await self._changed.next_within(max(0.1, min([_TICK_SECONDS, *waits])), self._journal.clock)
            else:
                await self._changed.next()

    def _get(self, request_id: str) -> Request:
        if request := self._store.requests.find(request_id):
            return request
        raise NotFound(f'There is no request "{request_id}". `clai inbox` lists them.')

    def _find(self, need: Need, task: str, call: str | None) -> Request | None:
        """The same need, asked before a restart. A cap that was raised and is reached again is a new one."""
        wanted = (call, need.kind, need.summary, need.setting)
        asked = (
            r
            for r in self._store.requests.of_task(task)
            if r.status != "withdrawn" and not (r.kind == "budget" and r.granted)
        )
        return next((r for r in asked if (r.call, r.kind, r.summary, r.setting) == wanted), None)

    def _open(self, need: Need, task: str, call: str | None) -> Request:
        lineage, now = self._store.runs.lineage(task), self._journal.clock.now()
        request = Request(
            **asdict(need),
            id=self._new_id(),
            workspace=lineage[0].workspace,
            run=lineage[-1].id,
            task=task,
            agent=lineage[0].agent,
            call=call,
            created_at=now,
            expires_at=now + timedelta(seconds=self._config.home().request_timeout),
        )
        self._save(request)
        return request

    def _new_id(self) -> str:
        while self._store.requests.find(request_id := new_id(5)):
            pass
        return request_id

    def _close(self, request: Request, status: RequestStatus, by: str) -> Request:
        now = self._journal.clock.now()
        request = replace(request, status=status, decided_at=now, decided_by=by)
        entry = AuditEntry(
            at=now,
            workspace=request.workspace,
            run=request.task,
            agent=request.agent,
            call=request.call,
            action=f"request:{request.kind}",
            subject=request.summary,
            decision=status,
            decided_by=by,
            rule=request.rule if request.scope == "once" else f"{request.rule} ({request.scope})".strip(),
        )
        with self._journal.transaction():
            self._store.audit.add(entry)
            self._save(request)
            self._journal.after_commit(lambda: self._decided.pop(request.id, Signal()).fire())
        return request

    def _save(self, request: Request) -> None:
        """A run is `waiting` while it, or a helper below it, has a request open."""
        self._journal.save_request(request)
        self._journal.after_commit(self._changed.fire)
        if request.task:
            runs = self._store.runs
            askers = [r.task for r in self._store.requests.pending(request.workspace) if r.run == request.run]
            waiting = {run.id for task in askers if task for run in runs.lineage(task)}
            for run in runs.lineage(request.task):
                status = "waiting" if run.id in waiting else "running"
                if not run.finished and run.status != status:
                    self._journal.update_run(run.id, status=status)

    def _grant(self, request: Request) -> None:
        if request.kind == "budget":
            self._budgets.raise_cap(request)
        elif not request.task and request.kind in self.carry_out:
            self.carry_out[request.kind](request)
        elif request.scope != "once":
            if request.agent not in self._config.workspace(request.workspace).team:
                raise Conflict(f'"{request.agent}" is no longer on the team, so nothing can be saved for it.')
            self._config.edit(*_lasting_grant(request))

    def _settings_changed(self, workspace: str | None) -> None:
        if workspace:
            self._unreviewed.add(workspace)
        self._changed.fire()

    def _tidy(self) -> None:
        now = self._journal.clock.now()
        try:
            for workspace in list(self._unreviewed):
                self._review_policy(workspace)
                self._unreviewed.discard(workspace)
            for request in self._store.requests.pending():
                if request.expires_at and request.expires_at <= now:
                    self._close(request, "expired", "timeout")
                elif self._needs_no_decision(request):
                    self._close(request, "withdrawn", "clai")
        except DiskFull:
            pass  # the journal has said so, and the next tick tries again
        except ClaiError as error:
            log.warning("The inbox cannot be updated: %s", error)

    def _needs_no_decision(self, request: Request) -> bool:
        if moot := self._moot.get(request.id):
            return request.workspace in self._config.known and moot()
        return request.kind in self.is_moot and self.is_moot[request.kind](request)

    def _review_policy(self, name: str) -> None:
        """Keep one request open for settings that came from elsewhere. A denial holds until they change."""
        workspace = self._config.known.get(name)
        grants = workspace.unconfirmed if workspace else ()
        last = self._store.requests.last_about(name, "policy")
        if last and last.status in ("pending", "denied") and last.entries == grants:
            return
        if last and last.status == "pending":
            self._close(last, "withdrawn", "clai")
        if grants:
            request = Request(
                id=self._new_id(),
                workspace=name,
                kind="policy",
                summary="\n".join(grants),
                detail="These settings did not come from you, and count only once you approve them.",
                rule="settings from elsewhere",
                entries=grants,
                created_at=self._journal.clock.now(),
            )
            self._save(request)


def _checked_status(request: Request, command: Decide) -> RequestStatus:
    if command.scope != "once":
        if command.decision != "approve" or not (request.setting and request.entries):
            raise UsageError(f"This {request.kind} request can only be decided once, not always.")
        if command.scope == "domain" and not request.domain:
            raise UsageError("This request has no parent domain that can be allowed.")
    if command.decision == "deny":
        return "denied"
    if request.kind == "login":
        raise UsageError(f"Log in to clear this: clai mcp login {request.entries[0]}")
    if command.decision == "approve":
        if request.kind == "question":
            raise UsageError(f"This is a question. Answer it: clai answer {request.id} TEXT")
        return "approved"
    if request.kind not in ("question", "budget"):
        raise UsageError(
            f"This is not a question. Use `clai approve {request.id}` or `clai deny {request.id}`."
        )
    if not command.text.strip():
        raise UsageError("The answer is empty.")
    return "answered"


def _lasting_grant(request: Request) -> tuple[SettingsFile, list[Change]]:
    """A command rule goes to the file that defines the agent; a path or host stays in this workspace."""
    assert request.agent and request.setting
    file, table = SettingsFile("workspace", request.workspace), ("agent",)
    path: tuple[str, ...] = (*table, request.setting)
    if request.agent != MAIN_AGENT and request.setting == "allow":
        file, path = SettingsFile("agent", request.agent), (request.setting,)
    elif request.agent != MAIN_AGENT:
        path = ("team", request.agent, request.setting)
    entries = (request.domain,) if request.scope == "domain" else request.entries
    return file, [Change(path, entry, "add") for entry in entries]
