"""The one Protocol that every model is used through."""

from collections.abc import Collection, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from clai_tui.config.models.agent import Effort
from clai_tui.protocol.fleet import ModelInfo
from clai_tui.protocol.messages import Message, Part, ToolSpec
from clai_tui.protocol.runs import Usage

ErrorKind = Literal["auth", "billing", "rate_limit", "server", "network", "stall", "context", "request"]


class ModelRequest(Struct, frozen=True, kw_only=True):
    model: str
    """Without the provider's name."""
    system: str = ""
    messages: Sequence[Message]
    """User, assistant and tool messages. Every call is followed by its result before anything else."""
    tools: Sequence[ToolSpec] = ()
    concurrent_tools: Collection[str] = ()
    """Those whose calls run side by side."""
    effort: Effort | None = None
    thinking: Literal["adaptive", "off"] | None = None
    max_output_tokens: int | None = None
    cache_key: str = ""
    """The same for requests that share a prefix: a turn gives its chat's id."""
    run: str = ""
    """The run whose turn this is; empty for a side job."""


class Reply(Struct, frozen=True, kw_only=True):
    parts: tuple[Part, ...]
    """Tool calls come with `id=""`: the caller gives them ours."""
    usage: Usage
    """With its cost; estimated when the provider reports none."""
    context_tokens: int = 0
    """The size of the request and this reply. `usage` is more if the server made several attempts."""
    stop: Literal["end", "length", "refusal", "pause"] = "end"
    """`pause`: the provider wants the same history again, with this reply added."""
    refusal: str = ""
    notices: tuple[str, ...] = ()
    """For the operator: a server-side fallback, images left out, input that was cut."""


class Listener(Protocol):
    """Hears a reply as it arrives."""

    def text(self, text: str, /) -> None: ...

    def thinking(self, text: str, /) -> None: ...


class ProviderError(Exception):
    """Its text is for the operator and holds no key."""

    def __init__(
        self, kind: ErrorKind, message: str, *, retry_after: float | None = None, usage: Usage | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.usage = usage
        """What the failed attempt is known to have cost."""
        self.retryable = kind in ("rate_limit", "server", "network", "stall")


class Provider(Protocol):
    async def complete(self, request: ModelRequest, listener: Listener) -> Reply:
        """One attempt, with no retries. Fails only with `ProviderError`."""

    def estimate(self, request: ModelRequest, output_characters: int) -> Usage:
        """What a request that was cut short probably cost."""

    async def list_models(self) -> list[ModelInfo]: ...

    async def aclose(self) -> None: ...


def at_least_low(effort: Effort) -> Effort:
    """For a model that has no lower level."""
    return "low" if effort in ("none", "minimal") else effort
