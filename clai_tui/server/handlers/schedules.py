"""Schedules."""

from clai_tui.protocol import commands
from clai_tui.protocol.fleet import ScheduleInfo, SchedulePreview
from clai_tui.protocol.runs import Run
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context


def list_schedules(context: Context, command: commands.ListSchedules) -> list[ScheduleInfo]:
    context.check_workspace(command.workspace)
    return context.runtime.scheduler.infos(command.workspace)


def preview(context: Context, command: commands.PreviewSchedule) -> SchedulePreview:
    return context.runtime.scheduler.preview(command)


def fire(context: Context, command: commands.FireSchedule) -> Run:
    working_home(context.runtime.config, command.workspace)
    return context.runtime.scheduler.fire(command.workspace, command.name)


def pause(context: Context, command: commands.PauseSchedules) -> list[ScheduleInfo]:
    context.check_workspace(command.workspace)
    return context.runtime.scheduler.pause(command)
