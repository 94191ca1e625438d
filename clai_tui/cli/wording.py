"""Records as short plain text."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime

from clai_tui.protocol.call_words import arguments_of, subject_of
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import ToolCall, ToolResult
from clai_tui.protocol.plain_text import count, dollars, exact, one_line
from clai_tui.protocol.runs import Usage


def clock(at: datetime | None) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M:%S}" if at else ""


def relative(at: datetime | None) -> str:
    if at is None:
        return ""
    ahead = (at - datetime.now(UTC)).total_seconds()
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next(((unit, size) for unit, size in units if abs(ahead) >= 2 * size), ("s", 1))
    return f"in {ahead / size:.0f}{unit}" if ahead >= 1 else f"{abs(ahead) / size:.0f}{unit} ago"


def money(usage: Usage) -> str:
    """A model with no known price is never shown as free."""
    if not usage.unpriced_tokens:
        return dollars(usage.cost_usd)
    return f"{dollars(usage.cost_usd)} + unpriced" if usage.cost_usd else "unpriced"


def spending(usage: Usage) -> str:
    return f"{count(usage.tokens, 'token')}, {money(usage)}"


def describe_call(call: ToolCall) -> str:
    if call.name == "delegate" and (agent := arguments_of(call).get("agent")):
        return f"delegate to {agent}: {subject_of(call)}"
    return f"{call.name} {subject_of(call)}".rstrip()


def trouble(result: ToolResult) -> str:
    """How a call went wrong; empty if it did not."""
    if result.denied:
        return "denied"
    if result.exit_code:
        return f"exit code {result.exit_code}"
    return "error" if result.is_error else ""


def request_card(request: Request, agent: str) -> str:
    """Exactly what is asked for, why, and how to answer."""
    asker = f"{request.workspace}, agent {agent}" if agent else request.workspace
    lines = [f"{request.id}  {request.kind}  {one_line(asker)}"]
    # The margin keeps a line of the agent's from passing for one of ours.
    lines += [f"  | {line}" for line in exact(request.summary).split("\n")]
    lines += [f"  > {line}" for line in exact(request.detail).split("\n") if request.detail]
    lines += [f"  {label:9}{_exact_line(text)}" for label, text in _request_facts(request) if text]
    return "\n".join(lines)


def _request_facts(request: Request) -> Iterator[tuple[str, str]]:
    id = shlex.quote(request.id)  # a host chose it, and these lines get pasted
    yield "rule", request.rule
    yield from (("option", option) for option in request.options)
    yield "expires", relative(request.expires_at)
    if request.kind == "question":
        yield "answer", f"clai answer {id} TEXT"
    elif request.kind == "login":
        yield "log in", f"clai mcp login {shlex.join(request.entries[:1])}"
    else:
        yield "approve", f"clai approve {id}"
    if request.kind == "budget":
        yield "new cap", f"clai answer {id} NUMBER"
    if request.setting:
        entries = ", ".join(request.entries)
        yield "always", f"clai approve {id} --always  (adds to {request.setting}: {entries})"
    if request.domain:
        yield "domain", f"clai approve {id} --domain  (allows {request.domain})"
    yield "deny", f"clai deny {id} [--reason TEXT]"


def _exact_line(text: str) -> str:
    return exact(text).replace("\n", "\\n")
