"""Agents list and change their workspace's schedules, and gain no rights by it."""

import json
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, ValidationError
from msgspec.structs import asdict

from clai_tui.config.agents import Agent, delegates_of
from clai_tui.config.live import LiveConfig, Workspace
from clai_tui.config.mistakes import convert
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.schedule import TIMING_KEYS, ScheduleSettings
from clai_tui.config.names import check_name
from clai_tui.config.timing import PRESETS
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.protocol.inbox import Need
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.tools.base import Arguments, Caller, Denied, Output, Tool, ToolError

Infos = Callable[[str], list[ScheduleInfo]]
Table = dict[str, Any]
MOST_SCHEDULES = 100
"""An agent cannot add to a workspace that has this many."""
_ASKS = 'edit_schedules = "ask"'
_Text = Annotated[str, Meta(max_length=20_000)]


class Named(Arguments, frozen=True):
    name: str


class Keys(Named, frozen=True):
    every: Annotated[str | None, Meta(description="An interval of 1m or more, like 15m, 2h, 1d.")] = None
    cron: Annotated[str | None, Meta(description=f"Five fields, or one of: {', '.join(PRESETS)}.")] = None
    at: Annotated[str | None, Meta(description="A single ISO time.")] = None
    watch: Annotated[list[_Text] | None, Meta(description="Run when these paths or globs change.")] = None
    after: Annotated[str | None, Meta(description="Run after WORKSPACE or WORKSPACE/SCHEDULE succeeds.")] = (
        None
    )
    prompt: _Text | None = None
    command: Annotated[_Text | None, Meta(description="Run this instead of a model.")] = None
    pipeline: Annotated[str | None, Meta(description="Run this pipeline, with prompt as its input.")] = None
    check: Annotated[_Text | None, Meta(description="Run first; go on only if its result changed.")] = None
    agent: str | None = None
    model: str | None = None
    continue_chat: bool | None = None
    enabled: bool | None = None
    catch_up: bool | None = None
    timeout: str | None = None


class Update(Keys, frozen=True):
    unset: Annotated[
        tuple[
            Literal[
                "every", "cron", "at", "watch", "after", "prompt", "command", "pipeline", "check", "model"
            ],
            ...,
        ],
        Meta(description="Keys to remove."),
    ] = ()


@dataclass(frozen=True)
class _Edit:
    """A schedule's table before and after. Empty: it does not exist."""

    name: str
    before: Table
    after: Table

    @property
    def keys(self) -> list[str]:
        return [key for key in self.after | self.before if self.before.get(key) != self.after.get(key)]

    @property
    def only_switches(self) -> bool:
        return set(self.keys) <= {"enabled"}

    def changes(self) -> list[Change]:
        path = ("schedules", self.name)
        if not self.after:
            return [Change(path, action="unset")]
        return [
            Change((*path, k), self.after.get(k), "set" if k in self.after else "unset") for k in self.keys
        ]

    def words(self) -> str:
        if not self.after:
            return f'Delete schedule "{self.name}"'
        lines = [
            f"{key} = {_value(self.after[key])}" if key in self.after else f"no {key}" for key in self.keys
        ]
        return f'{"Change" if self.before else "Create"} schedule "{self.name}": {", ".join(lines)}'


class ListSchedules(Tool[Arguments]):
    name = "list_schedules"
    description = "List this workspace's schedules."
    arguments = Arguments
    concurrent = True
    resumable = True

    def __init__(self, config: LiveConfig, infos: Infos) -> None:
        self._config = config
        self._infos = infos

    async def execute(self, arguments: Arguments, caller: Caller) -> Output:
        workspace = self._config.workspace(caller.agent.workspace)
        tables = _tables(self._config, workspace)
        lines = [
            _value(tables.get(info.name, {}) | _standing(info, workspace))
            for info in self._infos(workspace.name)
        ]
        return Output("\n".join(lines) or "This workspace has no schedules.")


class Editor[N: Named](Tool[N]):
    def __init__(self, config: LiveConfig, infos: Infos) -> None:
        self._config = config
        self._infos = infos

    @abstractmethod
    def _result(self, arguments: N, agent: Agent, tables: dict[str, Table]) -> Table:
        """The schedule's table after the call."""

    def offered_to(self, agent: Agent) -> bool:
        return self._config.home().agent_schedules

    async def review(self, arguments: N, caller: Caller) -> Need | None:
        return self.need(arguments, caller.agent)

    def need(self, arguments: N, agent: Agent) -> Need | None:
        need = self.described(arguments, agent)
        return None if need.rule == _ASKS and agent.settings.edit_schedules == "allow" else need

    def described(self, arguments: N, agent: Agent) -> Need:
        edit, workspace = self._plan(arguments, agent)
        follows = edit.after.get("after", workspace.name).split("/")[0]
        rule = _ASKS
        if follows != workspace.name and "after" in edit.keys:
            rule = f"its runs would be told what {follows} reports"
        detail = [f"Now:\n{_lines(edit.before)}"] if edit.before else []
        if edit.after:
            detail.append(f"{_settings(edit.after).words(workspace.zone)}:\n{_lines(edit.after)}")
        return Need(kind="schedule", summary=edit.words(), detail="\n\n".join(detail), rule=rule)

    async def execute(self, arguments: N, caller: Caller) -> Output:
        return self.apply(arguments, caller.agent)

    def apply(self, arguments: N, agent: Agent) -> Output:
        edit, workspace = self._plan(arguments, agent)
        try:
            self._config.edit(SettingsFile("workspace", workspace.name), edit.changes())
        except ClaiError as error:
            raise ToolError(str(error)) from error
        info = next((info for info in self._infos(workspace.name) if info.name == edit.name), None)
        return Output(f"Saved. {_value(_standing(info, workspace))}" if info else "Deleted.")

    def _plan(self, arguments: N, agent: Agent) -> tuple[_Edit, Workspace]:
        workspace = self._config.workspace(agent.workspace)
        if workspace.unconfirmed:
            raise ToolError("The operator has yet to confirm this workspace's new settings. Try again later.")
        try:
            tables = _tables(self._config, workspace)
            edit = _Edit(
                arguments.name, tables.get(arguments.name, {}), self._result(arguments, agent, tables)
            )
            _check_rights(edit, agent, workspace, self._config.home())
            if edit.after:
                _settings(edit.after)
        except (ValueError, ValidationError, ClaiError) as error:
            raise ToolError(str(error)) from error
        if not edit.keys:
            raise ToolError("That would change nothing.")
        return edit, workspace


class CreateSchedule(Editor[Keys]):
    name = "create_schedule"
    description = (
        "Add a schedule to this workspace. Give a prompt or a command, and every, cron, at, watch or after. "
        "Times are in the workspace's timezone. Each run starts with fresh context."
    )
    arguments = Keys

    def _result(self, arguments: Keys, agent: Agent, tables: dict[str, Table]) -> Table:
        check_name(arguments.name, "schedule")
        if arguments.name in tables:
            raise ToolError(f'The schedule "{arguments.name}" exists. Change it with update_schedule.')
        if len(tables) >= MOST_SCHEDULES:
            raise ToolError(f"This workspace has {MOST_SCHEDULES} schedules. Delete one first.")
        # Left unset, a helper's schedule would run as the main agent.
        table = ({} if agent.name == MAIN_AGENT else {"agent": agent.name}) | _given(arguments)
        _settings(table)
        return table


class UpdateSchedule(Editor[Update]):
    name = "update_schedule"
    description = "Change the given keys of a schedule. On a locked one, only `enabled`."
    arguments = Update

    def _result(self, arguments: Update, agent: Agent, tables: dict[str, Table]) -> Table:
        given = _given(arguments)
        dropped = {*arguments.unset, *(TIMING_KEYS if given.keys() & TIMING_KEYS else ())}
        table = {k: v for k, v in _existing(arguments.name, tables).items() if k not in dropped} | given
        if not table:
            raise ToolError("That would remove every key. Use delete_schedule.")
        return table


class DeleteSchedule(Editor[Named]):
    name = "delete_schedule"
    description = "Delete a schedule that is not locked."
    arguments = Named

    def _result(self, arguments: Named, agent: Agent, tables: dict[str, Table]) -> Table:
        _existing(arguments.name, tables)
        return {}


def schedule_tools(config: LiveConfig, infos: Infos) -> list[Tool[Any]]:
    return [tool(config, infos) for tool in (ListSchedules, CreateSchedule, UpdateSchedule, DeleteSchedule)]


def _check_rights(edit: _Edit, agent: Agent, workspace: Workspace, home: HomeSettings) -> None:
    if edit.before.get("locked") and not edit.only_switches:
        raise Denied(f'The schedule "{edit.name}" is locked: only `enabled` can be switched.', "locked")
    if edit.before.get("webhook") and not (edit.only_switches and edit.after.get("enabled") is False):
        cause = "the operator decides what outside senders set off. You can only pause it"
        raise Denied(f'The schedule "{edit.name}" has a webhook: {cause}.', "webhook")
    may_run = {agent.name, *delegates_of(agent.name, workspace.team)}
    for table in filter(None, (edit.before, edit.after)):
        steps = home.pipelines.get(table.get("pipeline", ""), ())
        for runs_as in (table.get("agent", MAIN_AGENT), *(step.agent or MAIN_AGENT for step in steps)):
            if runs_as not in may_run:
                raise Denied(f'That schedule runs as "{runs_as}", to whom you cannot delegate.', "delegates")
    if edit.after.get("continue_chat") and agent.name != MAIN_AGENT and not edit.only_switches:
        raise Denied("Only the main agent can put a schedule in the main chat.", "continue_chat")


def _tables(config: LiveConfig, workspace: Workspace) -> dict[str, Table]:
    tables: dict[str, Table] = config.read(SettingsFile("workspace", workspace.name)).get("schedules", {})
    return tables


def _existing(name: str, tables: dict[str, Table]) -> Table:
    if name not in tables:
        raise ToolError(f'There is no schedule "{name}". The schedules are: {", ".join(tables) or "none"}.')
    return tables[name]


def _given(arguments: Keys) -> Table:
    """Models write an empty value for a key that they mean to leave out."""
    given = {
        k: v for k, v in asdict(arguments).items() if k not in ("name", "unset") and v not in (None, "", [])
    }
    if "at" in given:
        given["at"] = datetime.fromisoformat(given["at"]).isoformat()
    return given


def _settings(table: Table) -> ScheduleSettings:
    return convert(table, ScheduleSettings)


def _standing(info: ScheduleInfo, workspace: Workspace) -> Table:
    next_run = info.next_run_at and info.next_run_at.astimezone(workspace.zone).isoformat(timespec="seconds")
    standing = {"name": info.name, "when": info.when, "enabled": info.enabled, "next_run": next_run}
    extras = {"paused_reason": info.paused_reason, "last_outcome": info.last_outcome}
    return standing | {key: value for key, value in extras.items() if value}


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _lines(table: Table) -> str:
    return "\n".join(f"{key} = {_value(value)}" for key, value in table.items())
