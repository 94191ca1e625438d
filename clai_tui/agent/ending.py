"""How a run ends."""

from dataclasses import dataclass

from clai_tui.protocol.runs import RunStatus


@dataclass(frozen=True)
class Ending:
    status: RunStatus
    """`ok` still becomes `warnings`, `blocked` or `failed` if a denial or the agent's report says so."""
    error: str | None = None
    output: str = ""
    error_kind: str | None = None


class RunEnded(Exception):
    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.error)
        self.ending = ending
