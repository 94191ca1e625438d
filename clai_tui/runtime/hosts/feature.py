"""Keeps one `Host` for each `[hosts.NAME]`, and the moves between them going."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup

from clai_tui.config.models.hosts import HostSettings
from clai_tui.protocol.commands import Command
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.events import Event
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.hosts import LOCAL
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.hosts.holds import Holds
from clai_tui.runtime.schedules.scheduler import Scheduler
from clai_tui.runtime.services import Services
from clai_tui.store.moves import MoveRecords

if TYPE_CHECKING:
    from clai_tui.runtime.hosts.host import Host
    from clai_tui.runtime.hosts.moves import Moves
    from clai_tui.runtime.hosts.transfers import Transfers


class Hosts(Feature):
    here: Callable[[Command[Any]], Awaitable[Any]]
    """Carries out a command on this machine. The server sets it."""
    tasks: TaskGroup

    def __init__(self, services: Services, scheduler: Scheduler) -> None:
        self.services = services
        self.holds = Holds(services, scheduler)
        self.records = MoveRecords(services.journal.store.db)
        self.listeners: list[Callable[[Event | None], None]] = []
        """Told each change of a host's fleet, or None when all should be read again."""
        self._hosts: dict[str, Host] = {}
        self._serving = False
        services.config.listeners.append(self._settings_changed)

    @cached_property
    def moves(self) -> Moves:
        from clai_tui.runtime.hosts.moves import Moves

        return Moves(self)

    @cached_property
    def transfers(self) -> Transfers:
        from clai_tui.runtime.hosts.transfers import Transfers

        return Transfers(self)

    @property
    def known(self) -> dict[str, Host]:
        return self._hosts

    def current(self) -> dict[str, Host]:
        """With an edit of config.toml that nobody has noticed yet."""
        self.services.config.home()
        return self._hosts

    def named(self, name: str) -> Host:
        if not (host := self.current().get(name)):
            raise NotFound(f'There is no host "{name[:80]}". `clai host list` names them.')
        return host

    def start(self, name: str, settings: HostSettings) -> Host:
        from clai_tui.runtime.hosts.host import Host

        file = self.services.config.paths.state / "hosts" / f"{name}.json"
        host = Host(name, settings, file, self.services.journal.clock, self._tell)
        self.tasks.start_soon(host.serve)
        return host

    def adopt(self, host: Host) -> None:
        """One that was tested, just before its settings are saved."""
        self._hosts[host.name] = host

    async def serve(self) -> None:
        try:
            async with anyio.create_task_group() as self.tasks:
                self._serving = True
                self.follow_settings()
                self.restate()
                if self.records.all():
                    self.moves.resume()
                await anyio.sleep_forever()
        finally:
            self._serving = False
            self._hosts.clear()

    async def diagnose(self) -> Sequence[Finding]:
        findings = []
        for info in (host.info() for host in self.current().values()):
            name = f"Host {info.name}"
            if info.problem:
                findings.append(Finding(name, "warning", info.problem, f"clai host connect {info.name}"))
            elif info.version not in (None, VERSION):
                detail = f"It has clai {info.version}, and this is {VERSION}."
                findings.append(Finding(name, "warning", detail, "Upgrade the older of the two."))
            else:
                findings.append(Finding(name, "ok", f"{info.ssh} is {info.state}."))
        return findings

    def follow_settings(self) -> None:
        home = self.services.config.last_good_home
        wanted = {name: each for name, each in (home.hosts if home else {}).items() if name != LOCAL}
        for name, host in list(self._hosts.items()):
            if wanted.get(name) != host.settings:
                self._hosts.pop(name).retire()
                with suppress(OSError):
                    host.file.unlink()
                self._tell(None)
        for name in wanted.keys() - self._hosts.keys():
            self._hosts[name] = self.start(name, wanted[name])
            self._tell(None)

    def show_anew(self) -> None:
        self._tell(None)

    def _settings_changed(self, workspace: str | None) -> None:
        if workspace is None and self._serving:
            self.follow_settings()

    def _tell(self, event: Event | None) -> None:
        if event is None:
            self.restate()
        for hear in self.listeners:
            hear(event)

    def restate(self) -> None:
        stale = [f"{name} is stale: {h.problem}" for name, h in sorted(self._hosts.items()) if h.problem]
        moves = self.records.all()
        stuck = [f"The move of {m.workspace} waits: {m.problem}" for m in moves if m.problem]
        held = [
            f"Nothing runs in {name} while another machine moves it. "
            f"If that one is gone for good: clai move {name} --cancel --force"
            for name, transfer in self.holds.transfers.items()
            if transfer not in {move.id for move in moves}
        ]
        if (problem := " ".join([*stale, *stuck, *held]) or None) != self.problem:
            self.problem = problem
            self.services.changed(None)
