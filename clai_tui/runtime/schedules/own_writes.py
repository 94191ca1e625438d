"""Whether a change to a file can have been made by a schedule's own runs.

The file system does not say who wrote, so this goes by what each tool call could write, and when it executed.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clai_tui.config.live import Workspace
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol.messages import ToolCall
from clai_tui.runtime.schedules.file_scan import changed_at
from clai_tui.sandbox.judge import judge
from clai_tui.store.store import Store

_FILE_CLOCK_LAG = 0.02
"""The kernel stamps files with the time of its last tick."""
_WRITE_ONE_FILE = {"write_file", "edit_file"}
_WRITE_NOTHING = {
    *("read_file", "glob", "grep", "web_fetch", "web_search"),
    *("delegate", "message_task", "reopen_task", "stop_task"),
    *("ask_user", "request_access", "report", "recall"),
}
_LONGEST_JUDGED = 1000
"""Judging blocks the event loop, so a longer command is taken to write."""
_RUNS = 50
_CALLS = 100_000


@dataclass
class _Execution:
    call: ToolCall
    start: float
    end: float
    folder: Path
    grants: tuple[str, ...]
    """What its agent may write, beyond the folder."""

    def can_write(self, path: bytes) -> bool:
        return any(map(Path(os.fsdecode(path)).is_relative_to, self._places))

    @cached_property
    def _places(self) -> list[str]:
        names: tuple[str, ...] = (".", *self.grants)
        try:
            if self.call.name in _WRITE_ONE_FILE:
                names = (json.loads(self.call.arguments)["path"],)
            elif self.call.name == "bash" and _only_reads(json.loads(self.call.arguments)["command"]):
                return []
            return [os.path.realpath(self.folder / os.path.expanduser(name)) for name in names]
        except ValueError, KeyError, TypeError:
            return ["/"]


class OwnWrites:
    def __init__(self, store: Store, workspace: Workspace, schedule: str, since: float) -> None:
        self._executions = list(_executions(store, workspace, schedule, since))

    def explain(self, path: bytes, *, deleted: bool) -> bool:
        if not self._executions:
            return False
        time = changed_at(path)
        suspects = [each for each in self._executions if each.start <= time <= each.end]
        if deleted and suspects:  # the time is its folder's, which a later call may have moved on
            suspects = [each for each in self._executions if each.start <= time]
        return any(each.can_write(path) for each in suspects)


def _only_reads(command: str) -> bool:
    if len(command) > _LONGEST_JUDGED:
        return False
    return judge(command, AgentSettings(shell="restricted", allow=("sleep",))).action == "allow"


def _executions(store: Store, workspace: Workspace, schedule: str, since: float) -> Iterator[_Execution]:
    for top in store.runs.newest(workspace.name, schedule, False, _RUNS):
        if not top.finished_at or top.finished_at.timestamp() < since:
            continue
        family = store.runs.with_tasks([top.id])
        messages = [message for run in family for message in store.messages.of_run(run.id)]
        calls = {call.id: call for message in messages for call in message.calls}
        ends = {result.call: message.at for message in messages for result in message.results}
        asked_for_more = any(call.name == "request_access" for call in calls.values())
        for entry in store.audit.newest(None, [run.id for run in family], _CALLS):
            call = calls.get(entry.call or "")
            if call and entry.decision == "allowed" and call.name not in _WRITE_NOTHING:
                agent = workspace.team.get(entry.agent or "")
                grants = agent.write if agent and agent.sandbox and not asked_for_more else ("/",)
                start, end = entry.at.timestamp(), ends.get(call.id, top.finished_at).timestamp()
                yield _Execution(call, start - _FILE_CLOCK_LAG, end, workspace.folder, grants)
