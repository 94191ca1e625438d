"""A request, with exactly what would happen and nothing cut off."""

from collections.abc import Iterable, Iterator

from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.text import Text

from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.filters import spell_out_symbols
from clai_tui.ui.link import Link
from clai_tui.ui.look import DIFF_ROLES

WANTS = {
    "command": "wants to run",
    "MCP tool": "wants to use a tool",
    "path": "wants access to",
    "AGENTS.md": "wants to change the instructions",
    "host": "wants to reach",
    "question": "asks",
    "budget": "has reached a cap",
    "schedule": "wants to change a schedule",
    "policy": "has settings to confirm",
    "instructions": "has a change to confirm",
    "login": "needs a login",
}
_SCOPES = {"once": "", "always": " always", "domain": " always, for the parent domain,"}


def kind_of(request: Request) -> str:
    """Tells kinds apart further, by words that the runtime chose and no agent can."""
    if request.kind == "command" and request.detail.startswith("A tool of the MCP server"):
        return "MCP tool"
    return "AGENTS.md" if request.rule == "every agent here follows this file" else request.kind


def spelled(text: str, link: Link) -> str:
    return spell_out_symbols(exact(text)) if link.ui.ascii else exact(text)


class _Verbatim:
    """Keeps every space, and tells a line that was wrapped from one that was broken."""

    def __init__(self, text: str, link: Link, diff: bool = False) -> None:
        self._text, self._link, self._diff = text, link, diff

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in spelled(self._text, self._link).split("\n"):
            role = DIFF_ROLES.get(line[:1], "") if self._diff else "bold"
            for index, part in enumerate(chop_cells(line, max(options.max_width - 2, 2)) or [""]):
                yield Text.assemble(("↪ " if index else "┃ ", "warning"), (part, role), no_wrap=True)


def _facts(facts: Iterable[tuple[str, str]], link: Link) -> Iterator[Text]:
    for label, value in facts:
        if value:
            yield Text.assemble((f"{label:<8}", "muted"), spelled(value, link), overflow="fold")


class RequestText:
    def __init__(self, request: Request, link: Link) -> None:
        self._request = request
        self._link = link

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        request, link = self._request, self._link
        if request.kind in ("question", "budget", "login"):
            yield Text(spelled(request.summary, link), "bold", overflow="fold")
        else:
            yield _Verbatim(request.summary, link)
        for option in request.options:
            yield Text.assemble(("• ", "muted"), spelled(option, link), overflow="fold")
        if kind_of(request) in ("AGENTS.md", "instructions"):
            yield _Verbatim(request.detail, link, diff=True)
        elif request.detail:
            yield Text(spelled(request.detail, link), overflow="fold")
        yield from _facts([("Rule", request.rule)], link)
        yield from _facts(self._choices() if request.status == "pending" else self._decision(), link)

    def _choices(self) -> Iterator[tuple[str, str]]:
        request = self._request
        if request.setting:
            entries = ", ".join(f'"{entry}"' for entry in request.entries)
            shared = request.setting == "allow" and request.agent != MAIN_AGENT
            reach = f", for {request.agent} in every workspace" if shared else ""
            yield "Always", f"adds {entries} to {request.setting}{reach}"
        if request.domain:
            yield "Parent", f'adds "{request.domain}" to allow_hosts'
        if request.expires_at:
            yield "Expires", f"{self._link.clock.when(request.expires_at)}, as a denial"

    def _decision(self) -> Iterator[tuple[str, str]]:
        request, when = self._request, self._link.clock.when
        yield "Asked", when(request.created_at)
        at = when(request.decided_at or request.created_at)
        yield "Closed", f"{at}, {request.status}{_SCOPES[request.scope]} by {request.decided_by}"
        yield "Reason" if request.status == "denied" else "Answer", request.answer


def call_text(entry: AuditEntry, link: Link) -> Group:
    facts = [
        ("Tool", entry.action),
        ("Rule", entry.rule),
        ("Judged", f"{link.clock.when(entry.at)}, {entry.decision} by {entry.decided_by}"),
    ]
    return Group(_Verbatim(entry.subject, link), *_facts(facts, link))
