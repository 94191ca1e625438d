"""One tool call's view of its run, and that call's durable record."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Literal

from clai_tui.config.agents import Agent
from clai_tui.config.masking import Masker
from clai_tui.protocol.inbox import AuditEntry, Need, Request
from clai_tui.protocol.messages import ToolCall, ToolResult
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run

if TYPE_CHECKING:
    from clai_tui.runtime.active_run import ActiveRun

_AUDITED_CHARACTERS = 4000


@asynccontextmanager
async def writing(active: ActiveRun) -> AsyncIterator[None]:
    """Around anything that may change the files of the run's workspace."""
    async with AsyncExitStack() as stack:
        for feature in active.services.features:
            await stack.enter_async_context(feature.writing(active))
        yield


class RunCaller:
    """See `RecordedCaller`."""

    def __init__(self, active: ActiveRun, call: ToolCall, shown: bool = True) -> None:
        self._active = active
        self._record = active.record
        self._services = active.services
        self._journal = active.services.journal
        self._call = call
        self._shown = shown
        self._started_here = False

    @property
    def run(self) -> Run:
        return self._record.run

    @property
    def call_id(self) -> str:
        return self._call.id

    @property
    def agent(self) -> Agent:
        return self._active.agent

    @property
    def masker(self) -> Masker:
        return self._services.masker()

    @property
    def has_started(self) -> bool:
        return self._journal.store.audit.has_started(self.call_id)

    async def ask(self, need: Need) -> Request:
        for feature in self._services.features:
            await feature.at_rest(self._active)
        return self._take(await self._services.inbox.ask(need, self._record.id, self.call_id))

    async def settled_requests(self) -> list[Request]:
        asked = [r for r in self._journal.store.requests.of_task(self._record.id) if r.call == self.call_id]
        return [self._take(await self._services.inbox.decision(request.id)) for request in asked]

    def stream(self, text: str) -> None:
        if self._shown:
            self._record.draft.output(self.call_id, text)

    def notice(self, text: str, *, denial: bool = False) -> None:
        self._record.notice(text, denial=denial)

    async def may_work(self) -> None:
        await self._active.may_work()

    @asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        tool = self._services.gate.tools.get(self._call.name)
        only_reads = tool is not None and tool.concurrent
        async with (
            nullcontext() if only_reads else writing(self._active),
            self._services.steps.step(self._record.id),
        ):
            yield

    async def record_start(self, approval: Request | None) -> None:
        by, rule = (approval.decided_by or "", approval.rule) if approval else ("policy", "")

        def write() -> None:
            self._services.inbox.withdraw(self._record.id, self.call_id)  # asked under an earlier policy
            self._audit("allowed", by, rule)

        await self._journal.persist(write)
        self._started_here = True

    async def record_result(
        self, result: ToolResult, refusal: Literal["invalid", "denied"] | None = None, rule: str = ""
    ) -> ToolResult:
        def write() -> None:
            self._services.inbox.withdraw(self._record.id, self.call_id)
            if refusal:
                self._audit(refusal, "policy", rule)
            self._record.add_result(result, self._shown)
            if self._started_here:  # telling the model of an interruption is no progress
                self._record.note_progress()

        await self._journal.persist(write)
        return result

    def _take(self, request: Request) -> Request:
        self._active.take_grant(request)
        if request.status in ("denied", "expired"):
            verb = "Denied" if request.status == "denied" else "Denied, as nobody answered in time"
            self.notice(f"{verb}: {one_line(request.summary, 300)}", denial=True)
        return request

    def _audit(self, decision: Literal["allowed", "invalid", "denied"], by: str, rule: str) -> None:
        job = self._active.job
        entry = AuditEntry(
            at=self._journal.clock.now(),
            workspace=job.workspace,
            run=self._record.id,
            agent=job.agent,
            call=self.call_id,
            action=self._call.name,
            subject=self.masker.mask(self._call.arguments)[:_AUDITED_CHARACTERS],
            decision=decision,
            decided_by=by,
            rule=rule,
        )
        self._journal.store.audit.add(entry)
