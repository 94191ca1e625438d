"""The pipelines, their runs, and the steps of the selected one of either."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.binding import BindingType
from textual.widget import Widget

from clai_tui.protocol.commands import CancelRun
from clai_tui.protocol.pipelines import (
    ListPipelineRuns,
    ListPipelines,
    PipelineInfo,
    PipelineProgress,
    StartPipeline,
    StepInfo,
)
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import MARKS, advice, hint, line, outcome
from clai_tui.ui.pages import cells
from clai_tui.ui.pages.cells import OUTCOME_WIDTH, TIME_WIDTH, time_of
from clai_tui.ui.pages.page import PageScreen
from clai_tui.ui.pages.table import Column, Table
from clai_tui.ui.settings import open_settings

_MOST_RUNS = 100


class _Step(NamedTuple):
    number: int
    info: StepInfo
    unbegun: str
    """Its state while it has no run."""


def _track(progress: PipelineProgress) -> Text:
    marks = [MARKS[step.run.outcome if step.run else "idle"] for step in progress.steps]
    begun = sum(step.run is not None for step in progress.steps)
    return Text.assemble((f"{begun}/{len(marks)} ", "muted"), *marks)


def _input(run: Run) -> Text:
    return line(run.title.removeprefix(f"{run.pipeline}: "))


def _words(progress: PipelineProgress) -> str:
    run = progress.run
    return f"{run.id} {run.pipeline} {run.workspace} {run.outcome} {run.title} {run.summary[:400]}"


def _result(step: StepInfo) -> Text:
    if step.run and step.run.status == "waiting":
        return hint("open_page('inbox')", "answer it in the inbox", "Pages")
    return cells.result(step.run) if step.run else line(step.prompt, "muted")


def _model(step: StepInfo) -> Text:
    return line((step.run and step.run.model) or step.model or "", "muted")


class PipelinesPage(PageScreen):
    PAGE = "pipelines"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Pipelines page")
    DEFAULT_CSS = "PipelinesPage #pipelines { max-height: 25%; }"

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._pipelines = Table[PipelineInfo](
            "Pipelines",
            [
                Column("Name", lambda p, _: line(p.name, "bold"), 14, share=1),
                Column("Steps", lambda p, _: line(" → ".join(step.name for step in p.steps)), 20, share=5),
            ],
            lambda pipeline: self.do(self._start, pipeline),
            self._show_steps,
        )
        self._pipelines.id = "pipelines"
        self._runs = Table[PipelineProgress](
            "Runs",
            [
                Column("Started", lambda p, _: time_of(link, p.run.created_at, "muted"), TIME_WIDTH),
                Column("Run", lambda p, _: line(f"{p.run.workspace}/{p.run.pipeline}", "bold"), 16, share=1),
                Column("Outcome", lambda p, _: outcome(p.run), OUTCOME_WIDTH),
                Column("Steps", lambda p, _: _track(p), 10),
                Column("Took", lambda p, _: cells.took(p.run), 7, needs=100, align="right"),
                Column("Cost", lambda p, _: cells.cost(p.run), 10, needs=100, align="right"),
                Column("Input", lambda p, _: _input(p.run), 10, share=4),
            ],
            lambda _: self.set_focus(self._steps.rows),
            self._show_steps,
            _words,
        )
        self._steps = Table[_Step](
            "Steps",
            [
                Column("Step", lambda s, _: line(f"{s.number} {s.info.name}", "bold"), 12, share=1),
                Column("Agent", lambda s, _: line(s.info.agent), 10),
                Column("Model", lambda s, _: _model(s.info), 18, needs=110),
                Column(
                    "State",
                    lambda s, _: outcome(s.info.run) if s.info.run else Text(s.unbegun, "muted"),
                    OUTCOME_WIDTH,
                ),
                Column("Took", lambda s, _: cells.took(s.info.run), 7, align="right"),
                Column("Cost", lambda s, _: cells.cost(s.info.run), 10, needs=100, align="right"),
                Column("Prompt or result", lambda s, _: _result(s.info), 16, share=6),
            ],
            self._open_step,
        )
        self._of_a_run = False
        self._steps_of = ""
        self._started: str | None = None
        self._last_workspace: str | None = None
        self.keep_fresh(self._load, lambda: not all(p.run.finished for p in self._runs.items.values()))

    @property
    def filtered(self) -> Table[PipelineProgress]:
        return self._runs

    @property
    def _run(self) -> Run | None:
        return self._runs.selected.run if self._of_a_run and self._runs.selected else None

    def contents(self) -> Iterable[Widget]:
        return self._pipelines, self._runs, self._steps

    async def _load(self) -> None:
        pipelines = await self.link.call(ListPipelines())
        runs = {p.run.id: p for p in await self.link.call(ListPipelineRuns(limit=_MOST_RUNS))}
        what = "A pipeline is a chain of steps, each given what the one before it wrote."
        self._pipelines.show(
            {pipeline.name: pipeline for pipeline in pipelines},
            advice(what, hint("edit", "add one", "Pipelines page")),
        )
        self._pipelines.styles.height = max(len(pipelines), 2) + 3
        started = self._started if self._started in runs else None
        start = [hint("start", "start the selected one", "Pipelines page")] if pipelines else []
        self._runs.show(runs, advice("No pipeline has run yet.", *start), started)
        if started:
            self._started, self._of_a_run = None, True
            self.set_focus(self._runs.rows)
        going = sum(not progress.run.finished for progress in runs.values())
        self.summarise(Text(f"{going} running" * bool(going), "busy"))
        self._show_steps()

    def on_descendant_focus(self) -> None:
        if self.focused is not self._steps.rows:
            self._of_a_run = self.focused is not self._pipelines.rows
            self._show_steps()

    def _show_steps(self) -> None:
        steps: list[StepInfo] = []
        title, unbegun = "Steps", ""
        if (run := self._run) and self._runs.selected:
            title, steps = f"Steps of {run.pipeline} · run {run.id}", self._runs.selected.steps
            unbegun = "○ not run" if run.finished else "○ to come"
        elif pipeline := self._pipelines.selected:
            title, steps = f"Steps of {pipeline.name}", pipeline.steps
        if title != self._steps_of:
            self._steps_of = title
            self._steps.clear()
        self._steps.name_as(title)
        rows = {step.name: _Step(number, step, unbegun) for number, step in enumerate(steps, 1)}
        self._steps.show(rows, advice("Select a pipeline or a run to see its steps."))
        self.refresh_bindings()

    def _open_step(self, step: _Step) -> None:
        if step.info.run:
            self.open_run(step.info.run.id)
        else:
            self.link.tell(f"{step.info.name} has not run, so it has no transcript.")

    async def _start(self, pipeline: PipelineInfo) -> None:
        from clai_tui.ui.settings.form import Field, Form, Values
        from clai_tui.ui.settings.pickers import pick_workspace

        async def start(values: Values) -> Run:
            command = StartPipeline(pipeline.name, values.get("input", ""), values["workspace"])
            return await self.link.call(command)

        usual = self._last_workspace or next((card.name for card in self.link.fleet.ordered()), "default")
        fields = [Field("workspace", "Workspace", usual, pick=partial(pick_workspace, self.link))]
        if pipeline.takes_input:
            fields.append(Field("input", "Input", lines=True))
        steps = " → ".join(step.name for step in pipeline.steps)
        if run := await self.app.push_screen_wait(
            Form(f"Start {pipeline.name}", fields, start, steps, verb="Start")
        ):
            self._started, self._last_workspace = run.id, run.workspace
            self.clear_filter()

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "start":
            return self._pipelines.selected is not None
        if action == "transcript":
            return self._run is not None
        if action == "cancel_run":
            return self._run is not None and not self._run.finished
        return super().check_action(action, parameters)

    def action_close(self) -> None:
        if self.focused is self._steps.rows:
            self.set_focus((self._runs if self._of_a_run else self._pipelines).rows)
        else:
            super().action_close()

    def action_start(self) -> None:
        """With a run selected, the pipeline of that run."""
        again = self._pipelines.items.get(self._run.pipeline or "") if self._run else None
        if pipeline := again or self._pipelines.selected:
            self.do(self._start, pipeline)

    def action_edit(self) -> None:
        open_settings(self.link, "pipelines")

    def action_transcript(self) -> None:
        if self._run:
            self.open_run(self._run.id)

    def action_cancel_run(self) -> None:
        if self._run:
            self.do(self._cancel, self._run)

    async def _cancel(self, run: Run) -> None:
        words = "The step under way stops, and no later one starts."
        if await confirm(self.link, f"Cancel {run.pipeline} in {run.workspace}?", words):
            await self.link.call(CancelRun(run.id))
