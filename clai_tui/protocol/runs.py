"""A run is one turn of one agent, from its prompt to its last reply."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from clai_tui.protocol.messages import Message

MAIN_AGENT = "main"

RunStatus = Literal[
    "queued", "running", "waiting", "ok", "warnings", "blocked", "failed", "cancelled", "skipped", "missed"
]
UNFINISHED: tuple[RunStatus, ...] = ("queued", "running", "waiting")

Trigger = Literal["chat", "schedule", "delegate", "pipeline", "wake"]
ReportStatus = Literal["quiet", "done", "alert", "blocked", "failed"]

Outcome = RunStatus | Literal["quiet", "alert"]
"""A run's status, told apart further by its report."""


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    """Cached tokens included."""
    output_tokens: int = 0
    """Reasoning tokens included."""
    cost_usd: float = 0.0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    unpriced_tokens: int = 0
    """Tokens of models with no known price, which `cost_usd` leaves out."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Report(Struct, frozen=True):
    status: ReportStatus
    summary: str


class Run(Struct, frozen=True, kw_only=True):
    id: str
    workspace: str
    status: RunStatus = "queued"
    output: str = ""
    """The final reply."""
    error: str | None = None
    """Why it ended `failed`, `blocked`, `cancelled`, `skipped` or `missed`."""
    error_kind: str | None = None
    """For a model's error, its kind: `auth`, `billing`, `rate_limit` ..."""
    notices: tuple[str, ...] = ()
    report: Report | None = None
    trigger: Trigger = "chat"
    model: str | None = None
    model_rule: str | None = None
    """The rule that chose the model, in words."""
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    usage: Usage = Usage()
    """Helpers included."""
    chat: str
    agent: str = MAIN_AGENT
    title: str = ""
    """The start of the prompt."""
    unattended: bool = False
    denials: int = 0
    schedule: str | None = None
    slot: datetime | None = None
    """When the schedule was due."""
    pipeline: str | None = None
    step: str | None = None
    """For a pipeline's step, its name."""
    count: int = 1
    """How many skipped or missed slots this record stands for."""
    parent: str | None = None
    """For a helper's task, the run that delegated it; `call` is the call that did."""
    call: str | None = None
    background: bool = False
    """A task that no call waits for: its result reaches the caller as a message."""
    origin: str | None = None
    """For a `wake`, the run that began the chain of background work. They share one budget."""
    joined: str | None = None
    """For a queued message, the run that took it in. It ends as that run does, which holds the usage."""

    @property
    def outlived_by_tasks(self) -> bool:
        """A chat's run may end before its background tasks. Any other run's verdict must include them."""
        return self.trigger in ("chat", "wake") and not (self.parent or self.pipeline)

    @property
    def stopped(self) -> bool:
        """Ended by a cancel or at a cap, so that nothing it started may go on."""
        return self.status == "cancelled" or self.error_kind == "budget"

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def succeeded(self) -> bool:
        return self.status in ("ok", "warnings")

    @property
    def outcome(self) -> Outcome:
        if self.report and self.report.status == "alert" and self.succeeded:
            return "alert"
        if self.report and self.report.status == "quiet" and self.status == "ok":
            return "quiet"
        return self.status

    @property
    def summary(self) -> str:
        return self.error or (self.report.summary if self.report else self.output)


def outermost(going: Sequence[Run]) -> list[Run]:
    """Of unfinished runs, those that are not part of another."""
    ids = {run.id for run in going}
    return [run for run in going if run.parent not in ids and not run.joined]


class Transcript(Run, frozen=True, kw_only=True):
    """A run with every step, and its helpers' runs with theirs."""

    messages: list[Message]
    tasks: list[Transcript]


class UsageRow(Struct, frozen=True):
    key: str
    calls: int
    usage: Usage
