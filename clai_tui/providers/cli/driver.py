"""What differs between coding CLIs. Everything else is `Session`'s work.

A driver starts its CLI with the CLI's own tools off, and runs turns. It never handles a tool call: calls
arrive over the bridge while `Conversation.turn` waits, for hours if a person has to approve one.
"""

import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Literal, Protocol

import anyio
from msgspec import Struct

from clai_tui.config.models.agent import Effort
from clai_tui.protocol.fleet import ModelInfo
from clai_tui.protocol.messages import Image
from clai_tui.protocol.runs import Usage
from clai_tui.providers.cli.launcher import Launcher

SERVER = "clai"
"""The name to mount the bridge under."""
TOKEN_VARIABLE = "CLAI_BRIDGE_TOKEN"
CALL_TIMEOUT_SECONDS = 24 * 24 * 3600
"""For the CLI's limit on one tool call. In milliseconds it still fits a JavaScript timer."""
_INTERRUPT_SECONDS = 0.2


class BridgeAddress(Struct, frozen=True):
    """A streamable HTTP MCP server on loopback."""

    url: str
    port: int
    token: str
    """A bearer token. Pass it in `TOKEN_VARIABLE` or over stdin, never as an argument."""
    tools: tuple[str, ...]
    """By `Driver.offered_name`."""


class Setup(Struct, frozen=True, kw_only=True):
    model: str | None
    """None: the CLI's own default."""
    system: str
    effort: Effort | None = None
    thinking: Literal["adaptive", "off"] | None = None
    max_output_tokens: int | None = None
    bridge: BridgeAddress | None = None
    """None for a request without tools, such as a title."""
    resume: dict[str, Any] | None = None
    """The `TurnEnd.resume` of the conversation to go on with. Model, prompt and tools may have changed."""
    once: bool = False
    """Nobody will resume this conversation, so the CLI need not save it."""
    interrupted: bool = False
    """A wrapped program has worked on this turn before, and did not finish."""


class Prompt(Struct, frozen=True):
    text: str
    """Never empty. The driver keeps a leading `/` and `@path` from acting: see `as_plain_text`."""
    images: Sequence[Image] = ()


class TurnEnd(Struct, frozen=True, kw_only=True):
    stop: Literal["end", "length", "refusal"] = "end"
    resume: dict[str, Any] | None = None
    """JSON that lets a later process go on from here. None: the next run is rebuilt from our history."""


class ConversationLost(Exception):
    """`Setup.resume` did not work. From `open` or the first turn, before any text: the chat is rebuilt."""


class Events(Protocol):
    """What a driver tells of a turn."""

    def text(self, text: str, /) -> None: ...

    def thinking(self, text: str, /) -> None: ...

    def usage(self, usage: Usage, model: str | None = None, *, whole_turn: bool = False) -> None:
        """Tokens not told before, cached ones included in the input. Without `cost_usd`, `model` is priced.

        `whole_turn` replaces what was estimated for the turn's earlier steps: see `Driver.usage_as_it_goes`.
        """

    def stepped(self) -> None:
        """A tool call or a request has ended. It stops a loop where usage does not come as it goes."""

    def context(self, tokens: int, /) -> None:
        """How much of the model's window the conversation takes now."""

    def replying(self, under_way: bool, /) -> None:
        """Optional. While a model's reply is under way, tool calls wait for its text and usage."""

    def notice(self, text: str, /) -> None:
        """For the operator."""


class Conversation(Protocol):
    async def turn(self, prompt: Prompt) -> TurnEnd:
        """Until the CLI's final reply. Raises `ProviderError`. After that, or a cancel, there is no other."""


class Login(Struct, frozen=True):
    logged_in: bool | None
    """None: the CLI has no way to tell."""
    detail: str = ""
    """Such as the kind of account. Never a key."""


class Driver:
    """Made without arguments, and shared by all runs. It fails only with `ProviderError`."""

    has_tools = True
    """False: there is no bridge."""
    remembers = True
    """False: each turn is a new conversation, whose prompt holds the chat so far."""
    usage_as_it_goes = True
    """False: usage comes only as a turn ends, so each step before that is estimated, for budgets to hold."""
    usage_is_late = False
    """True: a reply's usage comes with `whole_turn` once its calls are answered. It is estimated first."""
    largest_result = 45_000
    """In bytes. A CLI swaps a longer tool result for the path of a file that the model cannot read."""

    def open(
        self, launcher: Launcher, setup: Setup, events: Events
    ) -> AbstractAsyncContextManager[Conversation]:
        """Start or resume, and check the lockdown. Leaving, also by a cancel in mid-turn, ends the CLI."""
        raise NotImplementedError

    def offered_name(self, tool: str) -> str:
        """The tool's name on the bridge, for a CLI that cannot take all of ours. See `renamed`."""
        return tool

    def restored(self, text: str) -> str:
        """A reply or a call's arguments, without any marks that the driver put into the prompt."""
        return text

    async def login(self, launcher: Launcher) -> Login:
        """Without asking a model. Not called for a provider that has a key."""
        return Login(None)

    async def models(self, launcher: Launcher) -> list[ModelInfo]:
        """Besides "default"."""
        return []

    async def version(self, launcher: Launcher) -> str:
        """Text that holds the version number, or nothing for a program that may not be run to ask."""
        return await launcher.output(["--version"])


def renamed(tool: str, wanted: str, longest: int) -> str:
    """A name that had to change ends in a checksum, so that it is no other tool's."""
    if wanted == tool and len(tool) <= longest:
        return tool
    return f"{wanted[: longest - 9].rstrip('_')}-{zlib.crc32(tool.encode()):08x}"


def as_plain_text(text: str, commands: str = "/!") -> str:
    """A CLI runs a prompt that starts with one of these characters as a command of its own."""
    return f"The message:\n{text}" if text.lstrip().startswith(tuple(commands)) else text


@asynccontextmanager
async def interrupting(interrupt: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Around a turn. If it is cancelled or fails, the CLI is told to stop before it is ended."""
    try:
        yield
    except BaseException:
        with anyio.move_on_after(_INTERRUPT_SECONDS, shield=True):
            await interrupt()
        raise
