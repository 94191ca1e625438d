"""One session of the Agent Client Protocol, and what differs between the agents that speak it."""

from contextlib import suppress
from typing import Any

import msgspec

from clai_tui.protocol.runs import Usage
from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.acp_permissions import choice, is_for_bridge
from clai_tui.providers.cli.child import Child
from clai_tui.providers.cli.command_failures import named_failure
from clai_tui.providers.cli.driver import (
    ConversationLost,
    Events,
    Prompt,
    Setup,
    TurnEnd,
    as_plain_text,
    interrupting,
)
from clai_tui.providers.cli.json_rpc import JsonRpc, RpcError, refuse
from clai_tui.providers.cli.launcher import Launcher
from clai_tui.providers.images import mcp_block

_VERSION = 1
_HELLO = {
    "protocolVersion": _VERSION,
    "clientCapabilities": {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False},
    "clientInfo": {"name": "clai", "version": "1"},
}
_AUTH_REQUIRED = -32000
_ACTING_KINDS = ("execute", "edit", "delete", "move")


class Counts(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None
    total_tokens: int = 0

    @classmethod
    def of(cls, reported: object) -> Counts:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(reported, cls)
        return cls()

    def usage(self, *, cached_apart: bool, thoughts_apart: bool) -> Usage:
        read, written = self.cached_read_tokens or 0, self.cached_write_tokens or 0
        return Usage(
            max(self.input_tokens + (read + written) * cached_apart, 0),
            max(self.output_tokens + (self.thought_tokens or 0) * thoughts_apart, 0),
            cache_read_tokens=read,
            cache_write_tokens=written,
        )


class AcpConversation:
    """As it is, it suits an agent of which nothing is known but the protocol."""

    locked_down = True
    """Its own tools are off, so one that runs is a fault."""

    def __init__(self, child: Child, launcher: Launcher, setup: Setup, events: Events) -> None:
        self.child = child
        self.launcher = launcher
        self.setup = setup
        self.events = events
        self.model = setup.model
        self.rpc = JsonRpc(child, self._notified, self._answer)
        self.session = ""
        self._can_load = self._takes_images = self._in_turn = self._refused = False
        self._open_calls: dict[str, str] = {}
        """By id, each with its title if it is a tool of the agent's own."""

    async def begin(self, folder: str, **parameters: object) -> None:
        """`parameters` are added to those of `session/new` and `session/load`."""
        hello = await self.call("initialize", _HELLO)
        if (version := hello.get("protocolVersion")) != _VERSION:
            cause = f"{self.launcher.title} speaks ACP version {version}, and clai speaks {_VERSION}."
            raise ProviderError("request", cause)
        able = hello.get("agentCapabilities") or {}
        self._can_load = bool(able.get("loadSession"))
        self._takes_images = self.takes_images(able)
        parameters = {"cwd": folder, "mcpServers": self.servers(able), **parameters}
        if self.setup.resume:
            session = await self._load(self.setup.resume["session"], parameters)
        else:
            session = await self.call("session/new", parameters)
            self.session = session["sessionId"]
        await self.prepare(session)

    async def turn(self, prompt: Prompt) -> TurnEnd:
        self._in_turn, self._refused = True, False
        self._open_calls.clear()
        self.events.replying(self.locked_down)
        async with interrupting(lambda: self.rpc.notify("session/cancel", {"sessionId": self.session})):
            result = await self.ask("session/prompt", prompt=self._content(prompt))
        self._in_turn = False
        await self.count(result)
        resume = {"session": self.session} if self._can_load else None
        match result.get("stopReason"):
            case "refusal":
                return TurnEnd(stop="refusal")
            case "cancelled":  # after a refusal, a retry would do its work again and end the same way
                cause = f"{self.launcher.title} gave up its turn."
                raise ProviderError("request" if self._refused else "server", cause)
            case "max_tokens" | "max_turn_requests":
                return TurnEnd(stop="length", resume=resume)
        return TurnEnd(resume=resume)

    async def call(self, method: str, parameters: object) -> dict[str, Any]:
        try:
            return await self.rpc.call(method, parameters) or {}
        except RpcError as error:
            raise await self.failure(error) from None

    async def ask(self, method: str, **parameters: object) -> dict[str, Any]:
        return await self.call(method, {"sessionId": self.session, **parameters})

    async def choose(self, session: dict[str, Any], category: str, value: str) -> bool:
        """Set the session's option of this category. False if it has none."""
        for option in session.get("configOptions") or ():
            if option.get("category") == category:
                if option.get("currentValue") != value:
                    await self.ask("session/set_config_option", configId=option["id"], value=value)
                return True
        return False

    # What differs between agents.

    def servers(self, capabilities: dict[str, Any]) -> list[dict[str, Any]]:
        """None by default: this entry has no timeout, so a CLI's own settings are the better place."""
        return []

    def takes_images(self, capabilities: dict[str, Any]) -> bool:
        return bool((capabilities.get("promptCapabilities") or {}).get("image"))

    async def prepare(self, session: dict[str, Any]) -> None:
        """With the reply to `session/new` or `session/load`."""

    def plain(self, text: str) -> str:
        return as_plain_text(text)

    def thought(self, text: str) -> str:
        return text

    def hear(self, method: str, parameters: dict[str, Any]) -> None:
        """Each notification, also outside a turn."""

    async def count(self, result: dict[str, Any]) -> None:
        """The protocol does not say whether cached and thought tokens are included, but the total tells."""
        counts = Counts.of(result.get("usage"))
        beyond = counts.total_tokens - counts.input_tokens - counts.output_tokens
        cached = (counts.cached_read_tokens or 0) + (counts.cached_write_tokens or 0)
        cached_apart = beyond >= cached
        usage = counts.usage(cached_apart=cached_apart, thoughts_apart=beyond > cached * cached_apart)
        self.events.usage(usage, self.model, whole_turn=True)

    async def failure(self, error: RpcError) -> ProviderError:
        details = "" if error.data is None else msgspec.json.encode(error.data).decode()
        said = f"{error.message} {details}".strip()
        if error.code == _AUTH_REQUIRED:
            return self.launcher.not_logged_in(said)
        return named_failure(self.launcher, said, error.code)

    async def _load(self, session: str, parameters: dict[str, object]) -> dict[str, Any]:
        self.session = session
        with suppress(ProviderError):
            if self._can_load:
                return await self.ask("session/load", **parameters)
        raise ConversationLost

    def _content(self, prompt: Prompt) -> list[dict[str, Any]]:
        content = [{"type": "text", "text": self.plain(prompt.text)}]
        if prompt.images and not self._takes_images:
            self.events.notice(f"{self.launcher.title} takes no images, so they were left out.")
            return content
        return [*content, *map(mcp_block, prompt.images)]

    async def _notified(self, method: str, parameters: dict[str, Any]) -> None:
        self.hear(method, parameters)
        if not self._in_turn or parameters.get("sessionId") != self.session:
            return  # loading a session replays it
        match update := parameters.get("update", {}):
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.events.text(text)
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self.events.thinking(self.thought(text))
            case {"sessionUpdate": "usage_update", "used": int(used)}:
                self.events.context(used)
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(call)}:
                self._watch_call(call, update)

    def _watch_call(self, call: str, update: dict[str, Any]) -> None:
        if not self.locked_down:
            return
        self._open_calls.setdefault(call, "")
        if update.get("kind") in _ACTING_KINDS:
            self._open_calls[call] = str(update.get("title") or update["kind"])
        if update.get("status") in ("completed", "failed"):
            title = self._open_calls.pop(call)
            self.events.stepped()
            if title and update["status"] == "completed":
                raise self.launcher.lockdown_failed(f"It ran a tool of its own: {title[:200]}.")
        # A call can reach the bridge before the text that came before it reaches us.
        self.events.replying(not self._open_calls)

    async def _answer(self, method: str, parameters: dict[str, Any]) -> object:
        """Only the gate grants anything: all is refused but a call that will pass it."""
        if method != "session/request_permission":
            return await refuse(method, parameters)
        call, options = parameters.get("toolCall") or {}, parameters.get("options") or []
        # Only once: "always" would be saved in its settings.
        if not self.locked_down and self.setup.bridge and is_for_bridge(call, self.setup.bridge.tools):
            return choice(options, "allow_once")
        self._refused = True
        wanted = str(call.get("title") or "a tool")
        self.events.notice(f"{self.launcher.title} asked for permission, and was refused: {wanted[:200]}")
        return choice(options, "reject_once")
