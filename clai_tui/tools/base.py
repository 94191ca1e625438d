"""What a tool is, and what it may ask of the run that calls it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from msgspec import Struct, convert

from clai_tui.config.agents import Agent
from clai_tui.config.masking import Masker
from clai_tui.protocol.inbox import Need, Request
from clai_tui.protocol.messages import Image
from clai_tui.protocol.runs import Run


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """A tool's arguments. The model sees their JSON Schema, with each `Meta(description=...)`."""


class Output(Struct, frozen=True):
    text: str
    is_error: bool = False
    exit_code: int | None = None
    images: tuple[Image, ...] = ()


class ToolError(Exception):
    """The call failed; the text tells the model how to correct it."""


class Denied(Exception):
    """Policy or a person refused the call. The run will end with `warnings`."""

    def __init__(self, message: str, rule: str = "") -> None:
        super().__init__(message)
        self.rule = rule


class Caller(Protocol):
    """One call's view of its run."""

    @property
    def run(self) -> Run: ...

    @property
    def call_id(self) -> str: ...

    @property
    def agent(self) -> Agent:
        """Its policy at this moment, with what was granted for this run."""

    @property
    def masker(self) -> Masker:
        """Hides every secret the runtime knows. The gate applies it to results; apply it before cutting."""

    async def ask(self, need: Need) -> Request:
        """Wait for a person's decision, for hours if need be. A refusal is counted against the run.

        The same need within one call is asked once, even across a restart. A grant is in `agent` on return.
        """

    def stream(self, text: str) -> None:
        """Show live output, already masked."""

    def notice(self, text: str, *, denial: bool = False) -> None:
        """Tell the operator, once per run. A `denial` makes the run end with `warnings`."""


class Tool[A: Arguments](ABC):
    name: str
    description: ClassVar[str]
    arguments: type[A]

    concurrent: ClassVar[bool] = False
    """Neighbouring calls of such tools run side by side; all others run in the model's order."""
    resumable: ClassVar[bool] = False
    """Running it again after a restart repeats no effect."""

    def offered_to(self, agent: Agent) -> bool:
        return True

    def parse(self, given: dict[str, Any]) -> A:
        # Models write null for an argument that they mean to leave out.
        return convert({k: v for k, v in given.items() if v is not None}, self.arguments, strict=False)

    async def review(self, arguments: A, caller: Caller) -> Need | None:
        """Apply policy, with no effect: return what a person must approve first, or raise `Denied`."""
        return None

    @abstractmethod
    async def execute(self, arguments: A, caller: Caller) -> Output:
        """May raise `ToolError` or `Denied`, and may be cancelled at any await."""
