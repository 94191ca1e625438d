"""Cells that several pages' tables have."""

from datetime import datetime

from rich.text import Text

from clai_tui.protocol.runs import Run
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.wording import spend

TIME_WIDTH = len("Mar 15 14:10")
OUTCOME_WIDTH = len("□ cancelled")


def time_of(link: Link, moment: datetime | None, role: str = "") -> Text:
    return Text(link.clock.when(moment) if moment else "", role)


def took(run: Run | None) -> Text:
    if not (run and run.started_at and run.finished_at):
        return Text()
    minutes, seconds = divmod(round((run.finished_at - run.started_at).total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    words = f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
    return Text(words, "muted")


def cost(run: Run | None) -> Text:
    return Text(spend(run.usage) if run and run.usage.tokens else "", "muted")


def result(run: Run) -> Text:
    return line(run.summary or run.title)
