"""The model calls and tool calls under way, which an orderly stop lets finish."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio


class Steps:
    def __init__(self) -> None:
        self.draining = False
        self.runs: list[str] = []
        """One entry for each step under way."""

    @asynccontextmanager
    async def step(self, run: str) -> AsyncIterator[None]:
        if self.draining:
            await anyio.sleep_forever()  # the next runtime takes this step
        self.runs.append(run)
        try:
            yield
        finally:
            self.runs.remove(run)
