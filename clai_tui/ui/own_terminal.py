"""The key that opens the user's own CLI or shell in a workspace."""

import os
import subprocess
from functools import partial

from textual.app import SuspendNotSupported

from clai_tui.client.terminal.loaded import SHELL
from clai_tui.client.terminal.opening import Opening, clai_command, home_variables
from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.hosts import host_of
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.terminal import run_in_front

_INTRO = "It runs with your own rights, outside the sandbox."


def open_terminal(link: Link, workspace: str) -> None:
    link.attempt(partial(_open, link, workspace))


async def _open(link: Link, workspace: str) -> None:
    if host := host_of(workspace):  # only that machine knows which it has
        choices = [
            Choice(name, name, f"on {host}") for name in (SHELL, *(c.command for c in CODING_CLIS.values()))
        ]
    else:
        programs = await in_thread(lambda: Opening(link.client, workspace).programs())
        choices = [Choice(program.name, program.title, program.path) for program in programs]
    name: str | None = choices[0].value
    if choices[1:]:
        name = await link.app.push_screen_wait(Picker(f"Terminal in {workspace}", choices, _INTRO))
    if not name:
        return
    # That command asks about the workspace's files, in the place where it then opens.
    command = clai_command("terminal", "--pause-on-error", "-w", workspace, name)
    if os.environ.get("TMUX"):
        variables = home_variables(link.client.paths) | {"PATH": os.environ.get("PATH", os.defpath)}
        variables |= {key: os.environ[key] for key in ("SSH_AUTH_SOCK",) if key in os.environ}
        await in_thread(partial(_split, command, variables))
        return
    try:
        with link.app.suspend():
            run_in_front(command)
    except SuspendNotSupported:
        raise UsageError(f"There is no terminal here. Run `clai terminal -w {workspace}`.") from None


def _split(command: list[str], variables: dict[str, str]) -> None:
    """A pane gets tmux's environment, which may name another home."""
    beside = ["-t", pane] if (pane := os.environ.get("TMUX_PANE")) else []
    env = ["env", "-u", "CLAI_HOME", *(f"{name}={value}" for name, value in variables.items())]
    try:
        split = ["tmux", "split-window", "-h", *beside, "-c", "/", *env, *command]
        done = subprocess.run(split, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ClaiError(f"Cannot run tmux: {error}") from error
    if done.returncode:
        raise ClaiError(f"tmux cannot split this window: {done.stderr}")
