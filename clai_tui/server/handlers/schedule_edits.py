"""Schedules, edited under the rules that hold for a workspace's main agent."""

import msgspec

from clai_tui.config.agents import Agent
from clai_tui.protocol import schedule_edits as edits
from clai_tui.protocol.errors import Forbidden, UsageError
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.server.context import Context
from clai_tui.tools import schedules as tools
from clai_tui.tools.base import Denied, ToolError

_Edit = edits.CreateSchedule | edits.UpdateSchedule | edits.DeleteSchedule
_Tool = type[tools.CreateSchedule] | type[tools.UpdateSchedule] | type[tools.DeleteSchedule]


def create(context: Context, command: edits.CreateSchedule) -> ScheduleInfo:
    return _apply(context, command, tools.CreateSchedule)[command.name]


def update(context: Context, command: edits.UpdateSchedule) -> ScheduleInfo:
    return _apply(context, command, tools.UpdateSchedule)[command.name]


def delete(context: Context, command: edits.DeleteSchedule) -> None:
    _apply(context, command, tools.DeleteSchedule)


def _apply(context: Context, command: _Edit, kind: _Tool) -> dict[str, ScheduleInfo]:
    config, infos = context.runtime.config, context.runtime.scheduler.infos
    workspace = config.workspace(command.workspace)
    agent = Agent(MAIN_AGENT, workspace.name, workspace.folder, workspace.team[MAIN_AGENT])
    tool = kind(config, infos)
    if not tool.offered_to(agent):
        raise Forbidden("config.toml has `agent_schedules = false`: only the operator changes schedules.")
    keys = msgspec.to_builtins(command)
    del keys["workspace"]
    try:
        tool.apply(msgspec.convert(keys, tool.arguments), agent)  # type: ignore[arg-type]
    except Denied as error:
        raise Forbidden(str(error)) from error
    except (ToolError, msgspec.ValidationError) as error:
        raise UsageError(str(error)) from error
    return {info.name: info for info in infos(workspace.name)}
