"""Codex, over its app-server interface."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.protocol.runs import Usage
from clai_tui.protocol.version import VERSION
from clai_tui.providers.base import ProviderError, at_least_low
from clai_tui.providers.cli import codex_lockdown
from clai_tui.providers.cli.codex_errors import failure, is_refusal
from clai_tui.providers.cli.driver import (
    TOKEN_VARIABLE,
    Conversation,
    ConversationLost,
    Driver,
    Events,
    Login,
    Prompt,
    Setup,
    TurnEnd,
    interrupting,
)
from clai_tui.providers.cli.json_rpc import JsonRpc, RpcError
from clai_tui.providers.cli.launcher import Launcher
from clai_tui.providers.images import data_url

_HELLO = {"clientInfo": {"name": "clai", "version": VERSION}, "capabilities": {"experimentalApi": True}}
_OWN_TOOLS = (
    *("commandExecution", "fileChange", "webSearch", "imageView", "imageGeneration"),
    *("collabAgentToolCall", "subAgentActivity"),
)
_ACCOUNTS = {"apiKey": "API key", "chatgpt": "ChatGPT"}


class CodexDriver(Driver):
    usage_is_late = True

    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        thread = _Thread(launcher, setup, events)
        environment = {TOKEN_VARIABLE: setup.bridge.token} if setup.bridge else {}
        async with _app_server(launcher, thread.hear, environment) as rpc:
            await thread.begin(rpc)
            yield thread

    async def login(self, launcher: Launcher) -> Login:
        return _login(await _ask(launcher, "account/read"))

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        return [ModelInfo(id=model["model"]) for model in (await _ask(launcher, "model/list"))["data"]]


@asynccontextmanager
async def _app_server(
    launcher: Launcher, hear: Callable[[str, dict[str, Any]], Awaitable[None]], environment: Mapping[str, str]
) -> AsyncIterator[JsonRpc]:
    try:
        async with launcher.start(await codex_lockdown.arguments(launcher), environment) as child:
            rpc = JsonRpc(child, hear)
            await rpc.call("initialize", _HELLO)
            await rpc.notify("initialized", {})
            if launcher.key:  # the app-server reads none from the environment
                await rpc.call("account/login/start", {"type": "apiKey", "apiKey": launcher.key})
            yield rpc
    except RpcError as error:
        raise launcher.failed("request", error.message) from error


async def _ask(launcher: Launcher, method: str) -> Any:
    async def ignore(_method: str, _params: dict[str, Any]) -> None:
        pass

    with anyio.move_on_after(30):
        async with _app_server(launcher, ignore, {}) as rpc:
            return await rpc.call(method, {})
    raise ProviderError("stall", "Codex did not answer.")


def _login(status: dict[str, Any]) -> Login:
    if account := status.get("account"):
        return Login(True, _ACCOUNTS.get(account["type"], account["type"]))
    return Login(False) if status.get("requiresOpenaiAuth") else Login(None, "a model provider of its own")


class _Thread:
    _rpc: JsonRpc

    def __init__(self, launcher: Launcher, setup: Setup, events: Events) -> None:
        self._launcher = launcher
        self._setup = setup
        self._events = events
        self._id = ""
        self._server = ""
        self._model: str | None = None
        self._turn: str | None = None
        self._ended: dict[str, Any] | None = None
        self._counted: object = None
        self._resets_at: float | None = None
        self._unfinished: set[str] = set()
        """Messages that have begun to stream."""
        self._gap = ""
        """What goes between the last message and the next."""

    async def begin(self, rpc: JsonRpc) -> None:
        self._rpc, setup, folder = rpc, self._setup, str(self._launcher.folder)
        account, features, settings, listed = await rpc.call_together(
            [
                ("account/read", {}),
                ("experimentalFeature/list", {"limit": 10_000}),
                ("config/read", {"cwd": folder}),
                ("skills/list", {"cwds": [folder]}),
            ]
        )
        if _login(account).logged_in is False:
            raise self._launcher.not_logged_in()
        self._launcher.refuse_any(codex_lockdown.features_left_on(features["data"]))
        self._server, servers = codex_lockdown.mcp_servers(settings["config"], setup.bridge)
        skills = codex_lockdown.skills(listed["data"])
        thread = {
            "cwd": folder,
            "model": setup.model,
            "baseInstructions": setup.system,
            "developerInstructions": "",
            "approvalPolicy": "never",
            "sandbox": "read-only",
            "config": {"mcp_servers": servers, "skills.config": skills},
        }
        if not setup.resume:
            opened = await rpc.call("thread/start", thread | {"environments": [], "ephemeral": setup.once})
        else:
            try:
                again = {"threadId": setup.resume["thread"], "excludeTurns": True}
                opened = await rpc.call("thread/resume", thread | again)
            except RpcError:
                raise ConversationLost from None
        self._id, self._model = opened["thread"]["id"], opened["model"]

    async def turn(self, prompt: Prompt) -> TurnEnd:
        setup, self._ended, self._gap = self._setup, None, ""
        effort = "low" if setup.thinking == "off" else setup.effort
        turn = {
            "threadId": self._id,
            "input": _input(prompt),
            "environments": [],  # on every turn: a resumed thread has forgotten it, and could read files
            "effort": effort and at_least_low(effort),
            "summary": "none" if setup.thinking == "off" or setup.once else "auto",
        }
        async with interrupting(self._interrupt):
            await self._rpc.call("turn/start", turn)
            while self._ended is None:
                await self._rpc.step()
        return self._ending(self._ended)

    async def _interrupt(self) -> None:
        await self._rpc.request("turn/interrupt", {"threadId": self._id, "turnId": self._turn or ""})

    async def hear(self, method: str, params: dict[str, Any]) -> None:
        self._check_lockdown(method, params)
        if params.get("threadId", self._id) != self._id:
            return
        match method, params:
            case "turn/started", {"turn": {"id": str(turn)}}:
                self._turn = turn
            case "item/agentMessage/delta", {"itemId": str(item), "delta": str(text)}:
                self._unfinished.add(item)
                self._say(text)
            case "item/completed", {"item": {"type": "agentMessage", "id": str(item), "text": str(text)}}:
                if item not in self._unfinished:
                    self._say(text)
                self._unfinished.discard(item)
                self._gap = "\n\n" if text else self._gap
            case "item/started", {"item": {"type": "mcpToolCall"}}:
                self._gap = ""
            case "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta", {"delta": str(text)}:
                self._events.thinking(text)
            case "item/reasoning/summaryPartAdded", {"summaryIndex": int(index)} if index:
                self._events.thinking("\n\n")
            case "model/rerouted", {"toModel": str(model)}:
                self._model = model
            case "thread/tokenUsage/updated", {"tokenUsage": dict(usage)}:
                self._count(usage, params.get("turnId"))
            case "account/rateLimits/updated", {"rateLimits": dict(limits)}:
                windows = [limits.get("primary") or {}, limits.get("secondary") or {}]
                spent = [w.get("resetsAt") or 0 for w in windows if w.get("usedPercent", 0) >= 100]
                self._resets_at = max(spent, default=None)
            case "error", {"willRetry": True, "error": dict(error)}:
                self._before_its_retry(failure(self._launcher, error, self._resets_at))
            case "turn/completed", {"turn": dict(ended)}:
                self._ended = ended

    def _say(self, text: str) -> None:
        if text:
            self._events.text(self._gap + text)
            self._gap = ""

    def _count(self, usage: dict[str, Any], turn: str | None) -> None:
        """`last` is one request. It is told again on a resume, and whenever a rate limit moves."""
        told, self._counted = self._counted, usage["total"]
        last = usage["last"]
        if turn == self._turn and usage["total"] != told:
            read, written = last.get("cachedInputTokens", 0), last.get("cacheWriteInputTokens", 0)
            used = Usage(
                last["inputTokens"], last["outputTokens"], cache_read_tokens=read, cache_write_tokens=written
            )
            self._events.usage(used, self._model, whole_turn=True)
        self._events.context(last["totalTokens"])

    def _before_its_retry(self, error: ProviderError) -> None:
        """Its retry would say half a message twice, or keep a fallback model waiting."""
        if self._unfinished or error.kind in ("auth", "rate_limit"):
            raise error

    def _check_lockdown(self, method: str, params: dict[str, Any]) -> None:
        match method, params:
            case "mcpServer/startupStatus/updated", {"name": str(name), "status": "starting" | "ready"}:
                if name != self._server:
                    raise self._launcher.lockdown_failed(f"It started the MCP server {name}.")
            case "item/started", {"item": {"type": str(kind)}} if kind in _OWN_TOOLS:
                raise self._launcher.lockdown_failed(f"It used a tool of its own ({kind}).")
            case "hook/started", _:
                raise self._launcher.lockdown_failed("It ran a hook.")

    def _ending(self, turn: dict[str, Any]) -> TurnEnd:
        if turn["status"] == "completed":
            return TurnEnd(resume={"thread": self._id})
        error = turn.get("error") or {"message": f"the turn was {turn['status']}."}
        if is_refusal(error):
            return TurnEnd(stop="refusal")
        raise failure(self._launcher, error, self._resets_at)


def _input(prompt: Prompt) -> list[dict[str, Any]]:
    """Text is taken as it is: neither `/` nor `@path` acts, and no skill is left for `$name`."""
    images = [{"type": "image", "url": data_url(image)} for image in prompt.images]
    return [*images, {"type": "text", "text": prompt.text, "text_elements": []}]
