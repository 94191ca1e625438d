"""Starts a program whose own tools stay on, with its agent's grants and its provider's."""

import os
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from msgspec.structs import replace

from clai_tui.config.models.agent import AgentSettings
from clai_tui.providers.cli.child import Child
from clai_tui.providers.cli.driver import Driver
from clai_tui.providers.cli.launcher import Launcher
from clai_tui.sandbox.pathwalk import is_within


class WrappedDriver(Driver):
    async def version(self, launcher: Launcher) -> str:
        """Nobody knows what it does with `--version`."""
        return ""


def start_wrapped(
    launcher: Launcher, arguments: Sequence[str], local_port: int | None = None
) -> AbstractAsyncContextManager[Child]:
    """In the agent's workspace. `local_port` is open to it whatever its network."""
    if not launcher.settings.sandbox:
        launcher.notice(f"{launcher.title} runs UNSANDBOXED, with all of your rights (`sandbox = false`).")
    return launcher.start(
        arguments, _variables(launcher), _rights(launcher), works_for=launcher.agent, local_port=local_port
    )


def _rights(launcher: Launcher) -> AgentSettings:
    provider, agent = launcher.settings, launcher.agent
    own = agent.settings if agent else AgentSettings()
    read, write = list(provider.read), list(provider.write)
    if agent:
        write.append(str(agent.folder))
    if agent and own.shell != "off":  # which confines an agent to its workspace
        absolute = launcher.around.sandbox.policy.absolute
        read += (absolute(path, str(agent.folder)) for path in own.read)
        write += (absolute(path, str(agent.folder)) for path in own.write)
    return replace(
        own,
        shell="full",
        sandbox=provider.sandbox,
        read=tuple(read),
        write=tuple(write),
        network=(provider.network or own.network) if provider.sandbox else "host",
        allow_hosts=(*own.allow_hosts, *provider.allow_hosts),
    )


def _variables(launcher: Launcher) -> dict[str, str]:
    provider, policy = launcher.settings, launcher.around.sandbox.policy
    own = launcher.agent.settings if launcher.agent else AgentSettings()
    given = {name: os.environ.get(name) for name in own.env}
    given |= {name: launcher.around.lookup(name) for name in own.secrets}
    if any(is_within(policy.absolute(path, "/"), policy.home) for path in (*provider.read, *provider.write)):
        given["HOME"] = policy.home  # where it looks for its login; the sandbox shows only the grants there
    taken = (*provider.env, provider.api_key_env)
    return {name: value for name, value in given.items() if value is not None and name not in taken}
