"""Named chains of steps. Each step is a run of its own, so approvals, budgets and resuming are a run's."""

from functools import partial

from msgspec.structs import replace

from clai_tui.agent.ending import Ending
from clai_tui.config.errors import suggestion
from clai_tui.config.models.pipelines import Step, named, takes_input
from clai_tui.config.step_templates import expand
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.messages import LONGEST_PROMPT, Text
from clai_tui.protocol.pipelines import PipelineInfo, PipelineProgress, StepInfo
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import MAIN_AGENT, Run
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.model_choice import choose_model, working_home
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.pipelines import PipelineSteps
from clai_tui.store.runs import Job


class Pipelines(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._journal = services.journal
        self._store = services.journal.store
        self._config = services.config
        self._supervisor = supervisor
        self._steps = PipelineSteps(self._store.db)

    def infos(self, workspace: str | None) -> list[PipelineInfo]:
        return [
            PipelineInfo(
                name=name,
                steps=[_info(step) for step in named(steps)],
                takes_input=takes_input(steps),
                problem=self._problem(name, workspace) if workspace else None,
            )
            for name, steps in self._config.home().pipelines.items()
        ]

    def progress(self, run: Run) -> PipelineProgress:
        if not run.pipeline or run.step:
            raise UsageError(f"{run.id} is not the run of a pipeline.")
        begun = self._begun(run.id)
        return PipelineProgress(run, [_info(s, begun.get(s.name)) for s in self._steps.of_run(run.id)])

    def start(self, name: str, text: str, workspace: str, unattended: bool) -> Run:
        steps = self._runnable(name, workspace)
        if takes_input(steps) and not text.strip():
            raise UsageError(f'The pipeline "{name}" needs an input.')
        if len(text) > LONGEST_PROMPT:
            raise UsageError(f"The input is over {LONGEST_PROMPT:,} characters. Name a file in it instead.")
        job = Job(workspace=workspace, prompt=text, pipeline=name, trigger="pipeline", unattended=unattended)
        with self._journal.transaction():
            run = self._supervisor.submit(job)
            self._steps.save(run.id, steps)
        return run

    async def take_over(self, active: ActiveRun, prompt: str) -> Ending | None:
        job, run = active.job, active.record.id
        if not job.pipeline or job.step:
            return None
        steps = self._steps.of_run(run) or self._runnable(job.pipeline, job.workspace)
        begun = self._begun(run)
        if self._input(run) is None:
            await self._journal.persist(partial(self._begin, active, steps, prompt))
        values = dict.fromkeys(("input", "prev"), self._input(run) or "")
        for number, step in enumerate(steps, 1):
            if not (child := begun.get(step.name)):
                text = _prompt(step, values)
                heading = f"Step {number} of {len(steps)}: {step.name}"
                child = await self._journal.persist(partial(self._submit, active, step, text, heading))
            child = await self._supervisor.wait(child.id)
            for notice in child.notices:
                active.notice(notice, denial=bool(child.denials))
            if not child.succeeded:
                cause = f'The step "{step.name}" ended {child.status}: {child.summary}'
                await self._journal.persist(partial(self._take_report, run, child, last=False))
                return Ending(child.status, cause, error_kind=child.error_kind)
            await self._journal.persist(partial(self._take_report, run, child, last=number == len(steps)))
            values["prev"] = values[step.name] = child.output if child.output.strip() else child.summary
        await self._journal.persist(partial(self._record_result, active, values["prev"]))
        return Ending("ok", output=values["prev"])

    def _runnable(self, name: str, workspace: str) -> tuple[Step, ...]:
        """Whatever can be known to stop a later step stops the first, before it costs anything."""
        home = working_home(self._config, workspace)
        if name not in home.pipelines:
            hint = suggestion(name, home.pipelines, f"add [[pipelines.{name}]] to config.toml")
            raise NotFound(self._config.home_problem() or f'There is no pipeline "{name}"{hint}')
        team = self._config.workspace(workspace).team
        steps = named(home.pipelines[name])
        for step in steps:
            if (agent := step.agent or MAIN_AGENT) not in team:
                raise UsageError(
                    f'The step "{step.name}" needs "{agent}", who is not on the team of {workspace}, or is '
                    "disabled there. See `clai agent --help`."
                )
            if not home.routes:  # which route matches is known only with the step's prompt
                choose_model(home, team[agent], step.model, "")
        return steps

    def _problem(self, name: str, workspace: str) -> str | None:
        try:
            self._runnable(name, workspace)
        except UsageError as error:
            return str(error)
        return None

    def _begun(self, run: str) -> dict[str | None, Run]:
        return {child.step: child for child in self._store.runs.tasks(run)}

    def _input(self, run: str) -> str | None:
        return next((m.text for m in self._store.messages.of_run(run) if m.role == "user"), None)

    def _begin(self, active: ActiveRun, steps: tuple[Step, ...], text: str) -> None:
        job, run = active.job, active.record.id
        self._steps.save(run, steps)
        active.mark_started(title=one_line(": ".join(filter(None, (job.pipeline, job.prompt)))))
        active.record.add_message("user", (Text(text),))
        # A job that ends with its prompt still in it is reported as never sent.
        self._store.runs.save_job(run, replace(job, prompt=""))

    def _submit(self, active: ActiveRun, step: Step, prompt: str, heading: str) -> Run:
        active.record.add_message("notice", (Text(heading),))
        active.record.note_progress()
        job = Job(
            workspace=active.job.workspace,
            prompt=prompt,
            agent=step.agent or MAIN_AGENT,
            model=step.model,
            trigger="pipeline",
            unattended=active.job.unattended,
            pipeline=active.job.pipeline,
            step=step.name,
            parent=active.record.id,
        )
        return self._supervisor.submit(job)

    def _take_report(self, run: str, child: Run, *, last: bool) -> None:
        """The last step speaks for the pipeline, unless a step has called for a person."""
        if child.report and not self._store.runs.get(run).report and (last or child.outcome == "alert"):
            self._journal.update_run(run, report=child.report)

    def _record_result(self, active: ActiveRun, output: str) -> None:
        """For the timeline, and for whoever replies to the run."""
        if output and all(m.role != "assistant" for m in self._store.messages.of_run(active.record.id)):
            active.record.add_message("assistant", (Text(output),))


def _prompt(step: Step, values: dict[str, str]) -> str:
    pieces = expand(step.prompt, {**values, "step": step.name})
    if sum(map(len, pieces)) > LONGEST_PROMPT:
        raise UsageError(f'The prompt of the step "{step.name}" is over {LONGEST_PROMPT:,} characters.')
    if not (prompt := "".join(pieces)).strip():
        raise UsageError(f'The prompt of the step "{step.name}" is empty: {step.prompt} stood for nothing.')
    return prompt


def _info(step: Step, run: Run | None = None) -> StepInfo:
    agent = step.agent or MAIN_AGENT
    return StepInfo(name=step.name, agent=agent, model=step.model, prompt=step.prompt, run=run)
