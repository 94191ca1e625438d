"""What a turn needs from the runtime."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from clai_tui.config.models.side_jobs import SideJob
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.messages import Message, Summary, ToolCall
from clai_tui.protocol.runs import Run, Usage
from clai_tui.providers.base import Listener, Provider, ProviderError, Reply
from clai_tui.tools.gate import RecordedCaller


class Draft(Listener, Protocol):
    @property
    def characters(self) -> int: ...


class Host(Protocol):
    @property
    def run(self) -> Run: ...

    def take_messages(self) -> list[Message]:
        """The chat since its last summary at first, then what was recorded since the last call."""

    async def before_reply(self) -> None:
        """Record what has come for the model since its last step."""

    async def prolong(self) -> bool:
        """After the final reply: True if a message was recorded that needs another."""

    def caller(self, call: ToolCall) -> RecordedCaller: ...

    def model_step(self, provider: str) -> AbstractAsyncContextManager[Provider]:
        """Wait for budget and a free slot. A stopping runtime lets the block finish."""

    def retries(self, provider: str) -> int: ...

    def new_draft(self) -> Draft: ...

    async def record_reply(self, reply: Reply, model: str) -> None: ...

    def record_usage(self, usage: Usage, model: str, *, aside: bool = False) -> None:
        """For an attempt that left no reply, or `aside` for a side job."""

    async def context_window(self, model: ModelName, overflow: ProviderError | None = None) -> int | None:
        """In tokens, if known. It learns from what an `overflow` says."""

    @property
    def summary_job(self) -> SideJob: ...

    async def record_summary(self, notice: str, summary: Summary, first_kept: int, tokens: int) -> Message:
        """It replaces the messages before the id `first_kept`, which leaves the chat with `tokens`."""

    def notice(self, text: str, *, denial: bool = False) -> None: ...

    def remark(self, text: str) -> None:
        """A line for the transcript that is not worth a notice on the run."""

    async def sleep(self, seconds: float) -> None: ...
