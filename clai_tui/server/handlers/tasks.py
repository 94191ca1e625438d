"""Helpers' tasks, and queued messages."""

from clai_tui.protocol import tasks
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.runs import Run
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context


def list_tasks(context: Context, command: tasks.ListTasks) -> list[tasks.Task]:
    if command.workspace:
        context.check_workspace(command.workspace)
    return context.runtime.tasks.listed(command.workspace, command.unreviewed, command.limit)


def message_task(context: Context, command: tasks.MessageTask) -> Run:
    return context.runtime.tasks.message(command.task, _said(command.text))


def reopen_task(context: Context, command: tasks.ReopenTask) -> Run:
    runtime = context.runtime
    working_home(runtime.config, runtime.tasks.latest(command.task).workspace)
    return runtime.tasks.reopen(command.task, _said(command.text))


async def stop_task(context: Context, command: tasks.StopTask) -> Run:
    return await context.runtime.tasks.stop(command.task)


def review_tasks(context: Context, command: tasks.ReviewTasks) -> list[str]:
    if command.workspace:
        context.check_workspace(command.workspace)
    elif not command.tasks:
        raise UsageError("Name the tasks, or a workspace.")
    return context.runtime.tasks.mark_reviewed(command.tasks, command.workspace)


def list_queued(context: Context, command: tasks.ListQueued) -> list[tasks.QueuedMessage]:
    if command.workspace:
        context.check_workspace(command.workspace)
    return context.runtime.tasks.queue.listed(command.workspace)


def edit_queued(context: Context, command: tasks.EditQueued) -> Run:
    return context.runtime.tasks.queue.edit(command.run, _said(command.text))


async def withdraw_queued(context: Context, command: tasks.WithdrawQueued) -> Run:
    return await context.runtime.tasks.queue.withdraw(command.run)


def _said(text: str) -> str:
    if not text.strip():
        raise UsageError("The message is empty.")
    return text
