"""Changes to schedules that grant no rights, for callers who may not edit the settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.fleet import ScheduleInfo


class ScheduleEdit(Struct, frozen=True, kw_only=True):
    status: Literal["saved", "waiting"]
    """It waits in the inbox unless the workspace's main agent has `edit_schedules = "allow"`."""
    schedule: ScheduleInfo | None = None
    """As saved, unless it was deleted."""
    request: str | None = None
    detail: str = ""


class _ScheduleKeys(Command[ScheduleEdit], frozen=True):
    access = "run"

    workspace: str
    name: str
    every: Annotated[str | None, Meta(description="An interval of 1m or more, like 15m, 2h, 1d.")] = None
    cron: Annotated[str | None, Meta(description="Five fields, in the workspace's timezone.")] = None
    at: Annotated[str | None, Meta(description="A single ISO time.")] = None
    watch: Annotated[list[str] | None, Meta(description="Run when these paths or globs change.")] = None
    prompt: str | None = None
    command: Annotated[str | None, Meta(description="Run this instead of a model.")] = None
    check: Annotated[str | None, Meta(description="Run first; go on only if its result changed.")] = None
    agent: str | None = None
    model: str | None = None
    enabled: bool | None = None
    catch_up: bool | None = None
    timeout: str | None = None


class CreateSchedule(_ScheduleKeys, frozen=True):
    """Add a schedule: a prompt or a command, and every, cron, at or watch. It may need approval."""


class UpdateSchedule(_ScheduleKeys, frozen=True):
    """Change the given keys of a schedule; `enabled` pauses or resumes it. On a locked one, only that."""

    unset: Annotated[
        tuple[Literal["every", "cron", "at", "watch", "prompt", "command", "check", "model"], ...],
        Meta(description="Keys to remove."),
    ] = ()


class DeleteSchedule(Command[ScheduleEdit], frozen=True):
    """Delete a schedule that is not locked."""

    access = "run"

    workspace: str
    name: str
