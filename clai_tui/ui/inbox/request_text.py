"""A request, with exactly what would happen and nothing cut off."""

from collections.abc import Iterator

from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from clai_tui.protocol.inbox import Request, RequestKind
from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.wording import Clock

WANTS: dict[RequestKind, str] = {
    "command": "wants to run",
    "path": "wants access to",
    "host": "wants to reach",
    "question": "asks",
    "budget": "has reached a cap",
    "schedule": "wants to change a schedule",
    "policy": "has settings to confirm",
    "login": "needs a login",
}


class RequestText:
    def __init__(self, request: Request, clock: Clock) -> None:
        self._request = request
        self._clock = clock

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        request = self._request
        if request.kind in ("question", "budget"):
            yield Text(exact(request.summary), "bold", overflow="fold")
        else:
            yield from _verbatim(request.summary, options.max_width)
        for option in request.options:
            yield Text.assemble(("• ", "muted"), exact(option), overflow="fold")
        if request.detail:
            yield Text(exact(request.detail), overflow="fold")
        for label, value in self._facts():
            yield Text.assemble((f"{label:<8}", "muted"), exact(value), overflow="fold")

    def _facts(self) -> Iterator[tuple[str, str]]:
        request = self._request
        if request.rule:
            yield "Rule", request.rule
        if request.setting:
            entries = ", ".join(f'"{entry}"' for entry in request.entries)
            shared = request.setting == "allow" and request.agent != MAIN_AGENT
            reach = f", for {request.agent} in every workspace" if shared else ""
            yield "Always", f"adds {entries} to {request.setting}{reach}"
        if request.domain:
            yield "Parent", f'adds "{request.domain}" to allow_hosts'
        if request.expires_at:
            yield "Expires", f"{self._clock.when(request.expires_at)}, as a denial"


def _verbatim(text: str, width: int) -> Iterator[Text]:
    """Keeps every space, and tells a line that was wrapped from one that was broken."""
    for line in exact(text).split("\n"):
        for index, part in enumerate(chop_cells(line, max(width - 2, 2)) or [""]):
            yield Text.assemble(("↪ " if index else "┃ ", "warning"), (part, "bold"), no_wrap=True)
