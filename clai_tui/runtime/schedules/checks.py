"""A check's result, and how it differs from the last one that a run dealt with."""

from difflib import unified_diff

from msgspec import Struct

from clai_tui.protocol.runs import Run
from clai_tui.store.schedules import Schedules

_DIFF_LINES = 1000
"""difflib takes quadratic time, so longer outputs are given without a diff."""


class CheckResult(Struct, frozen=True):
    run: str
    command: str
    exit_code: int
    output: str


def describe_change(before: CheckResult | None, now: CheckResult) -> str | None:
    """None when nothing changed."""
    result = f"<check_output>\n{now.output}\n</check_output>"
    if before is None or before.command != now.command:
        return f"The check `{now.command}` ran for the first time, with exit code {now.exit_code}.\n{result}"
    if (before.exit_code, before.output) == (now.exit_code, now.output):
        return None
    code = f"Exit code {now.exit_code}" + (f", was {before.exit_code}" * (before.exit_code != now.exit_code))
    text = f"The result of the check `{now.command}` changed. {code}.\n{result}"
    old, new = before.output.splitlines(), now.output.splitlines()
    if old == new:
        return text
    if max(len(old), len(new)) > _DIFF_LINES:
        return f"{text}\n<previous_check_output>\n{before.output}\n</previous_check_output>"
    diff = "\n".join(unified_diff(old, new, "before", "now", n=0, lineterm=""))
    return f"{text}\n<check_diff>\n{diff}\n</check_diff>"


def mark_handled(schedules: Schedules, run: Run, name: str) -> None:
    latest = schedules.note(run.workspace, name, "check_latest", CheckResult)
    if latest and latest.run == run.id:
        schedules.save_note(run.workspace, name, "check_handled", latest)
