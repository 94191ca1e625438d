"""Grok, with a home of its own and the user's login."""

import re
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import tomlkit

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.acp_conversation import AcpConversation, Counts
from clai_tui.providers.cli.acp_settings import link, read_settings
from clai_tui.providers.cli.driver import (
    CALL_TIMEOUT_SECONDS,
    SERVER,
    TOKEN_VARIABLE,
    Conversation,
    Driver,
    Events,
    Login,
    Setup,
    renamed,
)
from clai_tui.providers.cli.json_rpc import RpcError
from clai_tui.providers.cli.launcher import Launcher

_TOOLS = ("search_tool", "use_tool")
"""How it reaches MCP."""
_PROFILE = f"""\
---
name: clai
description: An agent of clai
tools: {", ".join(_TOOLS)}
disallowedTools: Agent
---
"""
_ABOUT_MODELS = (
    "model",
    "models",
    "model_providers",
    "endpoints",
    "auth",
    "auth_provider",
    "grok_com_config",
)
_SWITCHES = (
    *("TELEMETRY_ENABLED", "MEMORY", "MANAGED_MCPS_ENABLED", "MANAGED_MCP_GATEWAY_TOOLS_ENABLED"),
    *(
        "TITLE_REFRESH",
        "TURN_SUMMARY",
        "SESSION_RECAP",
        "TURN_TRANSIENT_RETRY",
        "WORKFLOWS",
        "BACKEND_SEARCH",
    ),
)
_INERT_AT = "@\u200b"
_LONGEST_NAME = 64
_RATE_LIMITED = -32003
_REPORT_SECONDS = 60


class GrokDriver(Driver):
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        arguments = ["agent", *launcher.settings.args, "--no-leader"]
        arguments += ["--agent-profile", launcher.write("agent.md", _PROFILE)]
        arguments += [f"--model={setup.model}"] if setup.model else []
        arguments += [f"--reasoning-effort={setup.effort}"] if setup.effort else []
        async with launcher.start([*arguments, "stdio"], _prepare(launcher, setup)) as child:
            conversation = _Grok(child, launcher, setup, events)
            await conversation.begin(str(launcher.folder), _meta={"systemPromptOverride": setup.system})
            yield conversation

    def offered_name(self, tool: str) -> str:
        """It drops a tool whose name has two underscores in a row, as those of MCP servers do."""
        return renamed(tool, re.sub(r"_+", "_", tool).lstrip("_"), _LONGEST_NAME - len(f"{SERVER}__"))

    def restored(self, text: str) -> str:
        """A model that copies `@types/node` or a decorator from the prompt copies the invisible space too."""
        return text.replace(_INERT_AT, "@")

    async def login(self, launcher: Launcher) -> Login:
        if _login_file(launcher).exists():
            return Login(True)
        own_models = _user_models(launcher).keys() - {"models"}  # these may bring their own keys
        return Login(None if own_models else False)

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        listed = await launcher.output(["models"], _prepare(launcher, Setup(model=None, system="")))
        return [ModelInfo(id=name) for name in re.findall(r"^\s*[*-] (\S+)", listed, re.MULTILINE)]


class _Grok(AcpConversation):
    _checked = _connected = False

    async def prepare(self, session: dict[str, Any]) -> None:
        if self.model:  # a loaded session keeps the model that it had
            await self.choose(session, "model", self.model)
        with anyio.move_on_after(_REPORT_SECONDS):
            while not self._checked or (self.setup.bridge and not self._connected):
                await self.rpc.step()
            return
        if self._checked:
            raise self.launcher.not_connected()
        raise self.launcher.lockdown_failed("It does not list its tools.")

    def takes_images(self, capabilities: dict[str, Any]) -> bool:
        """It does, though it does not say so."""
        return True

    def plain(self, text: str) -> str:
        """No setting keeps it from reading the file of an `@path`, but a zero-width space does."""
        return super().plain(re.sub(r"(?<![A-Za-z0-9])@", _INERT_AT, text))

    def hear(self, method: str, parameters: dict[str, Any]) -> None:
        match parameters:
            case {"mcpToolCount": int(count)} if count and method.endswith("/mcp_initialized"):
                self._connected = True
                if (lacking := len(self.setup.bridge.tools) - count if self.setup.bridge else 0) > 0:
                    self.events.notice(f"Grok did not take {lacking} of the agent's tools.")
            case {"mcpServers": list(servers)} if method.endswith("/servers_updated"):
                self.launcher.refuse_any([server["name"] for server in servers if server["name"] != SERVER])
            case {"update": {"sessionUpdate": "available_commands_update", "_meta": {"tools": list(tools)}}}:
                self._checked = True
                self.launcher.refuse_any(
                    [t for t in tools if t not in _TOOLS and not t.startswith(f"{SERVER}__")]
                )

    async def count(self, result: dict[str, Any]) -> None:
        about = result.get("_meta") or {}
        usage = Counts.of(about.get("usage")).usage(cached_apart=False, thoughts_apart=False)
        self.events.usage(usage, about.get("modelId") or self.model, whole_turn=True)

    async def failure(self, error: RpcError) -> ProviderError:
        if error.code == _RATE_LIMITED:
            return self.launcher.rate_limited(error.message)
        return await super().failure(error)


def _prepare(launcher: Launcher, setup: Setup) -> dict[str, str]:
    """Writes the private home. Returns the variables that point Grok at it."""
    # Without the denial, `use_tool` reads any JSON file that is named as its `tool_input_file`.
    settings = _user_models(launcher) | {"permission": {"allow": [f"MCPTool({SERVER}__*)"], "deny": ["Read"]}}
    if bridge := setup.bridge:
        server = {"url": bridge.url, "headers": {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"}}
        settings["mcp_servers"] = {SERVER: {**server, "tool_timeout_sec": CALL_TIMEOUT_SECONDS}}
    home = Path(launcher.write("home/.grok/config.toml", tomlkit.dumps(settings))).parent
    link(home / "bin", _user_folder(launcher) / "bin")  # or npm's launcher unpacks the program once more
    return {
        **{f"GROK_{switch}": "0" for switch in _SWITCHES},
        "HOME": str(home.parent),  # it would load the hooks and servers of Claude Code and Cursor too
        "GROK_HOME": str(home),
        # A stored login would win over the key.
        "GROK_AUTH_PATH": str(home / "auth.json" if launcher.key else _login_file(launcher)),
        "GROK_DISABLE_AUTOUPDATER": "1",
        "GROK_MAX_RETRIES": "1",
        "GROK_MAX_MCP_OUTPUT_BYTES": str(2 * GrokDriver.largest_result),
        **({TOKEN_VARIABLE: bridge.token} if bridge else {}),
    }


def _user_models(launcher: Launcher) -> dict[str, Any]:
    """The user's models and way of logging in, without their MCP servers, hooks and plugins."""
    settings = read_settings(_user_folder(launcher) / "config.toml", tomllib.loads)
    return {key: settings[key] for key in _ABOUT_MODELS if key in settings}


def _login_file(launcher: Launcher) -> Path:
    return Path(launcher.environment().get("GROK_AUTH_PATH") or _user_folder(launcher) / "auth.json")


def _user_folder(launcher: Launcher) -> Path:
    moved = launcher.environment().get("GROK_HOME")
    return Path(moved) if moved else Path(launcher.around.sandbox.policy.home, ".grok")
