"""Times, money and sizes in a few cells."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.protocol.runs import Run, Usage


@dataclass(frozen=True)
class Clock:
    """Gives times of day rather than "5 minutes ago", so that an idle screen has nothing to repaint."""

    zone: tzinfo | None = None
    stopped_at: datetime | None = None

    def now(self) -> datetime:
        return (self.stopped_at or datetime.now(UTC)).astimezone(self.zone)

    def when(self, moment: datetime) -> str:
        local, now = moment.astimezone(self.zone), self.now()
        if local.date() == now.date():
            return f"{local:%H:%M}"
        if abs((local.date() - now.date()).days) < 7:
            return f"{local:%a %H:%M}"
        return f"{local:%b} {local.day} {local:%H:%M}" if local.year == now.year else f"{local:%Y-%m-%d}"


def spend(usage: Usage) -> str:
    """Tokens stand in for the dollars of a model with no known price."""
    dollars = "<$0.01" if 0 < usage.cost_usd < 0.005 else f"${usage.cost_usd:,.2f}"
    if not usage.unpriced_tokens:
        return dollars
    tokens = f"{short_number(usage.unpriced_tokens)} tok"
    return f"{dollars} + {tokens}" if usage.cost_usd else tokens


def short_number(number: int) -> str:
    for size, unit in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.1f}{unit}"
    return str(number)


def is_paused(schedule: ScheduleInfo) -> bool:
    return not schedule.enabled or schedule.paused_reason is not None


def origin(run: Run) -> str:
    if run.trigger == "schedule":
        return f"schedule {run.schedule}"
    if run.trigger == "wake":
        return "task result"
    if run.pipeline:
        return f"step {run.step}" if run.step else f"pipeline {run.pipeline}"
    return f"task for {run.agent}" if run.trigger == "delegate" else "chat"
