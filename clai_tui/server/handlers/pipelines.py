"""Pipelines."""

from clai_tui.protocol.pipelines import (
    ListPipelines,
    PipelineInfo,
    PipelineProgress,
    ShowPipelineRun,
    StartPipeline,
)
from clai_tui.protocol.runs import Run
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context
from clai_tui.server.default_workspace import workspace_or_default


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
