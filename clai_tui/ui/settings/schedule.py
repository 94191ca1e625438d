"""Adding, removing and pausing schedules."""

from datetime import datetime

from clai_tui.config.timing import parse_when
from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.errors import UsageError
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.settings.picker import Choice, Picker


async def add_schedule(link: Link, workspace: str) -> None:
    file = SettingsFile("workspace", workspace)

    async def preview(when: str) -> str:
        shown = await link.call(commands.PreviewSchedule(when, workspace=workspace, count=3))
        if not shown.times:
            raise UsageError("That time has passed.")
        moments = [datetime.fromisoformat(time) for time in shown.times]
        times = ", ".join(f"{moment:%a %d %b %H:%M}" for moment in moments)
        elsewhere = moments[0].utcoffset() != moments[0].astimezone(link.clock.zone).utcoffset()
        zone = f" ({moments[0].tzname()})" if elsewhere else ""
        return f"{shown.words}{zone}\nNext: {times}"

    async def save(values: Values) -> None:
        name = values["name"]
        if name in (await link.call(commands.GetSettings(file))).get("schedules", {}):
            raise UsageError(f'There is a schedule "{name}" already.')
        await preview(values["when"])
        table = await in_thread(lambda: parse_when(values["when"]))
        table |= {key: values[key] for key in ("prompt", "check") if values[key]}
        await link.call(EditSettings(file, [Change(("schedules", name), table)]))
        link.tell(f"Scheduled {name}.")

    fields = [
        Field("name", "Name", example="errors"),
        Field("when", "When", example="15m, weekdays, 0 9 * * 1-5 or 2030-01-31T09:00", preview=preview),
        Field("prompt", "Prompt", example="Look into new 5xx errors."),
        Field("check", "Wake the model only when this command's output changes (optional)", required=False),
    ]
    await link.app.push_screen_wait(Form(f"Add a schedule to {workspace}", fields, save))


async def remove_schedule(link: Link, workspace: str, name: str) -> None:
    choices = [Choice("keep", "Keep it"), Choice("remove", "Remove it", "its past runs stay")]
    if await link.app.push_screen_wait(Picker(f"Remove the schedule {name}?", choices)) == "remove":
        change = Change(("schedules", name), action="unset")
        await link.call(EditSettings(SettingsFile("workspace", workspace), [change]))


async def pause_all(link: Link) -> None:
    settings = await link.call(commands.GetSettings(SettingsFile("config")))
    pause = not settings.get("schedules_paused")
    words = f"{'Pause' if pause else 'Resume'} every workspace's schedules"
    choices = [Choice("yes", words), Choice("no", "Leave them")]
    if await link.app.push_screen_wait(Picker("All schedules", choices)) == "yes":
        await link.call(commands.PauseSchedules(pause))
        link.tell(f"All schedules are {'paused' if pause else 'resumed'}.")
