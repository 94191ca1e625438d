"""Puts the runtime's parts together, and runs them."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import TaskStatus

from clai_tui.config.live import LiveConfig
from clai_tui.config.paths import Paths
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.runs import Report
from clai_tui.providers.pool import Providers
from clai_tui.runtime.alerts.notifier import Notifier
from clai_tui.runtime.budgets import Budgets
from clai_tui.runtime.bus import Bus
from clai_tui.runtime.cards import Cards
from clai_tui.runtime.chats import Chats
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.coding_clis import CodingClis
from clai_tui.runtime.compaction import Compaction
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.fleet import Fleet
from clai_tui.runtime.hosts.feature import Hosts
from clai_tui.runtime.inbox import Inbox
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.runtime.known_secrets import KnownSecrets
from clai_tui.runtime.mcp import Mcp
from clai_tui.runtime.mcp_logins import McpLogins
from clai_tui.runtime.memory import Memory
from clai_tui.runtime.moving.feature import Moving
from clai_tui.runtime.pipelines import Pipelines
from clai_tui.runtime.provider_slots import ProviderSlots
from clai_tui.runtime.retention import enforce_retention
from clai_tui.runtime.schedules.scheduler import Scheduler
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.skills import Skills
from clai_tui.runtime.steps import Steps
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.runtime.team import Tasks
from clai_tui.runtime.transcripts import Transcripts
from clai_tui.runtime.undo.feature import Undo
from clai_tui.runtime.workspace_tools import WorkspaceTools
from clai_tui.sandbox.network.registries import machine_registries
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.store.store import Store
from clai_tui.tools.access import RequestAccess
from clai_tui.tools.files import file_tools
from clai_tui.tools.gate import Gate
from clai_tui.tools.questions import AskUser
from clai_tui.tools.report import ReportTool
from clai_tui.tools.schedules import schedule_tools
from clai_tui.tools.shell import Bash
from clai_tui.tools.web import web_tools

_POLL_SECONDS = 0.02
_REVIVE_SECONDS = 5
_WARM_UP_AFTER_SECONDS = 0.3
log = logging.getLogger(__name__)


class Runtime:
    def __init__(self, paths: Paths, clock: Clock) -> None:
        self.paths = paths
        self.store = Store(paths.database)
        self.journal = journal = Journal(self.store, clock)
        self.config = config = LiveConfig(paths)
        self.secrets = Secrets(paths)
        config.secret_values = self.secrets.values
        self.known_secrets = KnownSecrets(config, self.secrets)
        masker = self.known_secrets.masker
        self.providers = Providers(self.secrets)
        self.sandbox = Sandbox(paths, lambda: [w.folder for w in config.known.values()], self.secrets.get)
        self.bus = bus = Bus()
        budgets = Budgets(journal, config)
        self.transcripts = Transcripts(journal, bus)
        self.inbox = Inbox(journal, config, budgets, masker)
        self.services = Services(
            journal=journal,
            config=config,
            config_changed=Signal(),
            masker=masker,
            providers=self.providers,
            slots=ProviderSlots(self._concurrency_limit),
            budgets=budgets,
            inbox=self.inbox,
            drafts=self.transcripts.drafts,
            steps=Steps(),
            gate=Gate(),
            sandbox=self.sandbox,
            secrets=self.secrets,
            lookup=self.known_secrets.lookup,
            alert=lambda *alert: self.notifier.alert(*alert),
            changed=lambda workspace: self.fleet.touch(workspace),
        )
        self.supervisor = Supervisor(self.services)
        self.notifier = Notifier(journal, config, self.secrets, masker, clock)
        self.scheduler = Scheduler(
            journal, config, self.supervisor, clock, self.notifier.alert, self.sandbox.policy
        )
        self.supervisor.preflight = self.scheduler.preflight
        self.cards = Cards(journal, config, self.scheduler.infos)
        self.fleet = Fleet(
            journal, config, bus, self.cards, lambda: self.scheduler.last_tick_at, self._problems
        )
        self.scheduler.changed.append(self.fleet.touch)
        journal.problem_listeners.append(self.fleet.touch)
        self.notifier.on_problem = self.fleet.touch
        machine_registries().agent_writable = lambda: self.sandbox.agent_writable(config.known.values())
        config.listeners.append(self._settings_changed)
        self._failed_parts: dict[str, str] = {}
        self.services.gate.add(
            Bash(self.sandbox),
            *file_tools(self.sandbox),
            *web_tools(lambda: config.home().search, self.known_secrets.lookup, self.sandbox),
            AskUser(),
            RequestAccess(self.sandbox),
            *schedule_tools(config, self.scheduler.infos),
            ReportTool(self._save_report),
        )
        self.tasks = self._add(Tasks)
        self.pipelines = self._add(Pipelines)
        self.chats = self._add(Chats)
        self.chats.listeners.append(self.transcripts.announce)
        self._add(Compaction)
        self.skills = self._add(Skills)
        self.mcp = self._add(Mcp)
        self.mcp_logins = McpLogins(self.services, self.mcp)
        self.workspace_tools = WorkspaceTools(self.services, self.mcp)
        self.moving = self._add(Moving)
        self.memory = self._add(Memory)
        self.undo = self._add(Undo)
        self._add(CodingClis)
        self.hosts = self._add(lambda services, _: Hosts(services, self.scheduler))

    async def serve(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Until cancelled. Unfinished runs stay unfinished, for the next runtime."""
        try:
            await self.secrets.load()
            self.known_secrets.changed()
            await self.sandbox.probe()
            async with anyio.create_task_group() as parts:
                parts.start_soon(self.supervisor.serve)
                background: dict[str, Callable[[], Awaitable[None]]] = {
                    "provider warm-up": self._warm_providers,
                    "disk watcher": self.journal.watch_for_space,
                    "scheduler": self.scheduler.serve,
                    "inbox": self.inbox.serve,
                    "notifier": self.notifier.serve,
                    "spare sandboxes": self.sandbox.spares.serve,
                    "fleet view": self.fleet.serve,
                    "settings watcher": self.config.watch,
                    "retention": partial(enforce_retention, self.journal, self.config),
                    **{f"{type(f).__name__} service": f.serve for f in self.services.features},
                }
                for name, part in background.items():
                    parts.start_soon(self._keep_alive, name, part)
                task_status.started()
        except anyio.get_cancelled_exc_class():
            with suppress(DiskFull), self.journal.transaction():
                self.store.runs.count_restart(-1)  # an orderly stop is not held against a run
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await self.providers.aclose()

    @property
    def idle(self) -> bool:
        """A run that waits, for a person or for settings to be mended, does so in the next runtime too."""
        return not self.services.steps.runs

    async def drain(self) -> None:
        """Start no further step, and wait for those under way, unless a person or the disk holds them up."""
        steps = self.services.steps
        steps.draining = True
        while not self.journal.problem and any(
            self.store.runs.get(r).status != "waiting" for r in steps.runs
        ):
            await anyio.sleep(_POLL_SECONDS)

    def _add[F: Feature](self, make: Callable[[Services, Supervisor], F]) -> F:
        self.services.features.append(feature := make(self.services, self.supervisor))
        return feature

    async def _keep_alive(self, name: str, part: Callable[[], Awaitable[None]]) -> None:
        """Nobody is there to restart the runtime, so a fault in one part must not end it."""
        while True:
            try:
                return await part()
            except Exception as error:
                log.exception("The %s failed", name)
                self._failed_parts[name] = f"The {name} failed ({error!r}). See {self.paths.log}."
                self.fleet.touch()
                await anyio.sleep(_REVIVE_SECONDS)
                del self._failed_parts[name]

    async def _warm_providers(self) -> None:
        """Not at once: the thread that imports an SDK would hold up the answer to whoever started us."""
        await anyio.sleep(_WARM_UP_AFTER_SECONDS)
        if (home := self.config.home()).enabled:
            await self.providers.warm(home.providers)

    async def _save_report(self, run: str, report: Report) -> None:
        await self.journal.persist(lambda: self.journal.update_run(run, report=report))

    def _concurrency_limit(self, provider: str) -> int:
        settings = self.config.home().providers.get(provider)
        return settings.max_concurrent if settings else 1

    def _problems(self) -> list[str | None]:
        parts = (self.journal, self.secrets, self.sandbox, self.notifier)
        return [
            self.config.home_problem(),
            *(part.problem for part in parts),
            *(feature.problem for feature in self.services.features),
            *self._failed_parts.values(),
        ]

    def _settings_changed(self, workspace: str | None) -> None:
        self.services.config_changed.fire()
        if workspace is None:
            self.services.slots.limits_changed()
