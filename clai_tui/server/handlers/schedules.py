"""Schedules."""

from msgspec.structs import replace

from clai_tui.protocol import commands
from clai_tui.protocol.fleet import ScheduleInfo, SchedulePreview
from clai_tui.protocol.runs import Run
from clai_tui.protocol.webhooks import CloseWebhook, OpenWebhook, Webhook
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context


def list_schedules(context: Context, command: commands.ListSchedules) -> list[ScheduleInfo]:
    context.check_workspace(command.workspace)
    return context.runtime.scheduler.infos(command.workspace)


def preview(context: Context, command: commands.PreviewSchedule) -> SchedulePreview:
    return context.runtime.scheduler.preview(command)


def fire(context: Context, command: commands.FireSchedule) -> Run:
    working_home(context.runtime.config, command.workspace)
    return context.runtime.scheduler.fire(command.workspace, command.name)


def pause(context: Context, command: commands.PauseSchedules) -> list[ScheduleInfo]:
    context.check_workspace(command.workspace)
    return context.runtime.scheduler.pause(command)


async def open_webhook(context: Context, command: OpenWebhook) -> Webhook:
    runtime, hook = context.runtime, (command.workspace, command.name)
    runtime.scheduler.enable_webhook(*hook)
    webhook = await runtime.scheduler.webhooks.open(hook, runtime.secrets, rotate=command.rotate)
    runtime.known_secrets.changed()
    await context.listener.settled()
    base = context.listener.url
    return replace(webhook, url=base and base + webhook.path)


async def close_webhook(context: Context, command: CloseWebhook) -> None:
    context.check_workspace(command.workspace)
    runtime = context.runtime
    await runtime.scheduler.webhooks.close((command.workspace, command.name), runtime.secrets)
