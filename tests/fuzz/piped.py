"""Targets for what other programs write to a pipe: a host's clai, and coding CLIs."""

import asyncio
import json
from contextlib import suppress

import anyio
import msgspec

from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.models.provider import Prices, ProviderSettings
from clai_tui.protocol import bridge, commands
from clai_tui.providers.base import ModelRequest, ProviderError
from clai_tui.providers.cli import claude_code, codex
from clai_tui.providers.cli.acp_conversation import AcpConversation
from clai_tui.providers.cli.child import Child, ErrorOutput
from clai_tui.providers.cli.driver import Driver, Prompt, Setup
from clai_tui.providers.cli.json_rpc import JsonRpc, RpcError
from clai_tui.providers.cli.session import Session
from clai_tui.runtime.hosts.failures import LinkLost
from clai_tui.runtime.hosts.link import Link
from tests.fuzz.registry import target

_SETUP = Setup(model="m", system="")
_CANNOT_FOLLOW = (KeyError, TypeError, AttributeError, ValueError, RpcError)
"""`Session` tells the user of these that clai cannot follow the CLI."""


class _Pipe:
    """A program that writes `data`, a few bytes at a time, and exits."""

    ending, returncode = "it exited", 0

    def __init__(self, data):
        self._parts = [data[at : at + 97] for at in range(0, len(data), 97)]
        self.stdout = self

    async def receive(self, *size):
        return self._parts.pop(0) if self._parts else b""

    async def send(self, data=None):
        pass

    wait = ended = send


class _Ssh(_Pipe):
    async def receive(self, *size):
        if not (data := await super().receive()):
            raise anyio.EndOfStream
        return data


@target(
    b"Welcome!\n\n"
    + bridge.GREETING
    + f"{bridge.DIALECT} 0.2.0\n".encode()
    + bridge.frame(bridge.Head(1, status=bridge.OPENED))
    + bridge.frame(bridge.Head(1, status=bridge.EVENTS), b"{}\n")
    + bridge.frame(bridge.Head(1, status=bridge.ENDED))
)
def host_link(data):
    """Whoever has asked something gets answers, and then hears why the link ended."""

    async def talk():
        link = Link("far", HostSettings(ssh="far"), _Ssh(data))
        link._stderr_ended.set()
        try:
            await link.greet()
            with link.ask(commands.FollowFleet(), None) as channel:
                await link.read()
                while (await channel.receive())[0] in (bridge.OPENED, bridge.EVENTS):
                    pass
        except LinkLost as error:
            str(error).encode()
        finally:
            link.release()
        assert "\x1b" not in link.version

    asyncio.run(talk())


class _Launcher:
    title = name = "cli"
    settings = ProviderSettings(kind="claude-code", prices=Prices(input=1, output=1))

    def lockdown_failed(self, *cause):
        return ProviderError("request", "")

    not_logged_in = rate_limited = lockdown_failed


def _turn(data, conversation_of):
    """The turn is refused, or gives a reply that can be stored and billed."""

    async def talk():
        session = Session(Driver(), _Launcher(), request := ModelRequest(model="m", messages=[]), None)
        child = Child("cli", _Pipe(data), ErrorOutput(), lambda: None)
        with suppress(ProviderError, *_CANNOT_FOLLOW):
            msgspec.json.encode(await conversation_of(child, session).turn(Prompt("go")))
        return session._take_reply(request)

    reply = asyncio.run(talk())
    msgspec.json.encode(reply.parts)
    for count in (*msgspec.structs.astuple(reply.usage), reply.context_tokens):
        assert 0 <= count < 2**56, "a count cannot be billed"


def _lines(*messages):
    return "".join(f"{json.dumps(message)}\n" for message in messages)


def _streamed(kind, **fields):
    return {"type": "stream_event", "event": {"type": kind, **fields}}


@target(
    _lines(
        {"type": "system", "subtype": "init", "tools": ["mcp__clai__a"], "mcp_servers": [{"name": "clai"}]},
        _streamed("message_start", message={"id": "a", "model": "m", "usage": {"input_tokens": 5}}),
        _streamed("content_block_delta", delta={"type": "text_delta", "text": "é"}),
        _streamed("message_delta", usage={"output_tokens": 2}),
        {"type": "assistant", "message": {"id": "b", "content": [{"text": "t"}], "usage": {}}},
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
        {"type": "result", "session_id": "s", "is_error": False, "errors": ["e"], "stop_reason": "end_turn"},
    )
)
def claude_lines(data):
    _turn(data, lambda child, session: claude_code._Stream(child, session.launcher, _SETUP, session))


def _told(method, **params):
    return {"method": method, "params": params}


@target(
    _lines(
        {"id": 1, "result": {}},
        _told("turn/started", turn={"id": "t"}),
        _told("item/agentMessage/delta", itemId="i", delta="é"),
        _told("item/completed", item={"type": "agentMessage", "id": "j", "text": "t"}),
        _told(
            "thread/tokenUsage/updated",
            turnId="t",
            tokenUsage={"total": 1, "last": {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7}},
        ),
        _told("account/rateLimits/updated", rateLimits={"primary": {"usedPercent": 100, "resetsAt": 1}}),
        _told("turn/completed", turn={"status": "completed", "error": {"message": "m"}}),
    )
)
def codex_lines(data):
    def thread_of(child, session):
        thread = codex._Thread(session.launcher, _SETUP, session)
        thread._rpc = JsonRpc(child, thread.hear)
        return thread

    _turn(data, thread_of)


def _update(kind, /, **fields):
    return _told("session/update", sessionId="", update={"sessionUpdate": kind, **fields})


@target(
    _lines(
        _update("agent_message_chunk", content={"text": "é"}),
        _update("usage_update", used=7),
        _update("tool_call", toolCallId="c", kind="execute", title="ls", status="failed"),
        {"id": 9, **_told("session/request_permission", toolCall={"title": "t"}, options=[{"kind": "k"}])},
        {"id": 1, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 5, "outputTokens": 2}}},
    )
)
def acp_lines(data):
    _turn(data, lambda child, session: AcpConversation(child, session.launcher, _SETUP, session))
