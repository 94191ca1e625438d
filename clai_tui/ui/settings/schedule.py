"""Adding, editing, removing and pausing schedules."""

from datetime import datetime

from clai_tui.config.models.schedule import TIMING_KEYS
from clai_tui.config.timing import parse_when
from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.hosts import ListHosts
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.settings.dialogs import report
from clai_tui.ui.settings.editor import Editor, write
from clai_tui.ui.settings.form import Field, FieldError, Values
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.workspace_sheets import SCHEDULE


class _ScheduleEditor(Editor):
    """One field, When, stands for `every`, `cron` and `at`."""

    @property
    def _when(self) -> str:
        return next((str(self.table[key]) for key in TIMING_KEYS if key in self.table), "")

    def fields(self) -> list[Field]:
        fields = super().fields()
        about = "An interval, a preset, a cron expression or one time. Empty: only its other triggers."
        example = "15m, weekdays, 0 9 * * 1-5 or 2030-01-31T09:00"
        when = Field("when", "When", self._when, example, False, preview=self._preview, help=about)
        fields.insert(int(self.is_new), when)
        return fields

    def field_for(self, key: str) -> str:
        return "when" if key in TIMING_KEYS else super().field_for(key)

    async def changes(self, values: Values) -> list[Change]:
        changes = await super().changes(values)
        if (when := values["when"]) == self._when:
            return changes
        try:
            timing = parse_when(when) if when and await self._preview(when) else {}
        except UsageError as error:
            raise FieldError("when", str(error)) from None
        return changes + [Change((key,), timing.get(key)) for key in TIMING_KEYS]

    async def _preview(self, when: str) -> str:
        shown = await self.link.call(commands.PreviewSchedule(when, workspace=self.file.name, count=3))
        if not shown.times:
            raise UsageError("That time has passed.")
        moments = [datetime.fromisoformat(time) for time in shown.times]
        times = ", ".join(f"{moment:%a %d %b %H:%M}" for moment in moments)
        elsewhere = moments[0].utcoffset() != moments[0].astimezone(self.link.clock.zone).utcoffset()
        zone = f" ({moments[0].tzname()})" if elsewhere else ""
        return f"{shown.words}{zone}\nNext: {times}"


async def edit_schedule(link: Link, workspace: str, name: str | None) -> bool:
    """Without a name, add one."""
    file = SettingsFile("workspace", workspace)
    if name:
        return await _ScheduleEditor(link, SCHEDULE, file, ("schedules", name)).open(f"{workspace}/{name}")
    editor = _ScheduleEditor(link, SCHEDULE, file, ("schedules",), {})
    if saved := await editor.open(f"Add a schedule to {workspace}"):
        link.tell(f"Scheduled {editor.name}.")
    return saved


async def remove_schedule(link: Link, workspace: str, name: str) -> None:
    if await confirm(link, f"Remove the schedule {name}?", "Its past runs stay."):
        await write(link, SettingsFile("workspace", workspace), Change(("schedules", name)))


async def pause_all(link: Link) -> None:
    """Each machine has a switch of its own."""
    link.hold_keys()
    pause = not (await link.call(commands.GetSettings(SettingsFile("config")))).get("schedules_paused")
    others = [host.name for host in await link.call(ListHosts())]
    verb, done = ("Pause", "paused") if pause else ("Resume", "resumed")
    choices = [
        Choice("all", f"{verb} every workspace's schedules{', on every machine' * bool(others)}"),
        *[Choice("here", f"{verb} only this machine's")] * bool(others),
        Choice("", "Leave them"),
    ]
    if not (chosen := await link.app.push_screen_wait(Picker("All schedules", choices))):
        return
    await link.call(commands.PauseSchedules(pause))
    if chosen == "here":
        link.tell(f"This machine's schedules are {done}.")
        return
    replies = await link.ask_hosts(others, commands.PauseSchedules(pause))
    if missed := [f"{host}: {reply}" for host, reply in replies.items() if isinstance(reply, ClaiError)]:
        words = "\n\n".join([f"Schedules are {done} on every machine but these:", *missed])
        await report(link, f"Not all are {done}", passage(words))
    else:
        link.tell(f"All schedules are {done}.")
