"""Gemini CLI, held by a policy and by project settings that override the user's."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import tomlkit

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.providers.cli.acp_conversation import AcpConversation, Counts
from clai_tui.providers.cli.acp_settings import link, parse_jsonc, read_settings
from clai_tui.providers.cli.driver import (
    CALL_TIMEOUT_SECONDS,
    SERVER,
    TOKEN_VARIABLE,
    Conversation,
    Driver,
    Events,
    Login,
    Setup,
    as_plain_text,
    renamed,
)
from clai_tui.providers.cli.launcher import Launcher

_PREFIX = f"mcp_{SERVER}_"
_OURS = "tool_"
_LONGEST_NAME = 63
_ASKS_FOR_LOGIN = "to authorize the application"
_OFF = {"enabled": False}
_SETTINGS = {
    **dict.fromkeys(("hooksConfig", "skills", "telemetry", "ide"), _OFF),
    "experimental": {"enableAgents": False, "autoMemory": False},
    "privacy": {"usageStatisticsEnabled": False},
    # Retries are clai's, where they are seen.
    "general": {"enableAutoUpdate": False, "maxAttempts": 1, "defaultApprovalMode": "default"},
    "tools": {"discoveryCommand": "", "callCommand": "", "sandbox": False, "truncateToolOutputThreshold": 0},
    "mcp": {"serverCommand": ""},
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
}


class GeminiDriver(Driver):
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        # As a user's policy too: an administrator's policy on the machine replaces --admin-policy.
        policy = launcher.write("policy.toml", _policy(setup))
        arguments = [*launcher.settings.args, "--acp", "-e", "none", "--allowed-mcp-server-names", SERVER]
        arguments += ["--admin-policy", policy, "--policy", policy]
        arguments += [f"--model={setup.model}"] if setup.model else []
        launcher.write(".gemini/settings.json", json.dumps(_settings(launcher, setup)))
        _pin_variables(launcher)
        environment = {
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SYSTEM_MD": launcher.write("system.md", setup.system or "Answer the user."),
            "NO_BROWSER": "true",
            **({TOKEN_VARIABLE: setup.bridge.token} if setup.bridge else {}),
        }
        async with launcher.start(arguments, environment) as child:
            conversation = _Gemini(child, launcher, setup, events)
            with anyio.CancelScope() as starting:  # or it would wait for a code to be typed
                child.stderr.listeners.append(
                    lambda said: starting.cancel() if _ASKS_FOR_LOGIN in said else None
                )
                await conversation.begin(str(launcher.folder))
            if starting.cancelled_caught:
                raise launcher.not_logged_in()
            yield conversation

    def offered_name(self, tool: str) -> str:
        """It drops a tool that has the name of one of its own that is off, such as `read_file`."""
        return _OURS + renamed(tool, tool, _LONGEST_NAME - len(_PREFIX + _OURS))

    async def login(self, launcher: Launcher) -> Login:
        folder = _user_folder(launcher)
        match await anyio.to_thread.run_sync(read_settings, folder / "settings.json", parse_jsonc):
            case {"security": {"auth": {"selectedType": str(method)}}}:
                stored = method == "oauth-personal" and (folder / "oauth_creds.json").exists()
                return Login(stored or None, method)  # any other may be in a keychain
        return Login(None if (folder / ".env").exists() else False)

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        return [ModelInfo(id=alias) for alias in ("auto", "pro", "flash", "flash-lite")]


class _Gemini(AcpConversation):
    async def prepare(self, session: dict[str, Any]) -> None:
        if (mode := (session.get("modes") or {}).get("currentModeId")) != "default":
            raise self.launcher.lockdown_failed(f"Its approval mode is {mode}.")

    def plain(self, text: str) -> str:
        return as_plain_text(text, "/!$")

    def hear(self, method: str, parameters: dict[str, Any]) -> None:
        """It does not report the call of a tool that it lacks, but it does each request."""
        if parameters.get("update", {}).get("sessionUpdate") == "usage_update":
            self.events.stepped()

    def thought(self, text: str) -> str:
        return text.removeprefix("****\n")  # an empty heading

    async def count(self, result: dict[str, Any]) -> None:
        match result:
            case {"_meta": {"quota": {"model_usage": [*_, {"model": str(model)}]}}}:
                self.model = model
        usage = Counts.of(result.get("usage")).usage(cached_apart=False, thoughts_apart=True)
        self.events.usage(usage, self.model, whole_turn=True)


def _settings(launcher: Launcher, setup: Setup) -> dict[str, Any]:
    settings: dict[str, Any] = dict(_SETTINGS)
    if launcher.key:
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    if not (bridge := setup.bridge):
        return settings | {"mcpServers": {SERVER: {}}}  # hides a server of the user's with this name
    server = {"httpUrl": bridge.url, "headers": {"Authorization": f"Bearer ${TOKEN_VARIABLE}"}, "trust": True}
    return settings | {"mcpServers": {SERVER: {**server, "timeout": CALL_TIMEOUT_SECONDS * 1000}}}


def _policy(setup: Setup) -> str:
    """Exact names: with a wildcard, it offers our tools and then denies their calls."""
    rules: list[dict[str, object]] = [{"toolName": "*", "decision": "deny", "priority": 900}]
    if setup.bridge:
        names = [_PREFIX + tool for tool in setup.bridge.tools]
        rules.append({"toolName": names, "decision": "allow", "priority": 950})
    return tomlkit.dumps({"rule": rules})


def _pin_variables(launcher: Launcher) -> None:
    """It loads the nearest .env above its folder. Only the one that belongs to its login may count."""
    own, pinned = _user_folder(launcher) / ".env", launcher.folder / ".gemini/.env"
    launcher.write(".env", "")
    link(pinned, own)


def _user_folder(launcher: Launcher) -> Path:
    home = launcher.environment().get("GEMINI_CLI_HOME") or launcher.around.sandbox.policy.home
    return Path(home, ".gemini")
