"""Deletes history, only under the `keep_history` that the user set."""

from contextlib import suppress
from datetime import timedelta

import anyio

from clai_tui.config.live import LiveConfig
from clai_tui.runtime.journal import DiskFull, Journal

_EVERY_SECONDS = 3600
_BATCH = 100


async def enforce_retention(journal: Journal, config: LiveConfig) -> None:
    runs = journal.store.runs
    while True:
        if keep := config.home().keep_history:
            before = journal.clock.now() - timedelta(seconds=keep)
            with suppress(DiskFull):
                while expired := runs.expired(before, _BATCH):
                    with journal.transaction():
                        runs.delete(*expired)
                        journal.store.events.forget_before(before)  # they hold copies of the messages
                    await anyio.sleep(0.01)
        await journal.clock.sleep(_EVERY_SECONDS)
