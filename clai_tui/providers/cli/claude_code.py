"""Claude Code, over its stream-json interface."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.providers.api.anthropic_stream import messages_usage
from clai_tui.providers.base import ProviderError, at_least_low
from clai_tui.providers.cli.child import Child
from clai_tui.providers.cli.command_failures import TOO_LONG
from clai_tui.providers.cli.driver import (
    CALL_TIMEOUT_SECONDS,
    SERVER,
    TOKEN_VARIABLE,
    BridgeAddress,
    Conversation,
    ConversationLost,
    Driver,
    Events,
    Login,
    Prompt,
    Setup,
    TurnEnd,
    as_plain_text,
    interrupting,
)
from clai_tui.providers.cli.launcher import Launcher
from clai_tui.providers.images import messages_block

_PREFIX = f"mcp__{SERVER}__"
STREAMING = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json"),
    *("--verbose", "--include-partial-messages"),
)
LOCKDOWN = (
    *("--tools", "", "--restricted", "--setting-sources", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--permission-mode", "dontAsk", "--allowedTools", f"{_PREFIX}*"),
)
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}
ENVIRONMENT = {
    **_QUIET,
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a prompt reads that file
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # one renews a login; further ones are clai's, where they are seen
    "ENABLE_TOOL_SEARCH": "false",
    "MAX_MCP_OUTPUT_TOKENS": "100000",
}
_INTERRUPT = {"type": "control_request", "request_id": "stop", "request": {"subtype": "interrupt"}}


class ClaudeCodeDriver(Driver):
    @asynccontextmanager
    async def open(self, launcher: Launcher, setup: Setup, events: Events) -> AsyncIterator[Conversation]:
        arguments = [*launcher.settings.args, *STREAMING, *LOCKDOWN, *_choices(setup)]
        arguments += ["--system-prompt-file", launcher.write("system.md", setup.system)]
        environment = dict(ENVIRONMENT)
        if setup.bridge:
            arguments += ["--mcp-config", launcher.write("mcp.json", _mcp_config(setup.bridge))]
            environment[TOKEN_VARIABLE] = setup.bridge.token
        if setup.thinking == "off" or setup.effort == "none":
            environment["MAX_THINKING_TOKENS"] = "0"
        if setup.max_output_tokens and not setup.once:
            environment["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(setup.max_output_tokens)
        async with launcher.start(arguments, environment) as child:
            yield _Stream(child, launcher, setup, events)

    async def login(self, launcher: Launcher) -> Login:
        try:
            status = msgspec.json.decode(await launcher.output(["auth", "status"], _QUIET), type=_Status)
        except msgspec.DecodeError:
            return Login(None)
        return Login(status.logged_in, status.auth_method.replace("_", " "))

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        return [ModelInfo(id=alias) for alias in ("sonnet", "opus", "haiku")]


class _Status(msgspec.Struct, rename="camel"):
    logged_in: bool
    auth_method: str = ""


class _Stream:
    def __init__(self, child: Child, launcher: Launcher, setup: Setup, events: Events) -> None:
        self._child = child
        self._launcher = launcher
        self._setup = setup
        self._events = events
        self._started = False
        self._error = ""
        self._resets_at: float | None = None
        self._model: str | None = None
        self._counts: dict[str, Any] = {}
        self._streamed: set[str] = set()

    async def turn(self, prompt: Prompt) -> TurnEnd:
        self._error = ""
        asked = {"role": "user", "content": _content(prompt)}
        try:
            async with interrupting(lambda: self._child.send(_INTERRUPT)):
                await self._child.send({"type": "user", "message": asked})
                while (message := await self._child.receive()).get("type") != "result":
                    self._hear(message)
            return self._ending(message)
        except ProviderError as error:
            if self._setup.resume and not self._started:
                raise ConversationLost from error
            raise

    def _hear(self, message: dict[str, Any]) -> None:
        match message:
            case {"type": "system", "subtype": "init"}:
                self._started = True
                self._check_lockdown(message)
            case {"type": "stream_event", "event": dict(event)}:
                self._hear_stream(event)
            case {"type": "assistant", "error": str(error)}:
                self._error = error
            case {"type": "assistant", "message": {"id": str(reply)} as whole} if reply not in self._streamed:
                self._hear_whole(whole)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(at)}}:
                self._resets_at = at

    def _hear_stream(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "message_start", "message": dict(reply)}:
                self._report_usage()
                self._streamed.add(reply.get("id", ""))
                self._model = reply.get("model")
                self._count(reply.get("usage"))
                self._events.replying(True)
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                self._events.text(text)
            case {"delta": {"type": "thinking_delta", "thinking": str(text)}}:
                self._events.thinking(text)
            case {"type": "message_delta"}:
                self._count(event.get("usage"))
            case {"type": "message_stop"}:
                self._report_usage()
                self._events.replying(False)

    def _hear_whole(self, reply: dict[str, Any]) -> None:
        """After a broken stream, Claude Code asks again without streaming. Each block comes by itself."""
        for block in reply.get("content") or ():
            self._events.text(block.get("text", ""))
        if (counted := f"{reply['id']} counted") not in self._streamed:
            self._streamed.add(counted)
            self._report_usage()
            self._count(reply.get("usage"))
            self._report_usage()
        self._events.replying(False)

    def _count(self, usage: dict[str, Any] | None) -> None:
        self._counts |= {name: tokens for name, tokens in (usage or {}).items() if tokens}

    def _report_usage(self) -> None:
        usage, self._counts = messages_usage(self._counts), {}
        if usage.tokens:
            self._events.usage(usage, self._model)
            self._events.context(usage.tokens)

    def _check_lockdown(self, init: dict[str, Any]) -> None:
        if not isinstance(tools := init.get("tools"), list):
            raise self._launcher.lockdown_failed("It does not list its tools.")
        servers = {server["name"]: server.get("status") for server in init.get("mcp_servers", ())}
        foreign = [tool for tool in tools if not tool.startswith(_PREFIX)]
        self._launcher.refuse_any(foreign + sorted(servers.keys() - {SERVER}))
        if self._setup.bridge and (status := servers.get(SERVER)) != "connected":
            raise self._launcher.not_connected(status)

    def _ending(self, result: dict[str, Any]) -> TurnEnd:
        self._report_usage()
        self._events.replying(False)
        resume = {"session": result["session_id"]} if result.get("session_id") else None
        if result.get("stop_reason") == "refusal":
            return TurnEnd(stop="refusal")
        if self._error == "max_output_tokens" and result.get("is_error"):
            return TurnEnd(stop="length", resume=resume)
        if result.get("is_error"):
            raise self._failure(str(result.get("result") or " ".join(result.get("errors", ()))))
        return TurnEnd(stop="length" if result.get("stop_reason") == "max_tokens" else "end", resume=resume)

    def _failure(self, said: str) -> ProviderError:
        if self._error == "authentication_failed":
            return self._launcher.not_logged_in(said)
        if self._error == "rate_limit":
            return self._launcher.rate_limited(said, self._resets_at)
        if self._error == "billing_error":
            return self._launcher.failed("billing", said)
        if TOO_LONG.search(said):
            return self._launcher.failed("context", said)
        passing = self._error in ("server_error", "overloaded")
        return self._launcher.failed("server" if passing else "request", said)


def _choices(setup: Setup) -> list[str]:
    choices = [f"--model={setup.model}"] if setup.model else []
    if setup.effort:
        choices.append(f"--effort={at_least_low(setup.effort)}")
    if setup.resume:
        choices.append(f"--resume={setup.resume['session']}")
    return [*choices, "--system-prompt-snapshot", "off", *["--no-session-persistence"] * setup.once]


def _mcp_config(bridge: BridgeAddress) -> str:
    server = {
        "type": "http",
        "url": bridge.url,
        "timeout": CALL_TIMEOUT_SECONDS * 1000,
        "headers": {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"},
    }
    return msgspec.json.encode({"mcpServers": {SERVER: server}}).decode()


def _content(prompt: Prompt) -> list[dict[str, Any]]:
    return [*map(messages_block, prompt.images), {"type": "text", "text": as_plain_text(prompt.text)}]
