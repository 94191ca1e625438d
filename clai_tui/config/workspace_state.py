"""One workspace's file, and which version of it counts."""

import logging
from contextlib import suppress
from pathlib import Path

from clai_tui.config.accepted import HeldAgent, Records
from clai_tui.config.disk import read_if_present, replace_file
from clai_tui.config.documents import Document, parse
from clai_tui.config.errors import ConfigError
from clai_tui.config.library import teammates
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.paths import Paths
from clai_tui.config.places import Place, comes_from_elsewhere
from clai_tui.config.watched_file import WatchedFile
from clai_tui.config.widening import steering, widening

log = logging.getLogger(__name__)


class WorkspaceState:
    def __init__(self, paths: Paths, name: str, place: Place, records: Records, read_only: bool) -> None:
        self.name = name
        self.place = place
        self.folder = Path(place.folder)
        self.accepted: Document[WorkspaceSettings] | None = None
        """The last version that was good and needs no confirmation."""
        self.errors: list[ConfigError] = []
        self.misplaced = False
        self.unconfirmed: tuple[str, ...] = ()
        self._paths = paths
        self._records = records
        self._read_only = read_only
        self._doubted = False
        self._held: tuple[HeldAgent, ...] = ()
        path = paths.workspace_file(name)
        if record := records.load(name, self.folder):
            self._doubted, self._held = record.doubted, record.held
            with suppress(ConfigError):
                self.accepted = parse(path, record.text, WorkspaceSettings)
        self.file = WatchedFile(path, WorkspaceSettings, widening, self.accepted)
        self.file.refresh()

    @property
    def written(self) -> Document[WorkspaceSettings]:
        """The file's last valid content. A folder that never had the file has the defaults."""
        return self.file.document or self._defaults()

    @property
    def baseline(self) -> Document[WorkspaceSettings]:
        return self.accepted or self._defaults()

    def agents(self) -> set[str]:
        """The library files that it depends on."""
        written, counted = self.written.settings, self.baseline.settings
        return {*teammates(written), *(() if counted is written else teammates(counted))}

    def follows(self) -> set[str]:
        """The workspaces that its schedules name in `after`."""
        schedules = self.written.settings.schedules.values()
        return {schedule.after.partition("/")[0] for schedule in schedules if schedule.after}

    def waiting_grants(self) -> tuple[str, ...]:
        """What the file grants that only a person can put into effect."""
        old, new = self.baseline.settings, self.written.settings
        if old == new and not self._held:
            return ()
        if not (self._doubted or comes_from_elsewhere(self._paths, self.name, self.place)):
            return ()
        grants = widening(old, new) + tuple(grant for agent in self._held for grant in agent.grants)
        if grants or self._doubted or self.accepted is None:
            grants += steering(old, new)
        return grants

    def take_written(self) -> None:
        """The file has no errors: it counts now, or waits."""
        self.unconfirmed = self.waiting_grants()
        self.keep(self.baseline if self.unconfirmed else self.written, bool(self.unconfirmed))

    def keep(self, document: Document[WorkspaceSettings], doubted: bool) -> None:
        """Like `accept`, but a full disk must not keep a revocation from counting."""
        try:
            self.accept(document, doubted)
        except OSError as error:
            log.warning("cannot record the settings of %s: %s", self.name, error)
            self.accepted, self._doubted = document, doubted

    def accept(self, document: Document[WorkspaceSettings], doubted: bool = False) -> None:
        if self._held and not doubted:
            self._release_held()
        if not self._read_only and (document.text, doubted) != (self.baseline.text, self._doubted):
            # Losing a first record costs at most a question; syncing each would slow a large fleet's start.
            durable = self.accepted is not None
            self._records.save(self.name, self.folder, document.text, doubted, durable, self._held)
        self.accepted, self._doubted = document, doubted

    def copy_record(self, name: str, folder: Path) -> None:
        """For the same workspace under another name."""
        if self.accepted:
            self._records.save(name, folder, self.accepted.text, self._doubted, True, self._held)

    def _release_held(self) -> None:
        for agent in self._held:
            file = self._paths.agent_file(agent.name)
            if read_if_present(file) == agent.tamed.encode():  # the operator's own edit stays
                replace_file(file, agent.whole.encode())
        self._held = ()

    def _defaults(self) -> Document[WorkspaceSettings]:
        return Document(self.file.path, "", WorkspaceSettings())
