"""Takes the outbox to each target, in order, until the target has it."""

import logging
from collections.abc import Callable
from functools import partial

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from clai_tui.config.live import LiveConfig
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.fleet import Finding
from clai_tui.runtime.alerts.targets import Failure, Target
from clai_tui.runtime.alerts.wording import batch
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.signal import Signal
from clai_tui.store.outbox import Outbox, Progress

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 900
FAILURES_TO_SHOW = 3
KEPT_SECONDS = 30 * 86400
_MOST_IN_ONE_MESSAGE = 20
_FIX = "Check `urls` under [notify] in config.toml."
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, journal: Journal, config: LiveConfig, secrets: Secrets, clock: Clock) -> None:
        self._journal = journal
        self._config = config
        self._secrets = secrets
        self._clock = clock
        self._outbox = Outbox(journal.store.db)
        self._wake = Signal()
        self._under_way: set[str] = set()
        self.problem: str | None = None
        self.on_problem: Callable[[], None] = lambda: None
        config.listeners.append(lambda workspace: None if workspace else self._wake.fire())

    def post(self, title: str, text: str, request: str | None) -> None:
        """Inside a transaction."""
        self._outbox.add(self._now(), title, text, request)
        self._journal.after_commit(self._wake.fire)

    def withdraw(self, request: str) -> None:
        self._outbox.withdraw(request)

    async def serve(self) -> None:
        async with anyio.create_task_group() as deliveries:
            while True:
                targets = self._targets()
                if not self._config.home_problem():  # or the targets may be unknown
                    keys, oldest = [target.key for target in targets], self._now() - KEPT_SECONDS
                    await self._journal.persist(partial(self._outbox.tidy, keys, oldest))
                self._show_problem(targets)
                waits = [self._start_if_due(target, deliveries) for target in targets]
                await self._wake.next_within(min([*waits, 60]), self._clock)

    async def tell_of_full_disk(self) -> None:
        """Forever. The one alert that cannot go through the outbox, since nothing can be stored."""
        told_at: dict[str, float] = {}
        while True:
            await self._clock.sleep(60)
            for target in self._targets() if self._journal.problem else ():
                is_due = self._now() - told_at.get(target.key, 0) >= 86400
                problem = self._journal.problem
                if is_due and problem and not await target.send("clai: paused", problem, self._secrets.get):
                    told_at[target.key] = self._now()

    async def send_test(self) -> list[Finding]:
        findings: dict[int, Finding] = {}

        async def test(target: Target) -> None:
            failure = await target.send("clai: test", "Alerts from clai arrive here.", self._secrets.get)
            if failure:
                findings[target.position] = Finding(target.label, "error", failure.reason, _FIX)
                return
            findings[target.position] = Finding(target.label, "ok", "sent")
            await self._journal.persist(partial(self._record_success, target, 0))
            self._wake.fire()

        async with anyio.create_task_group() as tests:
            for target in self._targets():
                tests.start_soon(test, target)
        fix = 'Add urls = ["ntfy://YOUR-TOPIC"] under [notify] in config.toml.'
        none = Finding("Notifications", "warning", "no target is set, so alerts stay on this machine", fix)
        return [findings[position] for position in sorted(findings)] or [none]

    def _start_if_due(self, target: Target, deliveries: TaskGroup) -> float:
        """Returns the seconds until it must be looked at again."""
        progress = self._outbox.progress(target.key)
        if target.key in self._under_way or not self._outbox.after(progress.sent, 1):
            return float("inf")
        wait = progress.retry_at - self._now()
        if 0 < wait <= LONGEST_RETRY_SECONDS:  # any longer, and the clock was set back
            return wait
        self._under_way.add(target.key)
        deliveries.start_soon(self._deliver, target, progress.sent)
        return float("inf")

    async def _deliver(self, target: Target, sent: int) -> None:
        try:
            if letters := self._outbox.after(sent, _MOST_IN_ONE_MESSAGE):
                message = batch(letters, self._now())
                if failure := await target.send(message.title, message.text, self._secrets.get):
                    log.warning("%s failed: %s", target.label, failure.reason)
                    await self._journal.persist(partial(self._record_failure, target, failure))
                else:
                    await self._journal.persist(partial(self._record_success, target, message.n))
        finally:
            self._under_way.discard(target.key)
            self._wake.fire()

    def _record_success(self, target: Target, sent: int) -> None:
        self._outbox.save_progress(Progress(target.key, max(sent, self._outbox.progress(target.key).sent)))

    def _record_failure(self, target: Target, failure: Failure) -> None:
        before = self._outbox.progress(target.key)
        failures = before.failures + 1
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(before.failures, 20), LONGEST_RETRY_SECONDS)
        error = failure.reason if failure.misconfigured or failures >= FAILURES_TO_SHOW else ""
        self._outbox.save_progress(
            replace(before, failures=failures, retry_at=self._now() + wait, error=error)
        )

    def _show_problem(self, targets: list[Target]) -> None:
        errors = [(target.label, self._outbox.progress(target.key).error) for target in targets]
        problem = " ".join(f"{label} gets no alerts: {error}." for label, error in errors if error) or None
        if problem != self.problem:
            self.problem = problem
            self.on_problem()

    def _targets(self) -> list[Target]:
        urls = self._config.home().notify.urls
        return [Target(urls.index(url) + 1, url) for url in dict.fromkeys(urls)]

    def _now(self) -> float:
        return self._clock.now().timestamp()
