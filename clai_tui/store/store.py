"""The tables, on the one connection that writes."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import anyio.to_thread

from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run
from clai_tui.store.database import migrations, open_database
from clai_tui.store.events import Events
from clai_tui.store.messages import Messages
from clai_tui.store.requests import Audit, Requests
from clai_tui.store.runs import Runs
from clai_tui.store.schedules import Schedules, ScheduleState
from clai_tui.store.spending import Spending
from clai_tui.store.workspaces import Workspaces


class Store:
    """Used from the event loop's thread only. Write inside `Journal.transaction`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.db = open_database(path, migrations())
        self.runs = Runs(self.db, Run)
        self.messages = Messages(self.db, Message)
        self.requests = Requests(self.db, Request)
        self.audit = Audit(self.db, AuditEntry)
        self.spending = Spending(self.db)
        self.events = Events(self.db)
        self.workspaces = Workspaces(self.db)
        self.schedules = Schedules(self.db, ScheduleState)

    async def read_aside[T](self, read: Callable[[sqlite3.Connection], T]) -> T:
        """For a query that grows with the history: in a thread, on a connection of its own."""

        def connect_and_read() -> T:
            with self._reader() as db:
                return read(db)

        return await anyio.to_thread.run_sync(connect_and_read)

    def close(self) -> None:
        """Leaves the log's two files in place, since a disk that fills up meanwhile could not make them anew.

        SQLite deletes them as the last connection closes, unless that one only reads.
        """
        with suppress(sqlite3.Error):
            self.db.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
            with self._reader() as reader:
                reader.execute("PRAGMA user_version")
                self.db.close()
        self.db.close()

    def _reader(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro", uri=True))
