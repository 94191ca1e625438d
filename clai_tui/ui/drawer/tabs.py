"""What each tab of the drawer lists, and how a row of it reads."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from rich.text import Text

from clai_tui.client.timeline import fold_skipped
from clai_tui.protocol import commands
from clai_tui.protocol.fleet import AgentInfo, FileEntry, ScheduleInfo
from clai_tui.protocol.runs import Run
from clai_tui.ui.look import MARKS, fit, hint, line, outcome
from clai_tui.ui.wording import Clock, origin, short_number

Item = AgentInfo | Run | ScheduleInfo | FileEntry
_MOST_RUNS = 500


class Tab(NamedTuple):
    title: str
    listing: Callable[[str, str], commands.Command[Any]]
    """From the workspace and the open folder."""
    empty: Text


def tabs() -> list[Tab]:
    def advice(words: str, *hints: Text) -> Text:
        return Text("\n").join([Text(words, "muted"), *hints])

    teammate = hint("add_teammate", "add a teammate")
    return [
        Tab("Agents", lambda w, _: commands.ListAgents(w), advice("Fix the settings to see the team.")),
        Tab(
            "Tasks", lambda w, _: commands.ListRuns(w, tasks=True), advice("Nothing delegated yet.", teammate)
        ),
        Tab(
            "Runs",
            lambda w, _: commands.ListRuns(w, limit=_MOST_RUNS),
            advice("No runs yet. Write in the chat to start one."),
        ),
        Tab(
            "Schedules",
            lambda w, _: commands.ListSchedules(w),
            advice("No schedules yet.", hint("add_schedule", "add one")),
        ),
        Tab("Files", commands.ListFiles, advice("No files here. Ask the agent to write one.")),
    ]


def condensed(items: list[Item]) -> list[Item]:
    runs = [item for item in reversed(items) if isinstance(item, Run)]
    return [*reversed(fold_skipped(runs))] if runs else items


def key_of(item: Item) -> str:
    return item.id if isinstance(item, Run) else item.path if isinstance(item, FileEntry) else item.name


def row(item: Item, width: int, clock: Clock) -> Text:
    match item:
        case AgentInfo():
            lines = _agent(item, width)
        case Run():
            name = line(item.agent if item.parent else origin(item), "bold")
            left = Text.assemble(name, (f" · {clock.when(item.created_at)}", "muted"))
            lines = [fit(left, outcome(item), width), line(item.summary or item.title, "muted")]
        case ScheduleInfo():
            lines = _schedule(item, width, clock)
        case FileEntry():
            name = line(PurePosixPath(item.path).name + "/" * item.is_folder, "primary" * item.is_folder)
            facts = "" if item.is_folder else f"{short_number(item.size)}B  {clock.when(item.modified_at)}"
            lines = [fit(name, Text(facts, "muted"), width)]
    return Text("\n").join(lines)


def _agent(agent: AgentInfo, width: int) -> list[Text]:
    note = line(agent.model or "", "muted") if agent.enabled else Text("disabled", "warning")
    rights = Text(f"shell {agent.shell} · network {agent.network}", "muted")
    return [
        fit(line(agent.name, "bold"), note, width),
        *([line(agent.description)] if agent.description else []),
        *([] if agent.sandbox else [Text("unsandboxed", "error")]),
        rights,
        *(line(f"reads {path}", "muted") for path in agent.read),
        *(line(f"writes {path}", "warning") for path in agent.write),
    ]


def _schedule(schedule: ScheduleInfo, width: int, clock: Clock) -> list[Text]:
    due = Text(f"next {clock.when(schedule.next_run_at)}" if schedule.next_run_at else "", "muted")
    name = line(schedule.name, "bold") + Text(" locked" if schedule.locked else "", "muted")
    last = Text()
    if schedule.last_outcome and schedule.last_run_at:
        last = Text.assemble(MARKS[schedule.last_outcome], (f" {clock.when(schedule.last_run_at)}", "muted"))
    return [
        fit(name, Text("paused", "warning") if is_paused(schedule) else due, width),
        fit(line(schedule.when), last, width),
        line(schedule.paused_reason, "warning") if schedule.paused_reason else line(schedule.prompt, "muted"),
    ]


def is_paused(schedule: ScheduleInfo) -> bool:
    return not schedule.enabled or schedule.paused_reason is not None
