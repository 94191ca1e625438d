"""What a finished run means for its schedule."""

from msgspec.structs import replace

from clai_tui.protocol.runs import Run
from clai_tui.store.schedules import ScheduleState

FAILURES_BEFORE_PAUSE = 5
_SUMMARY_CHARACTERS = 2000
_PAUSING_ERRORS = {
    "auth": "The provider refused its key",
    "billing": "The provider refused it for a billing reason",
}


def summary_of(run: Run) -> str:
    text = run.summary.strip()
    return text if len(text) <= _SUMMARY_CHARACTERS else text[:_SUMMARY_CHARACTERS] + " […]"


def pauses(state: ScheduleState | None, run: Run) -> bool:
    """Whether this ending pauses the schedule, given its state from before the ending."""
    if state is None or state.run != run.id or state.paused_reason:
        return False
    return bool(after_run(state, run).paused_reason)


def after_run(state: ScheduleState, run: Run) -> ScheduleState:
    state = replace(state, run=None, run_causes=(), last_run_at=run.finished_at, last_outcome=run.outcome)
    if run.succeeded:
        return replace(state, failures=0, summary=summary_of(run))
    if run.status == "skipped":  # its check worked, and no change is pending
        return replace(state, failures=0)
    if run.report:
        state = replace(state, summary=f"({run.status}) {summary_of(run)}")
    if run.status != "failed":
        return state
    state = replace(state, failures=state.failures + 1)
    cause = _PAUSING_ERRORS.get(run.error_kind or "")
    if not cause and state.failures >= FAILURES_BEFORE_PAUSE:
        cause = f"It failed {state.failures} times in a row"
    if cause and not state.paused_reason:
        return replace(state, paused=True, paused_reason=f"{cause}: {summary_of(run)}")
    return state
