"""Pipelines: named chains of steps. `EditSettings` adds and removes them."""

from msgspec import Struct

from clai_tui.protocol.commands import Command, Limit
from clai_tui.protocol.runs import Run


class StepInfo(Struct, frozen=True, kw_only=True):
    name: str
    agent: str
    model: str | None
    """Unset: chosen as for any turn."""
    prompt: str
    """The template."""
    run: Run | None = None
    """In a pipeline's run, the step's own run once it has begun. `FollowTranscript` streams it."""


class PipelineInfo(Struct, frozen=True, kw_only=True):
    name: str
    steps: list[StepInfo]
    takes_input: bool
    problem: str | None = None
    """Why it cannot run in the workspace that was asked about."""


class PipelineProgress(Struct, frozen=True):
    run: Run
    steps: list[StepInfo]
    """As they were when it started. Empty for a scheduled run that has not passed its check."""


class ListPipelines(Command[list[PipelineInfo]], frozen=True):
    """The pipelines of config.toml; with a workspace, also whether each can run there."""

    access = "read"
    workspace: str | None = None


class StartPipeline(Command[Run], frozen=True):
    """Start a pipeline and return its run at once. Each step is a run whose `parent` is that one."""

    access = "run"
    name: str
    input: str = ""
    workspace: str | None = None
    """By default `default`, made on first use."""
    unattended: bool = False


class ShowPipelineRun(Command[PipelineProgress], frozen=True):
    """A pipeline's run step by step, with the steps that are still to come."""

    access = "read"
    run: str


class ListPipelineRuns(Command[list[PipelineProgress]], frozen=True):
    """The newest runs of every pipeline, step by step. Prompts and replies are cut to one line."""

    access = "read"
    limit: Limit = 50
