"""Which schedules wait for which runs: the `after` key, indexed."""

from collections import defaultdict
from collections.abc import Iterable

from clai_tui.protocol.runs import Run
from clai_tui.runtime.schedules.schedule import Schedule


class Followers:
    def __init__(self) -> None:
        self._by_source: dict[str | None, dict[tuple[str, str], Schedule]] = defaultdict(dict)
        self._by_workspace: dict[str, list[Schedule]] = {}

    def follow(self, workspace: str, schedules: Iterable[Schedule]) -> None:
        """Replace a workspace's schedules."""
        for schedule in self._by_workspace.pop(workspace, ()):
            del self._by_source[schedule.settings.after][workspace, schedule.name]
        for schedule in schedules:
            if schedule.settings.after:
                self._by_workspace.setdefault(workspace, []).append(schedule)
                self._by_source[schedule.settings.after][workspace, schedule.name] = schedule

    def of(self, run: Run) -> list[Schedule]:
        sources = {run.workspace, source_of(run)}
        return [
            schedule for source in sorted(sources) for schedule in self._by_source.get(source, {}).values()
        ]


def source_of(run: Run) -> str:
    return f"{run.workspace}/{run.schedule}" if run.schedule else run.workspace
