"""Running and pausing a workspace's schedules, and clearing its flags."""

from clai_tui.protocol import commands
from clai_tui.protocol.fleet import Card, ScheduleInfo
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.tasks import ReviewTasks
from clai_tui.ui.actions import key_for
from clai_tui.ui.link import Link
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.wording import is_paused

_PAUSE_ALL, _RESUME_ALL = "/pause", "/resume"


async def clear_flags(link: Link, card: Card) -> None:
    await link.call(commands.MarkSeen(card.name))
    if card.unreviewed_tasks:
        reviewed = await link.call(ReviewTasks(workspace=card.name))
        link.tell(f"Marked {count(len(reviewed), 'task')} of {card.name} as reviewed.")
    if card.waiting:
        link.tell(f"{card.name} still waits for you: {key_for('Main screen', 'inbox')} opens the inbox.")
    elif card.state == "broken":
        link.tell(f"{card.name} is still stopped: {key_for('Fleet', 'problems')} says why.")


async def run_now(link: Link, workspace: str) -> None:
    choices = [Choice(each.name, each.name, each.when) for each in await _schedules(link, workspace)]
    if name := await _one_of(link, f"Run now in {workspace}", choices):
        run = await link.call(commands.FireSchedule(workspace, name))
        if run.status == "skipped":
            link.tell(f"{name} was skipped: {run.summary}")
        else:
            link.tell(f"Started {name} in {workspace}.")


async def pause(link: Link, workspace: str) -> None:
    """Of several it asks which, so that resuming never wakes one that was paused for its own reasons."""
    if link.fleet.all_paused(workspace):
        link.tell(f"Every schedule is paused. {key_for('Main screen', 'pause_all')} resumes them.")
        return
    schedules = await _schedules(link, workspace)
    going = {each.name: not is_paused(each) for each in schedules}
    choices = [
        Choice(s.name, f"{'Pause' if going[s.name] else 'Resume'} {s.name}", s.when) for s in schedules
    ]
    if len(schedules) > 1:
        choices[:0] = [Choice(_RESUME_ALL, "Resume all of them")] * (not all(going.values()))
        choices[:0] = [Choice(_PAUSE_ALL, "Pause all of them")] * any(going.values())
    if chosen := await _one_of(link, f"Schedules of {workspace}", choices):
        paused, name = going.get(chosen, chosen == _PAUSE_ALL), chosen if chosen in going else None
        await link.call(commands.PauseSchedules(paused, workspace, name))
        link.tell(f"{'Paused' if paused else 'Resumed'} {name or 'every schedule'} in {workspace}.")


async def _schedules(link: Link, workspace: str) -> list[ScheduleInfo]:
    schedules = await link.call(commands.ListSchedules(workspace))
    if not schedules:
        link.tell(f"{workspace} has no schedule. {key_for('Main screen', 'add_schedule')} adds one.")
    return schedules


async def _one_of(link: Link, title: str, choices: list[Choice]) -> str | None:
    if len(choices) > 1:
        return await link.app.push_screen_wait(Picker(title, choices))
    return choices[0].value if choices else None
