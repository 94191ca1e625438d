"""What has happened since the runtime started, for the metrics."""

from collections import Counter

from clai_tui.protocol.events import DurableEvent, RunChanged


class Tally:
    def __init__(self) -> None:
        self.runs: Counter[tuple[str, str]] = Counter()
        """By workspace and outcome."""
        self.refusals: Counter[int] = Counter()
        """At the TCP listener's door, by status."""

    def hear(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged) and event.run.finished and not event.run.parent:
            self.runs[event.workspace, event.run.outcome] += 1
