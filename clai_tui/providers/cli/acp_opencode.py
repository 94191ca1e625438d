"""OpenCode, with a settings folder of its own and the user's login."""

import json
import operator
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
from msgspec.structs import astuple, replace

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.protocol.runs import Usage
from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.acp_conversation import AcpConversation, Counts
from clai_tui.providers.cli.acp_opencode_api import OpenCodeApi
from clai_tui.providers.cli.acp_settings import link, parse_jsonc, read_settings
from clai_tui.providers.cli.child import Child
from clai_tui.providers.cli.command_failures import named_failure
from clai_tui.providers.cli.driver import (
    CALL_TIMEOUT_SECONDS,
    SERVER,
    TOKEN_VARIABLE,
    Conversation,
    Driver,
    Events,
    Login,
    Prompt,
    Setup,
    TurnEnd,
    renamed,
)
from clai_tui.providers.cli.json_rpc import RpcError
from clai_tui.providers.cli.launcher import Launcher

_AGENT = "clai"
_MAKERS = "opencode"
_SWITCHES = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD")
_USER_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_ABOUT_MODELS = ("model", "small_model", "enabled_providers", "disabled_providers")
_PERMISSION = {"*": "deny", f"{SERVER}_*": "allow"}
_XDG = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
_LONGEST_NAME = 64
_LOOK_SECONDS = 5
_LONGEST_WAIT = 10
_PLUGIN_PACKAGE = {"dependencies": {"@opencode-ai/plugin": "*"}}


class OpenCodeDriver(Driver):
    usage_as_it_goes = False

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        environment = await anyio.to_thread.run_sync(_prepare, launcher, setup)
        api = OpenCodeApi()
        environment["OPENCODE_SERVER_PASSWORD"] = api.password
        arguments = ["acp", *launcher.settings.args, "--pure", "--hostname=127.0.0.1", f"--port={api.port}"]
        async with launcher.start(arguments, environment) as child:
            conversation = _OpenCode(child, launcher, setup, events, api)
            await conversation.begin(str(launcher.folder))
            yield conversation

    def offered_name(self, tool: str) -> str:
        return renamed(tool, tool, _LONGEST_NAME - len(f"{SERVER}_"))

    async def login(self, launcher: Launcher) -> Login:
        """Without one, it may still have a local or a free model."""
        accounts = _accounts(launcher)
        return Login(True, ", ".join(accounts)) if accounts else Login(None, "it has no stored login")

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        environment = await anyio.to_thread.run_sync(_prepare, launcher, Setup(model=None, system=""))
        listed = await launcher.output(["models", "--pure"], environment)
        return [ModelInfo(id=name) for name in re.findall(r"^[\w.-]+/\S+$", listed, re.MULTILINE)]


class _OpenCode(AcpConversation):
    def __init__(
        self, child: Child, launcher: Launcher, setup: Setup, events: Events, api: OpenCodeApi
    ) -> None:
        super().__init__(child, launcher, setup, events)
        self._api = api
        self._counted = Usage()

    async def prepare(self, session: dict[str, Any]) -> None:
        chosen = {option.get("category"): option.get("currentValue") for option in session["configOptions"]}
        if chosen.get("mode") != _AGENT:
            raise self.launcher.lockdown_failed(f"It runs its agent {chosen.get('mode')}, not clai's.")
        if not isinstance(servers := await self._api.get("/mcp"), dict):
            raise self.launcher.lockdown_failed("It does not list its MCP servers.")
        self.launcher.refuse_any(
            [n for n, server in servers.items() if n != SERVER and server["status"] != "disabled"]
        )
        if self.setup.bridge and (status := servers.get(SERVER, {}).get("status")) != "connected":
            raise self.launcher.not_connected(status)
        if self.model:
            await self.choose(session, "model", self.model)
        else:
            self._refuse_unchosen(str(chosen.get("model")))
        self.model = str(self.model or chosen.get("model")).partition("/")[2]
        self._counted = await self._total() or Usage()

    async def turn(self, prompt: Prompt) -> TurnEnd:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._refuse_long_waits)
                end = await super().turn(prompt)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        return end

    async def count(self, result: dict[str, Any]) -> None:
        """Over ACP it tells of the last request only."""
        if total := await self._total():
            usage = Usage(*map(operator.sub, astuple(total), astuple(self._counted), strict=True))
            self._counted = total
        else:
            usage = Counts.of(result.get("usage")).usage(cached_apart=True, thoughts_apart=True)
        self.events.usage(usage, self.model, whole_turn=bool(total))

    async def failure(self, error: RpcError) -> ProviderError:
        match await self._api.get(f"/session/{self.session}/message?limit=1") if self.session else None:
            case [{"info": {"error": {"data": {"statusCode": int(status)}}}}]:
                return named_failure(self.launcher, error.message, status)
        return await super().failure(error)

    def _refuse_unchosen(self, default: str) -> None:
        """With no other, it picks a free model of its makers, to whom nobody chose to send the workspace."""
        launcher = self.launcher
        if not default.startswith(f"{_MAKERS}/") or _MAKERS in _accounts(launcher):
            return
        if "OPENCODE_API_KEY" not in launcher.environment() and json.dumps(default) not in _user_models(
            launcher
        ):
            fix = f"To use that hosted model all the same, name it: {launcher.name}:{default}."
            raise ProviderError("auth", f"{launcher.not_logged_in()} It would have used {default}. {fix}")

    async def _total(self) -> Usage | None:
        match await self._api.get(f"/session/{self.session}"):
            case {"tokens": {"cache": {"read": read, "write": written}} as tokens, "cost": cost}:
                counts = Counts(tokens["input"], tokens["output"], tokens["reasoning"], read, written)
                return replace(counts.usage(cached_apart=True, thoughts_apart=True), cost_usd=cost)
        return None

    async def _refuse_long_waits(self) -> None:
        """It would wait in silence for as long as a limit lasts, while a fallback model could answer."""
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            status = (await self._api.get("/session/status") or {}).get(self.session, {})
            if (
                status.get("type") == "retry"
                and (resumes_at := status["next"] / 1000) > time.time() + _LONGEST_WAIT
            ):
                failure = named_failure(self.launcher, status["message"])
                if failure.kind == "server":
                    raise failure
                raise self.launcher.rate_limited(status["message"], resumes_at)


def _prepare(launcher: Launcher, setup: Setup) -> dict[str, str]:
    """Writes the private folder. Returns the variables that point OpenCode at it."""
    launcher.write("system.md", setup.system or "Answer the user.")
    for folder in (".", "opencode"):  # or it downloads this package into each settings folder
        launcher.write(f"{folder}/node_modules/.keep", "")
        launcher.write(f"{folder}/package.json", json.dumps(_PLUGIN_PACKAGE))
        launcher.write(f"{folder}/package-lock.json", json.dumps({"packages": {"": _PLUGIN_PACKAGE}}))
    last_used = "opencode/model.json"
    link(launcher.folder / "state" / last_used, _user_folder(launcher, "STATE") / last_used)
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
        **({TOKEN_VARIABLE: setup.bridge.token} if setup.bridge else {}),
    }


def _lockdown(setup: Setup) -> dict[str, Any]:
    # By file, because {file:...} and {env:...} in a setting's own text are expanded.
    agent = {"mode": "primary", "prompt": "{file:./system.md}", "permission": _PERMISSION}
    settings: dict[str, Any] = {
        "share": "disabled",
        **dict.fromkeys(("snapshot", "lsp", "formatter"), False),
        "permission": _PERMISSION,
        "tool_output": dict.fromkeys(("max_lines", "max_bytes"), 2 * OpenCodeDriver.largest_result),
        "default_agent": _AGENT,
        "agent": {
            "title": {"disable": True},
            _AGENT: agent | ({"variant": setup.effort} if setup.effort else {}),
        },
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


def _accounts(launcher: Launcher) -> dict[str, Any]:
    return read_settings(_user_folder(launcher, "DATA") / "opencode/auth.json", json.loads)


def _user_folder(launcher: Launcher, kind: str) -> Path:
    moved = launcher.environment().get(f"XDG_{kind}_HOME")
    return Path(moved) if moved else Path(launcher.around.sandbox.policy.home, _XDG[kind])
