"""The tables, on the one connection that writes."""

from pathlib import Path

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
        self.db = open_database(path, migrations())
        self.runs = Runs(self.db, Run)
        self.messages = Messages(self.db, Message)
        self.requests = Requests(self.db, Request)
        self.audit = Audit(self.db, AuditEntry)
        self.spending = Spending(self.db)
        self.events = Events(self.db)
        self.workspaces = Workspaces(self.db)
        self.schedules = Schedules(self.db, ScheduleState)

    def close(self) -> None:
        self.db.close()
