"""A run while the runtime works on it: the host of its turn."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from datetime import datetime

import anyio
import msgspec
from msgspec.structs import replace

from clai_tui.agent.ending import Ending, RunEnded
from clai_tui.agent.host import Draft
from clai_tui.agent.prompt import system_prompt
from clai_tui.agent.turn import Turn
from clai_tui.config.agents import Agent, delegates_of, with_grants
from clai_tui.config.models.agent import Grants
from clai_tui.config.models.provider import WRAPPED_KINDS
from clai_tui.config.models.side_jobs import SideJob
from clai_tui.config.models.values import Duration, ModelName
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message, Recollection, Summary, Text, ToolCall, ToolResult
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run, Usage
from clai_tui.providers.base import Provider, ProviderError, Reply
from clai_tui.runtime.model_choice import Choice, choose_for, provider_settings, why_stopped
from clai_tui.runtime.run_caller import RunCaller, writing
from clai_tui.runtime.run_record import RunRecord
from clai_tui.runtime.services import Services
from clai_tui.store.runs import Plan
from clai_tui.tools.shell import LONGEST_TIMEOUT

MOST_RESTARTS = 3


class ActiveRun:
    def __init__(self, run: Run, services: Services) -> None:
        self.services = services
        self.record = RunRecord(run, services)
        self._journal = services.journal
        self._store = services.journal.store
        self.job = self._store.runs.job(run.id)
        self.planned_at: datetime | None = None
        """Until its first model call. However long planning takes, a later message waits for the next."""
        self._scope = anyio.CancelScope()
        self._aborted: Ending | None = None
        self._grants = Grants()
        for request in self._store.requests.of_task(run.id):
            self.take_grant(request)
        self.run_changed(run)

    @property
    def run(self) -> Run:
        return self.record.run

    @property
    def agent(self) -> Agent:
        workspace = self.services.config.workspace(self.job.workspace)
        if (settings := workspace.team.get(self.job.agent)) is None:
            raise UsageError(f'"{self.job.agent}" is not on the team of {workspace.name}.')
        return Agent(self.job.agent, workspace.name, workspace.folder, with_grants(settings, self._grants))

    def abort(self, ending: Ending) -> None:
        self._aborted = self._aborted or ending
        self._scope.cancel()

    def run_changed(self, run: Run) -> None:
        self.record.stopwatch.set_paused("waiting", run.status == "waiting")

    def take_grant(self, request: Request) -> None:
        """A lasting grant is in the settings instead, where the operator can revoke it."""
        if (
            request.granted
            and request.scope == "once"
            and request.setting in ("read", "write", "allow_hosts")
        ):
            entries = (*getattr(self._grants, request.setting), *request.entries)
            self._grants = replace(self._grants, **{request.setting: entries})

    async def drive(self, preflight: Callable[[ActiveRun], Awaitable[str | Ending]] | None) -> Ending:
        if self.record.restarts >= MOST_RESTARTS:
            return Ending(
                "failed", f"clai restarted {MOST_RESTARTS} times in a row with no progress on this run."
            )
        with self._scope:
            async with anyio.create_task_group() as watchdog:
                if self.job.timeout:
                    watchdog.start_soon(self._enforce_deadline, self.job.timeout)
                try:
                    self.abort(await self._work(preflight))
                except* RunEnded as ended:
                    self.abort(_first(ended).ending)
                except* UsageError as unusable:
                    self.abort(Ending("failed", str(_first(unusable))))
        assert self._aborted
        return self._aborted

    async def run_command(self, command: str, purpose: str, *, shown: bool = False) -> ToolResult:
        """Pass a command that no model asked for through the gate, once for each `purpose` in this run."""
        timeout = min(self.job.timeout or LONGEST_TIMEOUT, LONGEST_TIMEOUT)
        arguments = msgspec.json.encode({"command": command, "timeout": timeout}).decode()
        call = ToolCall(f"{self.record.id}-{purpose}", "bash", arguments)
        stored = self._store.messages.of_run(self.record.id)
        if result := next((r for message in stored for r in message.results if r.call == call.id), None):
            return result
        if not any(known.id == call.id for message in stored for known in message.calls):
            await self._journal.persist(lambda: self.record.add_message("command", (call,), shown=shown))
        return await self.services.gate.execute(call, RunCaller(self, call, shown))

    def mark_started(self, **details: str) -> None:
        run = self.run
        if run.status == "queued" or details:
            started_at = run.started_at or self._journal.clock.now()
            self._journal.update_run(run.id, status="running", started_at=started_at, **details)

    async def may_work(self) -> None:
        if cause := self._why_stopped():
            self.record.remark(f"On hold: {cause}")
            self.record.stopwatch.set_paused("held", True)
            await self.services.config_changed.until(lambda: not self._why_stopped())
            self.record.stopwatch.set_paused("held", False)

    # What a turn needs: see `Host`.

    def take_messages(self) -> list[Message]:
        messages, self.record.unread = self.record.unread, []
        return messages

    async def before_reply(self) -> None:
        for feature in self.services.features:
            await feature.before_reply(self)
        self.planned_at = None

    async def prolong(self) -> bool:
        for feature in self.services.features:
            if await feature.prolong(self):
                return True
        return False

    def caller(self, call: ToolCall) -> RunCaller:
        return RunCaller(self, call)

    @asynccontextmanager
    async def model_step(self, provider: str) -> AsyncIterator[Provider]:
        services, job = self.services, self.job
        while True:
            async with services.slots.slot(provider, job.workspace, job.unattended):
                # Checked with the slot in hand: others may have spent the budget during the wait for it.
                if self._may_spend():
                    try:
                        settings = provider_settings(services.config.home(), provider)
                    except UsageError as error:
                        raise ProviderError("request", str(error)) from error
                    effects = writing(self) if settings.kind in WRAPPED_KINDS else nullcontext()
                    async with effects, services.steps.step(self.record.id):
                        yield await services.providers.get(provider, settings)
                    return
            await self.may_work()
            await self._wait_for_budget()
            await self._journal.writable()

    def retries(self, provider: str) -> int:
        settings = self.services.config.home().providers.get(provider)
        return settings.retries if settings else 0

    def new_draft(self) -> Draft:
        self.services.drafts.reset(self.record.id)
        return self.record.draft

    async def record_reply(self, reply: Reply, model: str) -> None:
        await self._journal.persist(lambda: self.record.add_reply(reply, model))

    def record_usage(self, usage: Usage, model: str, *, aside: bool = False) -> None:
        self.record.record_usage(usage, model, aside)

    async def context_window(self, model: ModelName, overflow: ProviderError | None = None) -> int | None:
        await self.may_work()
        windows = self.services.providers.windows
        if (settings := self.services.config.home().providers.get(model.provider)) is None:
            return None
        if overflow:
            windows.overflowed(model, settings, overflow)
        return await windows.look_up(model, settings)

    @property
    def summary_job(self) -> SideJob:
        return self.services.config.home().side_jobs.summaries

    async def record_summary(self, notice: str, summary: Summary, first_kept: int, tokens: int) -> Message:
        return await self._journal.persist(
            lambda: self.record.add_summary(notice, summary, first_kept, tokens)
        )

    def notice(self, text: str, *, denial: bool = False) -> None:
        self.record.notice(text, denial=denial)

    def remark(self, text: str) -> None:
        self.record.remark(text)

    async def sleep(self, seconds: float) -> None:
        await self._journal.clock.sleep(seconds)

    async def _work(self, preflight: Callable[[ActiveRun], Awaitable[str | Ending]] | None) -> Ending:
        await self.may_work()
        if self.job.plan is None:
            prompt: str | Ending = self.job.prompt
            if self.job.schedule:
                await self._journal.persist(self.mark_started)
                prompt = await preflight(self) if preflight else prompt
            if isinstance(prompt, Ending):
                return prompt
            if self.job.command:
                result = await self.run_command(self.job.command, "command", shown=True)
                return _command_ending(result, typed=self.job.trigger == "chat")
            text = self.services.masker().mask(prompt)
            for feature in self.services.features:
                if ending := await feature.take_over(self, text):
                    return ending
            choice = choose_for(self.job, self.services.config.home(), self.agent.settings)
            self.planned_at = self._journal.clock.now()
            plan = await self._plan(choice.model)
            recalled = await self.recall(text)
            await self._journal.persist(lambda: self._begin_turn(text, recalled, plan, choice))
        else:
            plan, run = self.job.plan, self.record.id
            need = self.services.budgets.reached(run)
            await self._journal.persist(lambda: self.services.inbox.withdraw_budget(run, need))
        past, self.record.unread = self.services.pasts.before(self.run, self._store)
        return await Turn(self, self.services.gate, plan, past.conversation).drive()

    async def _plan(self, model: str) -> Plan:
        agent, workspace = self.agent, self.services.config.workspace(self.job.workspace)
        settings = agent.settings
        features = self.services.features
        briefings = [await feature.brief(self) for feature in features]
        offered = [spec for feature in features for spec in await feature.offer_tools(self)]
        delegates = {name: workspace.team[name] for name in delegates_of(agent.name, workspace.team)}
        today = self._journal.clock.now().astimezone(workspace.zone).date()
        return Plan(
            models=tuple(dict.fromkeys((model, *settings.fallback_models))),
            system=system_prompt(agent, delegates, today, briefings),
            tools=tuple(self.services.gate.offered_to(agent)),
            effort=settings.effort,
            thinking=settings.thinking,
            max_output_tokens=settings.max_output_tokens,
            offered=tuple(offered),
        )

    async def recall(self, prompt: str) -> Recollection | None:
        for feature in self.services.features:
            if recalled := await feature.recall(self, prompt):
                return recalled
        return None

    def _begin_turn(self, prompt: str, recalled: Recollection | None, plan: Plan, choice: Choice) -> None:
        self.mark_started(model=choice.model, model_rule=choice.rule)
        self.record.add_message("user", (Text(prompt), *self.job.images), recalled=recalled)
        if problem := self.services.config.home_problem():
            self.notice(f"This run uses the last good settings. {problem}")
        self.job = replace(self.job, plan=plan)
        self._store.runs.save_job(self.record.id, replace(self.job, images=()))

    def _why_stopped(self) -> str | None:
        return why_stopped(self.services.config, self.job.workspace)

    def _may_spend(self) -> bool:
        return not (
            self._why_stopped() or self._journal.problem or self.services.budgets.reached(self.record.id)
        )

    async def _wait_for_budget(self) -> None:
        budgets, run = self.services.budgets, self.record.id
        if need := budgets.reached(run):
            if budgets.already_refused(run, need):
                cause = "The operator stopped this schedule for the day."
                raise RunEnded(Ending("blocked", f"{need.summary} {cause}", error_kind="budget"))

            def moot() -> bool:
                return (now := budgets.reached(run)) is None or now.summary != need.summary

            request = await self.services.inbox.ask(need, run, call=None, moot=moot)
            if request.status in ("denied", "expired"):
                cause = (
                    "The operator stopped it." if request.status == "denied" else "Nobody raised it in time."
                )
                raise RunEnded(Ending("blocked", f"{need.summary} {cause}", error_kind="budget"))

    async def _enforce_deadline(self, seconds: float) -> None:
        await self.record.stopwatch.reach(seconds)
        self.abort(
            Ending("failed", f"It ran past its deadline of {Duration(seconds)}.", error_kind="deadline")
        )


def _first[E: BaseException](group: BaseExceptionGroup[E]) -> E:
    first = group.exceptions[0]
    return _first(first) if isinstance(first, BaseExceptionGroup) else first


def _command_ending(result: ToolResult, typed: bool) -> Ending:
    """A person who typed a command sees its exit code: that is no cause to flag the workspace."""
    if result.denied:
        return Ending("blocked", result.text)
    if not typed and (result.is_error or result.exit_code):
        cause = f"exited with {result.exit_code}" if result.exit_code else f"failed: {one_line(result.text)}"
        return Ending("failed", f"The command {cause}", result.text)
    return Ending("ok", output=result.text)
