"""The time a run has worked, which leaves out waits for a person and for disk space."""

from clai_tui.runtime.clock import Clock


class Stopwatch:
    def __init__(self, clock: Clock, seconds: float) -> None:
        self._clock = clock
        self._seconds = seconds
        self._since = clock.monotonic()
        self._pauses: set[str] = set()

    @property
    def seconds(self) -> float:
        return self._seconds + (0 if self._pauses else self._clock.monotonic() - self._since)

    def set_paused(self, cause: str, paused: bool) -> None:
        self._seconds, self._since = self.seconds, self._clock.monotonic()
        (self._pauses.add if paused else self._pauses.discard)(cause)

    async def reach(self, limit: float) -> None:
        while (left := limit - self.seconds) > 0:
            await self._clock.sleep(max(left, 1) if self._pauses else left)
