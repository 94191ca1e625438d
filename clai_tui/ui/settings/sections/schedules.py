"""A workspace's schedules, and their webhooks."""

from functools import partial

from rich.text import Text

from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.webhooks import CloseWebhook, OpenWebhook
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.settings.dialogs import report
from clai_tui.ui.settings.editor import Table, part, read, write
from clai_tui.ui.settings.schedule import edit_schedule, remove_schedule
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending
from clai_tui.ui.settings.workspace_sheets import SCHEDULE
from clai_tui.ui.wording import is_paused


async def _webhook(link: Link, workspace: str, name: str, rotate: bool = False) -> None:
    await write(link, SettingsFile("workspace", workspace), Change(("schedules", name, "webhook"), True))
    hook = await link.call(OpenWebhook(workspace, name, rotate))
    lines = [passage(hook.url or hook.path, "bold")]
    if not hook.url:
        lines.append(marked("warning", "Nothing listens yet. Set a port under API and tokens."))
    if hook.secret:
        lines += [passage("\nIts secret, shown only this once:", "muted"), passage(hook.secret, "bold")]
    lines.append(passage(f"\nLatest deliveries: {'' if hook.deliveries else 'none yet'}", "muted"))
    for delivery in hook.deliveries:
        at = link.clock.when(delivery.at)
        lines.append(passage(f"{at}  {delivery.event or delivery.id}  {delivery.run or 'waits'}"))
    copied = "\n".join(filter(None, (hook.url or hook.path, hook.secret)))
    await report(link, f"Webhook of {name}", Text("\n").join(lines), copied)


async def _rows(link: Link, workspace: str) -> list[Row]:
    tables = part(await read(link, SettingsFile("workspace", workspace)), ("schedules",), dict[str, Table])
    rows = []
    for schedule in await link.call(commands.ListSchedules(workspace)):
        name, on = schedule.name, not is_paused(schedule)
        verbs = [
            Verb("Edit", partial(edit_schedule, link, workspace, name), "edit"),
            Verb("Run it now", sending(link, commands.FireSchedule(workspace, name), f"Started {name}.")),
            Verb(
                "Pause" if on else "Resume", partial(link.call, commands.PauseSchedules(on, workspace, name))
            ),
            Verb("Webhook: open or show it", partial(_webhook, link, workspace, name)),
        ]
        if tables.get(name, {}).get("webhook"):
            close = sending(link, CloseWebhook(workspace, name), f"Closed the webhook of {name}.")
            rotate = partial(_webhook, link, workspace, name, True)
            for label, work in (("Replace the secret of", rotate), ("Close", close)):
                sure = removing(link, "its webhook", "Those who send to it are refused.", work, label)
                verbs.append(Verb(f"{label} its webhook", sure.work))
        verbs.append(Verb("Remove", partial(remove_schedule, link, workspace, name), "remove"))
        level, word = ("error", "broken") if schedule.problem else ("ok", "on") if on else ("", "paused")
        detail = "\n".join(filter(None, (schedule.problem, schedule.paused_reason, schedule.prompt)))
        rows.append(Row(name, name, marked(level, word, schedule.when), detail, verbs))
    return [*rows, adding("Add a schedule", partial(edit_schedule, link, workspace, None))]


SECTION = Section("When it works by itself.", _rows, (SCHEDULE,))
