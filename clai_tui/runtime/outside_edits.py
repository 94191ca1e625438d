"""Changes to schedules by agents outside clai, under the rules of the workspace's main agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from clai_tui.config.agents import Agent
from clai_tui.protocol.errors import Conflict, Forbidden, UsageError
from clai_tui.protocol.inbox import Need, Request
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.protocol.schedule_edits import ScheduleEdit
from clai_tui.runtime.services import Services
from clai_tui.tools.base import Denied, ToolError
from clai_tui.tools.schedules import CreateSchedule, DeleteSchedule, Editor, Infos, UpdateSchedule

MOST_WAITING = 20
_WAITING = "Nothing has changed yet. It is saved once a person approves it in clai's inbox: clai approve {}"


class OutsideEdits:
    """A change that must be asked for is kept in its request, so it outlasts its caller and a restart."""

    def __init__(self, services: Services, infos: Infos) -> None:
        self._services = services
        self._infos = infos
        self._tools: dict[str, Editor[Any]] = {
            kind.name: kind(services.config, infos)
            for kind in (CreateSchedule, UpdateSchedule, DeleteSchedule)
        }
        services.inbox.carry_out["schedule"] = self._carry_out

    def submit(self, tool: str, workspace: str, keys: dict[str, Any], by: str) -> ScheduleEdit:
        with self._editing(tool, workspace, keys) as (editor, arguments, agent):
            if need := editor.need(arguments, agent):
                shown = self._services.masker().mask(need.detail)
                entries = (tool, msgspec.json.encode(keys).decode(), shown)
                detail = f"Asked by {by}.\n\n{shown}"
                request = self._ask(workspace, replace(need, detail=detail, entries=entries))
                return ScheduleEdit(status="waiting", request=request.id, detail=_WAITING.format(request.id))
            editor.apply(arguments, agent)
        saved = next((info for info in self._infos(workspace) if info.name == keys["name"]), None)
        return ScheduleEdit(status="saved", schedule=saved)

    def _ask(self, workspace: str, need: Need) -> Request:
        def waiting() -> list[Request]:
            return [request for request in inbox.pending(workspace) if request.kind == "schedule"]

        inbox, mask = self._services.inbox, self._services.masker().mask
        if any(mask(text) != text for text in (need.summary, *need.entries)):
            raise UsageError("That would write a secret into the schedule. Give the agent `secrets` instead.")
        if sum(request.summary != need.summary for request in waiting()) >= MOST_WAITING:
            raise Conflict(f"{MOST_WAITING} changes to this workspace's schedules wait for a person already.")
        inbox.post(workspace, need)
        return next(request for request in waiting() if request.summary == need.summary)

    def _carry_out(self, request: Request) -> None:
        tool, keys, shown = request.entries
        with self._editing(tool, request.workspace, msgspec.json.decode(keys)) as (editor, arguments, agent):
            if self._services.masker().mask(editor.described(arguments, agent).detail) != shown:
                raise Conflict(f"The schedule has changed since this was asked: clai deny {request.id}")
            editor.apply(arguments, agent)

    @contextmanager
    def _editing(self, tool: str, name: str, keys: object) -> Iterator[tuple[Editor[Any], Any, Agent]]:
        workspace, editor = self._services.config.workspace(name), self._tools[tool]
        agent = Agent(MAIN_AGENT, workspace.name, workspace.folder, workspace.team[MAIN_AGENT])
        if not editor.offered_to(agent):
            raise Forbidden("config.toml has `agent_schedules = false`: only the operator changes schedules.")
        try:
            yield editor, msgspec.convert(keys, editor.arguments), agent
        except Denied as error:
            raise Forbidden(str(error)) from error
        except (ToolError, msgspec.ValidationError) as error:
            raise UsageError(str(error)) from error
