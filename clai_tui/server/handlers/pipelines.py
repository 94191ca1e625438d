"""Pipelines."""

from msgspec.structs import replace

from clai_tui.protocol.pipelines import (
    ListPipelineRuns,
    ListPipelines,
    PipelineInfo,
    PipelineProgress,
    ShowPipelineRun,
    StartPipeline,
    StepInfo,
)
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context
from clai_tui.server.default_workspace import workspace_or_default
from clai_tui.store.latest import newest_pipeline_runs


def list_pipelines(context: Context, command: ListPipelines) -> list[PipelineInfo]:
    context.check_workspace(command.workspace)
    return context.runtime.pipelines.infos(command.workspace)


def start_pipeline(context: Context, command: StartPipeline) -> Run:
    runtime = context.runtime
    working_home(runtime.config)
    workspace = workspace_or_default(runtime.config, command.workspace)
    return runtime.pipelines.start(command.name, command.input, workspace.name, command.unattended)


def show_pipeline_run(context: Context, command: ShowPipelineRun) -> PipelineProgress:
    return context.runtime.pipelines.progress(context.runtime.store.runs.get(command.run))


def list_pipeline_runs(context: Context, command: ListPipelineRuns) -> list[PipelineProgress]:
    runs = newest_pipeline_runs(context.runtime.store, command.limit)
    return [
        PipelineProgress(_brief(progress.run), [_brief_step(step) for step in progress.steps])
        for progress in map(context.runtime.pipelines.progress, runs)
    ]


def _brief(run: Run) -> Run:
    return replace(run, output=one_line(run.output))


def _brief_step(step: StepInfo) -> StepInfo:
    return replace(step, prompt=one_line(step.prompt), run=step.run and _brief(step.run))
