"""What an alert says, and which alerts count as the same."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from textwrap import indent

from msgspec import Struct

from clai_tui.config.masking import Masker
from clai_tui.protocol.inbox import Request, RequestKind
from clai_tui.protocol.plain_text import exact, one_line, printable
from clai_tui.protocol.runs import Run
from clai_tui.store.outbox import Letter

LONGEST_QUOTE = 1000
_LONGEST_BATCH = 4000
_LATE_SECONDS = 600

_ENDINGS = {"failed": "failed", "blocked": "is blocked", "alert": "raised an alert"}
_WANTS: dict[RequestKind, str] = {
    "command": "a command waits for approval",
    "path": "access to a path waits for approval",
    "host": "access to a host waits for approval",
    "question": "a question waits for an answer",
    "budget": "a run reached its cap",
    "schedule": "a schedule change waits for approval",
    "policy": "new settings wait for confirmation",
    "instructions": "a change to AGENTS.md waits for approval",
    "login": "an MCP server needs login",
}


class Alert(Struct, frozen=True, kw_only=True):
    workspace: str
    subject: str
    cause: str
    """Alerts with the same workspace, subject and cause are repeats."""
    title: str
    text: str


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def clean(text: str, masker: Masker) -> str:
    """Masked on both sides of `printable`, which can both break up and piece together a secret."""
    return masker.mask(printable(masker.mask(text))).strip()


def subject_of(run: Run) -> str:
    return f"schedule:{run.schedule}" if run.schedule else "chat"


def about_run(run: Run, masker: Masker) -> Alert | None:
    if run.outcome not in _ENDINGS:
        return None
    summary = clean(run.report.summary if run.report and run.outcome == "alert" else run.summary, masker)
    # An error's durations and ids differ every time; in an agent's own words every figure may matter.
    cause = summary if run.report else run.error_kind or re.sub(r"[\d.]{4,}|\d+(?=\s?m?s\b)", "", summary)
    what = f"schedule {run.schedule}" if run.schedule else "a run"
    return Alert(
        workspace=run.workspace,
        subject=subject_of(run),
        cause=digest(f"{run.outcome} {cause}"),
        title=one_line(f"{run.workspace}: {what} {_ENDINGS[run.outcome]}"),
        text=f"{_cut(summary)}\n\nDetails: clai show {run.id}",
    )


def about_request(request: Request, masker: Masker) -> Alert:
    # Indented, so that an agent's text cannot pass for the lines below it.
    lines = [indent(_cut(exact(masker.mask(request.summary))), "    "), ""]
    facts = {"Why": request.rule, "Detail": request.detail, "Options": " | ".join(request.options)}
    lines += [f"{name}: {one_line(clean(fact, masker), 300)}" for name, fact in facts.items() if fact]
    if request.expires_at:
        lines.append(f"Expires: {moment(request.expires_at.timestamp())}")
    if request.kind == "question":
        lines.append(f'Answer: clai answer {request.id} "TEXT"')
    elif request.kind == "login":
        lines += [f"Log in: clai mcp login {request.entries[0]}", f"Dismiss: clai deny {request.id}"]
    elif request.kind == "budget":
        lines += [f"Raise it: clai approve {request.id}", f"Stop: clai deny {request.id}"]
    else:
        lines += [f"Allow: clai approve {request.id}", f"Refuse: clai deny {request.id}"]
    title = one_line(f"{request.workspace}: {_WANTS[request.kind]}")
    return Alert(
        workspace=request.workspace, subject="request", cause=request.id, title=title, text="\n".join(lines)
    )


def with_count(text: str, repeats: int, since: float) -> str:
    times = "once more" if repeats == 1 else f"{repeats} more times"
    return f"{text}\n\nThis happened {times} since the alert of {moment(since)}."


def batch(letters: Sequence[Letter], now: float) -> Letter:
    """As many as fit in one message, numbered like the last of them."""
    first, *others = letters
    text, last = _dated(first, now), first
    for letter in others:
        longer = f"{text}\n\n--\n{letter.title}\n{_dated(letter, now)}"
        if len(longer) > _LONGEST_BATCH:
            break
        text, last = longer, letter
    more = letters.index(last)
    return Letter(last.n, last.at, f"{first.title} (and {more} more)" if more else first.title, text)


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC).astimezone():%Y-%m-%d %H:%M %Z}"


def _dated(letter: Letter, now: float) -> str:
    return f"{letter.text}\n(From {moment(letter.at)}.)" if now - letter.at > _LATE_SECONDS else letter.text


def _cut(text: str) -> str:
    left_out = len(text) - LONGEST_QUOTE
    return f"{text[:LONGEST_QUOTE]}… [{left_out} more characters; see clai]" if left_out > 0 else text
