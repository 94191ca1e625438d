"""Schedules, edited under the rules that hold for a workspace's main agent."""

import msgspec

from clai_tui.protocol.schedule_edits import CreateSchedule, DeleteSchedule, ScheduleEdit, UpdateSchedule
from clai_tui.server.context import Context


def create(context: Context, command: CreateSchedule) -> ScheduleEdit:
    return _submit(context, "create_schedule", command)


def update(context: Context, command: UpdateSchedule) -> ScheduleEdit:
    return _submit(context, "update_schedule", command)


def delete(context: Context, command: DeleteSchedule) -> ScheduleEdit:
    return _submit(context, "delete_schedule", command)


def _submit(
    context: Context, tool: str, command: CreateSchedule | UpdateSchedule | DeleteSchedule
) -> ScheduleEdit:
    keys = msgspec.to_builtins(command)
    by = context.token.label if context.token else "an outside agent on this machine"
    return context.outside_edits.submit(tool, keys.pop("workspace"), keys, by)
