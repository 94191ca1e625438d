"""Keeps one inbox request open for each AGENTS.md that does not count yet."""

from collections.abc import Iterator
from pathlib import Path

from clai_tui.protocol.inbox import Need, Request
from clai_tui.runtime.services import Services
from clai_tui.sandbox.instructions import NAME, Version


class HeldChanges:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._instructions = services.sandbox.policy.instructions
        services.inbox.is_moot["instructions"] = lambda request: self._asked_about(request) is None
        services.inbox.carry_out["instructions"] = self._approve

    def workspaces(self) -> Iterator[tuple[str, Path]]:
        for name, workspace in self._services.config.known.items():
            if str(workspace.folder) in self._instructions.held:
                yield name, workspace.folder

    def ask(self) -> None:
        """A denial holds until the file changes."""
        services = self._services
        services.inbox.pending()  # closes those that are moot
        for name, folder in list(self.workspaces()):
            counted, found = self._instructions.versions(str(folder))
            last = services.journal.store.requests.last_about(name, "instructions")
            denied = last and last.status == "denied" and last.entries == (found.digest,)
            if counted != found and not denied:
                need = Need(
                    kind="instructions",
                    summary=f"{NAME} changed (version {found.digest})",
                    detail=services.masker().mask(found.changes_from(counted)),
                    rule="every agent here follows this file, but not this change until you approve it",
                    entries=(found.digest,),
                )
                services.inbox.post(name, need)

    def _asked_about(self, request: Request) -> tuple[str, Version] | None:
        """The folder and the version, if that one still waits."""
        if workspace := self._services.config.known.get(request.workspace):
            counted, found = self._instructions.versions(str(workspace.folder))
            if counted != found and (found.digest,) == request.entries:
                return str(workspace.folder), found
        return None

    def _approve(self, request: Request) -> None:
        if asked := self._asked_about(request):
            self._instructions.approve(*asked)
