"""The runtime itself."""

import os
from pathlib import Path

import anyio

from clai_tui.protocol import commands
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import Finding, Greeting, Status
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.doctor import diagnose
from clai_tui.server.context import Context
from clai_tui.store.database import back_up


def hello(context: Context, command: commands.Hello) -> Greeting:
    return Greeting(VERSION, os.getpid())


def status(context: Context, command: commands.GetStatus) -> Status:
    context.runtime.config.refresh()
    context.runtime.inbox.pending()
    return context.runtime.fleet.status()


def stop(context: Context, command: commands.Stop) -> None:
    context.lifecycle.stop(now=command.now)


def restart_when_idle(context: Context, command: commands.RestartWhenIdle) -> bool:
    if not os.access(command.python, os.X_OK):
        raise UsageError(f"{command.python} is not a program.")
    return context.lifecycle.restart_when_idle(command.python)


async def doctor(context: Context, command: commands.Diagnose) -> list[Finding]:
    return await diagnose(context.runtime)


async def backup(context: Context, command: commands.Backup) -> str:
    paths = context.runtime.paths
    if command.path is None:
        (paths.state / "backups").mkdir(exist_ok=True)
        target = paths.state / "backups" / f"clai-{context.runtime.journal.clock.now():%Y%m%d-%H%M%S-%f}.db"
    elif not (target := Path(command.path)).is_absolute():
        raise UsageError(f'"{command.path}" is not an absolute path.')
    await anyio.to_thread.run_sync(back_up, paths.database, target)
    return str(target)


async def send_test_alert(context: Context, command: commands.SendTestAlert) -> list[Finding]:
    return await context.runtime.notifier.send_test()
