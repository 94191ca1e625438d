"""When each workspace next needs a visit. Asking what is due costs nothing while nothing is."""

from heapq import heapify, heappop, heappush


class Agenda:
    def __init__(self) -> None:
        self._times: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []

    def set(self, workspace: str, time: float | None) -> None:
        if time is None:
            self._times.pop(workspace, None)
        elif time != self._times.get(workspace):
            self._times[workspace] = time
            heappush(self._heap, (time, workspace))
            if len(self._heap) > 2 * len(self._times):  # mostly superseded entries
                self._heap = [(time, name) for name, time in self._times.items()]
                heapify(self._heap)

    def earliest(self) -> float:
        return self._heap[0][0] if self._heap else float("inf")

    def take_due(self, now: float) -> list[str]:
        due = []
        while self.earliest() <= now:
            time, workspace = heappop(self._heap)
            if self._times.get(workspace) == time:
                del self._times[workspace]
                due.append(workspace)
        return due
