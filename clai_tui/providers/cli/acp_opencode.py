"""OpenCode, with a settings folder of its own and the user's login."""

import json
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.providers.cli.acp_conversation import AcpConversation, Counts
from clai_tui.providers.cli.acp_settings import parse_jsonc, read_settings
from clai_tui.providers.cli.driver import (
    CALL_TIMEOUT_SECONDS,
    SERVER,
    TOKEN_VARIABLE,
    Conversation,
    Driver,
    Events,
    Login,
    Setup,
)
from clai_tui.providers.cli.launcher import Launcher

_AGENT = "clai"
_SWITCHES = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD")
_USER_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_ABOUT_MODELS = ("model", "small_model", "enabled_providers", "disabled_providers")
_PERMISSION = {"*": "deny", f"{SERVER}_*": "allow"}
_XDG = {"CONFIG": ".config", "DATA": ".local/share", "CACHE": ".cache"}
_PLUGIN_PACKAGE = {"dependencies": {"@opencode-ai/plugin": "*"}}


class OpenCodeDriver(Driver):
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        environment = await anyio.to_thread.run_sync(_prepare, launcher, setup)
        arguments = ["acp", *launcher.settings.args, "--pure", "--hostname", "127.0.0.1"]
        async with launcher.start(arguments, environment) as child:
            conversation = _OpenCode(child, launcher, setup, events)
            await conversation.begin(str(launcher.folder))
            yield conversation

    async def login(self, launcher: Launcher) -> Login:
        """Without one, it may still have a local or a free model."""
        if launcher.key:
            return Login(True, "API key")
        accounts = read_settings(_user_folder(launcher, "DATA") / "opencode/auth.json", json.loads)
        return Login(True, ", ".join(accounts)) if accounts else Login(None, "it has no stored login")

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        environment = await anyio.to_thread.run_sync(_prepare, launcher, Setup(model=None, system=""))
        listed = await launcher.output(["models", "--pure"], environment)
        return [ModelInfo(id=name) for name in re.findall(r"^[\w.-]+/\S+$", listed, re.MULTILINE)]


class _OpenCode(AcpConversation):
    async def prepare(self, session: dict[str, Any]) -> None:
        chosen = {option.get("category"): option.get("currentValue") for option in session["configOptions"]}
        if chosen.get("mode") != _AGENT:
            raise self.launcher.lockdown_failed(f"It runs its agent {chosen.get('mode')}, not clai's.")
        if self.model:  # a loaded session keeps the model that it had
            await self.choose(session, "model", self.model)
        self.model = str(self.model or chosen.get("model")).partition("/")[2]

    def count(self, result: dict[str, Any]) -> None:
        """It tells of the last request only, so the estimates of the steps before it stand."""
        usage = Counts.of(result.get("usage")).usage(cached_apart=True, thoughts_apart=True)
        self.events.usage(usage, self.model)


def _prepare(launcher: Launcher, setup: Setup) -> dict[str, str]:
    """Writes the private folder. Returns the variables that point OpenCode at it."""
    launcher.write("system.md", setup.system or "Answer the user.")
    for folder in (".", "opencode"):  # or it downloads this package into each settings folder
        launcher.write(f"{folder}/node_modules/.keep", "")
        launcher.write(f"{folder}/package.json", json.dumps(_PLUGIN_PACKAGE))
        launcher.write(f"{folder}/package-lock.json", json.dumps({"packages": {"": _PLUGIN_PACKAGE}}))
    private = str(launcher.folder)
    return {
        **{f"OPENCODE_DISABLE_{switch}": "1" for switch in _SWITCHES},
        "HOME": private,
        "XDG_CONFIG_HOME": private,
        "XDG_STATE_HOME": f"{private}/state",
        "XDG_DATA_HOME": str(_user_folder(launcher, "DATA")),
        "XDG_CACHE_HOME": str(_user_folder(launcher, "CACHE")),
        # Only when it starts in its settings folder does it not look for plugins in the folders above.
        "OPENCODE_CONFIG_DIR": private,
        "OPENCODE_CONFIG": launcher.write("models.json", _user_models(launcher)),
        "OPENCODE_CONFIG_CONTENT": json.dumps(_lockdown(setup)),
        "OPENCODE_DB": f"{private}/conversations.db",
        "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(32),  # for the port that `acp` opens
        **({TOKEN_VARIABLE: setup.bridge.token} if setup.bridge else {}),
    }


def _lockdown(setup: Setup) -> dict[str, Any]:
    # By file, because {file:...} and {env:...} in a setting's own text are expanded.
    agent = {"mode": "primary", "prompt": "{file:./system.md}", "permission": _PERMISSION}
    settings: dict[str, Any] = {
        "share": "disabled",
        **dict.fromkeys(("snapshot", "lsp", "formatter"), False),
        "permission": _PERMISSION,
        "default_agent": _AGENT,
        "agent": {"title": {"disable": True}, _AGENT: agent | ({"variant": setup.effort} if setup.effort else {})},
    }
    if bridge := setup.bridge:
        headers = {"Authorization": f"Bearer {{env:{TOKEN_VARIABLE}}}"}
        server = {"type": "remote", "url": bridge.url, "oauth": False, "headers": headers}
        settings["mcp"] = {SERVER: {**server, "timeout": CALL_TIMEOUT_SECONDS * 1000}}
    return settings


def _user_models(launcher: Launcher) -> str:
    """The user's providers and choice of model, without their MCP servers, plugins, tools and agents."""
    folder, home = _user_folder(launcher, "CONFIG") / "opencode", launcher.around.sandbox.policy.home
    named = launcher.environment().get("OPENCODE_CONFIG")
    kept: dict[str, Any] = {"provider": {}}
    for file in (*(folder / name for name in _USER_FILES), *([Path(named).expanduser()] if named else [])):
        settings = read_settings(file, parse_jsonc)
        kept |= {key: settings[key] for key in _ABOUT_MODELS if key in settings}
        kept["provider"] |= settings.get("provider") or {}
    text = json.dumps(kept).replace("{file:~/", f"{{file:{home}/")
    return re.sub(r"\{file:(?!/)", lambda _: f"{{file:{folder}/", text)


def _user_folder(launcher: Launcher, kind: str) -> Path:
    moved = launcher.environment().get(f"XDG_{kind}_HOME")
    return Path(moved) if moved else Path(launcher.around.sandbox.policy.home, _XDG[kind])
