"""When a schedule's runs could have written files: while one of their tool calls was executing."""

from dataclasses import dataclass

from clai_tui.store.store import Store

_FILE_CLOCK_LAG = 0.02
"""The kernel stamps files with the time of its last tick."""
_ONLY_WAIT = {"delegate", "ask_user", "request_access"}
_RUNS = 50
_CALLS = 100_000


@dataclass(frozen=True)
class Spans:
    spans: list[tuple[float, float]]

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __contains__(self, time: float) -> bool:
        return any(start <= time <= end for start, end in self.spans)


def writing_times(store: Store, workspace: str, schedule: str, since: float) -> Spans:
    spans = []
    for top in store.runs.newest(workspace, schedule, False, _RUNS):
        if not top.finished_at or top.finished_at.timestamp() < since:
            continue
        family = store.runs.with_tasks([top.id])
        messages = [message for run in family for message in store.messages.of_run(run.id)]
        ends = {result.call: message.at for message in messages for result in message.results}
        for entry in store.audit.newest(None, [run.id for run in family], _CALLS):
            if entry.call and entry.decision == "allowed" and entry.action not in _ONLY_WAIT:
                end = ends.get(entry.call, top.finished_at)
                spans.append((entry.at.timestamp() - _FILE_CLOCK_LAG, end.timestamp()))
    return Spans(spans)
