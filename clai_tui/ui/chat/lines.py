"""The one-line parts of a transcript: a run's header, a tool call, folded thinking."""

import json
from difflib import unified_diff

from rich.text import Text

from clai_tui.protocol.call_words import arguments_of, subject_of
from clai_tui.protocol.changes import Changes
from clai_tui.protocol.messages import ToolCall, ToolResult
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.runs import Run
from clai_tui.ui.look import MARKS, Mark, fit, line, outcome
from clai_tui.ui.wording import origin, spend

_MOST_COMPARED_LINES = 400


def draw_header(width: int, run: Run, time: str) -> Text:
    left = Text.assemble(("── ", "faint"), line(origin(run), "bold"), (f" · {time} ", "muted"))
    if run.model and run.model_rule not in (None, "", "default_model"):
        left += Text.assemble(("· ", "muted"), line(f"{run.model} ({run.model_rule})", "muted"), " ")
    if run.status in ("skipped", "missed") and run.error:
        left += Text.assemble(("· ", "muted"), line(run.error, "muted"), " ")
    right = Text.assemble(" ", outcome(run))
    if run.usage.tokens:
        right.append(f" · {spend(run.usage)}", "muted")
    return fit(left, right, width, "─", "faint")


def draw_chat_start(width: int, title: str, again: bool) -> Text:
    label = "Back in" if again else "New chat:"
    left = Text.assemble(("══ ", "primary"), (f"{label} ", "primary"), line(title, "bold"), " ")
    return fit(left, Text(), width, "═", "primary")


def draw_step(width: int, heading: str, step: Run, expanded: bool) -> Text:
    left = Text.assemble((f"{_arrow(expanded)} ", "muted"), line(heading, "bold"))
    if step.model:
        left += Text.assemble((" · ", "muted"), line(step.model, "muted"))
    right = Text.assemble(outcome(step), (f" · {spend(step.usage)}" if step.usage.tokens else "", "muted"))
    return fit(left, right, width)


def draw_changes(width: int, changes: Changes, keys: str) -> Text:
    words = f"± {count(len(changes.files), 'file')} changed{', then undone' if changes.undone_by else ''}: "
    paths = line(", ".join(file.path for file in changes.files[:20]), "muted")
    return fit(Text.assemble((words, "busy"), paths), Text(keys, "muted"), width)


def draw_fold(width: int, label: str, glimpse: str, expanded: bool) -> Text:
    left = Text.assemble((f"{_arrow(expanded)} {label} ", "muted"))
    return fit(
        left if expanded else left + Text.assemble(line(glimpse, "muted"), style="italic"), Text(), width
    )


def draw_call(
    width: int, call: ToolCall, result: ToolResult | None, pending: str, task: Run | None, expanded: bool
) -> Text:
    """`pending` is the call's state while it has no result."""
    subject = subject_of(call)
    if task:
        subject = f"{task.agent}: {subject}"
    mark, note = _verdict(result, pending)
    if task and task.background:
        mark, note = MARKS[task.outcome], f"in the background: {task.outcome}"
    left = Text.assemble((f"{_arrow(expanded)} ", "muted"), mark, " ", line(call.name, "bold"), " ")
    return fit(left + line(subject), Text(note, "muted" if mark.role == "good" else mark.role), width)


def _verdict(result: ToolResult | None, pending: str) -> tuple[Mark, str]:
    if result is None:
        return MARKS[pending], "no result" if pending == "cancelled" else pending
    if result.denied:
        return MARKS["warnings"], "denied"
    if result.exit_code:
        return MARKS["failed"], f"exit {result.exit_code}"
    if result.is_error:
        return MARKS["failed"], "error"
    lines = result.text.rstrip().count("\n") + 1
    return MARKS["ok"], count(lines, "line") if lines > 1 else ""


def _arrow(expanded: bool) -> str:
    return "▾" if expanded else "▸"


def patch_of(call: ToolCall) -> str | None:
    """What a call that writes or edits a file asks for."""
    match call.name, arguments_of(call):
        case "edit_file", {"old": str(old), "new": str(new)}:
            before, after = old.splitlines(), new.splitlines()
        case "write_file", {"content": str(content)}:
            before, after = [], content.splitlines()
        case _:
            return None
    if not before or len(before) + len(after) > _MOST_COMPARED_LINES:
        return "\n".join([*(f"-{text}" for text in before), *(f"+{text}" for text in after)])
    return "\n".join(list(unified_diff(before, after, n=_MOST_COMPARED_LINES, lineterm=""))[3:])


def spelled_out(call: ToolCall) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments_of(call).items()
    )
