"""Decides when a person is told, and folds repeats."""

from collections.abc import Callable

import anyio
from msgspec.structs import replace

from clai_tui.config.live import LiveConfig
from clai_tui.config.masking import Masker
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.events import Alerted, DurableEvent, RequestChanged, RunChanged
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.runtime.alerts import wording
from clai_tui.runtime.alerts.courier import Courier
from clai_tui.runtime.alerts.wording import Alert
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.schedules.outcomes import pauses
from clai_tui.store.outbox import Fold, Folds

REMINDER_SECONDS = 86400
RELAPSES_TOLD = 3
"""Trouble that comes back after a recovery is news, until it has flapped this often."""
_LOOK_SECONDS = 60
_WORKSPACE = "workspace"


class Notifier:
    def __init__(
        self,
        journal: Journal,
        config: LiveConfig,
        secrets: Secrets,
        masker: Callable[[], Masker],
        clock: Clock,
    ) -> None:
        self._journal = journal
        self._masker = masker
        self._clock = clock
        self._folds = Folds(journal.store.db, Fold)
        self._courier = Courier(journal, config, secrets, clock)
        self.on_problem: Callable[[], None] = lambda: None
        """Called when `problem` has changed."""
        self._courier.on_problem = lambda: self.on_problem()
        journal.reactors.append(self._react)

    @property
    def problem(self) -> str | None:
        """Names the targets that keep failing."""
        return self._courier.problem

    def alert(self, workspace: str, key: str, title: str, text: str) -> None:
        """The same `key` and `text` again is a repeat. Joins the transaction around it, if any."""
        masker = self._masker()
        title, text = one_line(wording.clean(f"{workspace}: {title}", masker)), wording.clean(text, masker)
        cause = wording.digest(f"{key} {text}")
        with self._journal.transaction():
            self._raise(Alert(workspace=workspace, subject=_WORKSPACE, cause=cause, title=title, text=text))

    async def serve(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._courier.serve)
            tasks.start_soon(self._courier.tell_of_full_disk)
            while True:
                await self._journal.persist(self._remind)
                await self._clock.sleep(_LOOK_SECONDS)

    async def send_test(self) -> list[Finding]:
        return await self._courier.send_test()

    def _react(self, event: DurableEvent) -> None:
        if (
            isinstance(event, RunChanged)
            and event.run.finished
            and not (event.run.parent or event.run.joined)
        ):
            self._run_ended(event.run)
        elif isinstance(event, RequestChanged):
            self._request_changed(event.request)

    def _run_ended(self, run: Run) -> None:
        if run.schedule and pauses(self._journal.store.schedules.find(run.workspace, run.schedule), run):
            return  # the scheduler reacts next, and tells of the failure and the pause in one alert
        if alert := wording.about_run(run, self._masker()):
            self._raise(alert)
        elif run.succeeded:
            for subject in (wording.subject_of(run), _WORKSPACE):
                for fold in self._folds.about(run.workspace, subject):
                    self._folds.save(replace(fold, recovered=True))

    def _request_changed(self, request: Request) -> None:
        if request.status == "pending":
            alert = wording.about_request(request, self._masker())
            if not self._folds.find(alert.workspace, alert.subject, alert.cause):
                self._tell(self._new_fold(alert), request.id)
        elif request.status in ("approved", "denied", "answered"):
            self._courier.withdraw(request.id)

    def _raise(self, alert: Alert) -> None:
        fold = self._folds.find(alert.workspace, alert.subject, alert.cause)
        if fold is None:
            self._tell(self._new_fold(alert))
            return
        is_relapse = fold.recovered
        relapses = fold.relapses + is_relapse
        fold = replace(fold, title=alert.title, text=alert.text, recovered=False, relapses=relapses)
        if is_relapse and relapses <= RELAPSES_TOLD:
            self._tell(replace(fold, repeats=0))
        else:
            self._folds.save(replace(fold, repeats=fold.repeats + 1))

    def _remind(self) -> None:
        for fold in self._folds.told_by(self._clock.now().timestamp() - REMINDER_SECONDS):
            is_flapping = fold.relapses > RELAPSES_TOLD
            if fold.repeats and (is_flapping or not fold.recovered):
                self._tell(fold)
            else:
                self._folds.delete(fold)

    def _new_fold(self, alert: Alert) -> Fold:
        return Fold(
            workspace=alert.workspace,
            subject=alert.subject,
            cause=alert.cause,
            told_at=self._clock.now().timestamp(),
            title=alert.title,
            text=alert.text,
        )

    def _tell(self, fold: Fold, request: str | None = None) -> None:
        now = self._clock.now()
        text = wording.with_count(fold.text, fold.repeats, fold.told_at) if fold.repeats else fold.text
        self._folds.save(replace(fold, told_at=now.timestamp(), repeats=0))
        self._journal.emit(
            lambda seq: Alerted(seq=seq, workspace=fold.workspace, title=fold.title, text=text, at=now)
        )
        self._courier.post(f"clai {fold.title}", text, request)
