"""A workspace that is leaving this machine stands still, through restarts, until its move ends."""

from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.runtime.schedules.scheduler import Scheduler
from clai_tui.runtime.services import Services
from clai_tui.store.moves import MoveRecords
from clai_tui.store.webhooks import Deliveries


class Holds:
    def __init__(self, services: Services, scheduler: Scheduler) -> None:
        self._services, self._scheduler = services, scheduler
        self._records = MoveRecords(services.journal.store.db)
        self.transfers = self._records.holds()
        """By workspace."""
        for workspace in self.transfers:
            scheduler.hold(workspace, True)
        services.journal.reactors.append(self._refuse_runs)

    def hold(self, workspace: str, transfer: str) -> None:
        if self.transfers.get(workspace) == transfer:
            return
        self._services.config.refresh()
        schedules = self._services.config.workspace(workspace).settings.schedules
        self.check(workspace)
        states = self._services.config.states.items()
        if waiting := [name for name, state in states if name != workspace and workspace in state.follows()]:
            raise Conflict(
                f"{waiting[0]} has a schedule that runs after {workspace}, and would stop without it. "
                f"Change that schedule, or move {waiting[0]} first."
            )
        if going := self._services.journal.store.runs.unfinished(workspace):
            raise Conflict(f"{workspace} has an unfinished run, {going[0].id}. Wait for it, or cancel it.")
        for name, schedule in schedules.items():
            if schedule.webhook and Deliveries(self._records.db).count_waiting((workspace, name)):
                raise Conflict(
                    f"Deliveries to the webhook of {workspace}/{name} wait for their runs, and would be "
                    "lost. Let them run, or remove that schedule."
                )
        with self._services.journal.transaction():
            self._records.hold(workspace, transfer)
        self.transfers[workspace] = transfer
        self._scheduler.hold(workspace, True)

    def release(self, workspace: str) -> None:
        with self._services.journal.transaction():
            self._records.release(workspace)
        self.transfers.pop(workspace, None)
        self._scheduler.hold(workspace, False)

    def check(self, workspace: str) -> None:
        if workspace in self.transfers:
            raise Conflict(f"{workspace} is being moved to another machine. See `clai move --help`.")

    def _refuse_runs(self, event: DurableEvent) -> None:
        if self.transfers and isinstance(event, RunChanged) and not event.run.finished:
            self.check(event.workspace)
