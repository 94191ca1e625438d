"""Time, in one place so that tests can run a month in seconds."""

import time
from datetime import UTC, date, datetime

import anyio


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    def today(self) -> date:
        """In the machine's timezone."""
        return self.now().astimezone().date()
