"""Tells each agent of its skills and of AGENTS.md, and fetches sources in the background."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio

from clai_tui.config.documents import decode
from clai_tui.config.errors import ConfigError
from clai_tui.config.models.skills import SkillSource
from clai_tui.config.skill_names import canonical
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.skills import InstructionsInfo
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.journal import DiskFull
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.skills.catalog import Catalog
from clai_tui.runtime.skills.folders import SourceError
from clai_tui.runtime.skills.held_changes import HeldChanges
from clai_tui.runtime.skills.sources import DEFAULT, DEFAULT_ADDRESS, Sources
from clai_tui.runtime.skills.tool import LoadSkill
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.sandbox.instructions import NAME

_DEFAULT_DELAY_SECONDS = 60
_RETRY_SECONDS = 3600
_TURN_WAITS_SECONDS = 10
_SKILLS_HEADING = "Your skills. When one fits the job, call load_skill with its name first, and follow it:"


class Skills(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._clock = services.journal.clock
        self.sources = Sources(services)
        self._default_due = self._clock.monotonic() + _DEFAULT_DELAY_SECONDS
        self._retry_at: dict[tuple[str, SkillSource], float] = {}
        self._wake, self._tried = Signal(), Signal()
        self._instructions = services.sandbox.policy.instructions
        self._held = HeldChanges(services)
        services.gate.add(LoadSkill(self.sources))
        services.config.listeners.append(self._settings_changed)

    async def serve(self) -> None:
        """Only a source's first fetch is made unasked: new text from elsewhere would steer agents."""
        loop = asyncio.get_running_loop()
        self._instructions.on_held = lambda: loop.call_soon_threadsafe(self._tell_of_held_changes)
        for workspace in list(self._services.config.known.values()):
            if self._instructions.is_marked(str(workspace.folder)):
                self._instructions.versions(str(workspace.folder))
        self._instructions.on_held()
        await self.sources.drop_unused()
        while True:
            waits = self._waits()
            if due := next((source for source, wait in waits.items() if wait <= 0), None):
                async with self.sources.changing[due[0]]:
                    with suppress(SourceError):
                        if due in self._waits():
                            await self.sources.update(*due)
                self._retry_at[due] = self._clock.monotonic() + _RETRY_SECONDS
                self._tried.fire()
            elif waits:
                await self._wake.next_within(min(waits.values()), self._clock)
            else:
                await self._wake.next()

    def hurry(self) -> None:
        """Somebody is looking for skills, so the default source waits no longer."""
        self._default_due = 0
        self._wake.fire()

    async def await_first_fetches(self) -> None:
        self.hurry()
        with anyio.move_on_after(_TURN_WAITS_SECONDS):
            await self._tried.until(lambda: self._waits().keys() <= self._retry_at.keys())

    async def brief(self, active: ActiveRun) -> str:
        sections = (self._brief_instructions(active), await self._brief_skills(active))
        return self._services.masker().mask("\n\n".join(filter(None, sections)))

    async def diagnose(self) -> Sequence[Finding]:
        catalog = await self.sources.read(lambda catalog: catalog)
        findings = [
            Finding(f"skill source {s.name}", "ok" if s.name == DEFAULT else "warning", s.detail)
            for s in catalog.sources
            if s.state in ("failed", "waiting")
        ]
        findings += [
            Finding(f"skill {info.name}", "warning", f"{info.path} in {info.source}: {info.problem}")
            for info in catalog.infos()
            if info.problem
        ]
        for name, users in self.users().items():
            try:
                catalog.find(name)
            except UsageError as error:
                findings.append(Finding(f"skill {name}", "warning", f"{', '.join(users[:5])}: {error}"))
        return findings

    def users(self) -> dict[str, list[str]]:
        """For each attached name, who has it."""
        users: dict[str, list[str]] = {}
        for workspace in self._services.config.known.values():
            for agent, settings in workspace.team.items():
                for name in set(map(canonical, settings.skills)):
                    users.setdefault(name, []).append(f"{workspace.name}/{agent}")
        return users

    def instructions(self, folder: Path) -> InstructionsInfo:
        counted, found = self._instructions.versions(str(folder))
        change = (found.changes_from(counted) or "The text stays the same.") if found != counted else None
        text, problem = "", counted.problem or None
        try:
            text = re.sub(r"\r\n?", "\n", decode(Path(NAME), counted.data)).removeprefix("\ufeff").strip()
        except ConfigError as error:
            problem = error.message
        return InstructionsInfo(text, problem, change, found.digest)

    def _brief_instructions(self, active: ActiveRun) -> str:
        agent = active.agent
        info = self.instructions(agent.folder)
        if info.problem:
            active.notice(f"{NAME} is not read: {info.problem}.")
        if info.change:
            active.notice(f"This run uses the last approved {NAME}. {_how_to_approve(agent.workspace)}")
        return (
            info.text
            and f"The workspace's {NAME}, which only the operator can approve changes to:\n{info.text}"
        )

    async def _brief_skills(self, active: ActiveRun) -> str:
        if not (names := list(dict.fromkeys(map(canonical, active.agent.settings.skills)))):
            return ""
        lines, problems = await self.sources.read(partial(self._publish, names))
        if problems and not self._waits().keys() <= self._retry_at.keys():
            await self.await_first_fetches()
            lines, problems = await self.sources.read(partial(self._publish, names))
        for problem in problems:
            active.notice(f"{active.job.agent} goes without a skill: {problem}")
        return "\n".join([_SKILLS_HEADING, *lines]) if lines else ""

    def _publish(self, names: list[str], catalog: Catalog) -> tuple[list[str], list[str]]:
        lines, problems, shelf = [], [], self.sources.shelf
        for name in names:
            try:
                shelf.publish(name, skill := catalog.find(name))
                lines.append(f"- {name}: {skill.description}")
            except (UsageError, SourceError) as error:
                problems.append(f'"{name}": {error}' if isinstance(error, SourceError) else str(error))
                with suppress(OSError):
                    shelf.withdraw(name)
        return lines, problems

    def _waits(self) -> dict[tuple[str, SkillSource], float]:
        """The seconds until each source that was never fetched is tried."""
        if not self._services.config.home().enabled:
            return {}
        now = self._clock.monotonic()
        return {
            (name, source): self._retry_at.get((name, source), first) - now
            for name, source in self.sources.unfetched().items()
            for first in [self._default_due if source.git == DEFAULT_ADDRESS else now]
        }

    def _settings_changed(self, workspace: str | None) -> None:
        if workspace is None:
            self._wake.fire()
        elif self._instructions.held:
            self._instructions.on_held()

    def _tell_of_held_changes(self) -> None:
        with suppress(DiskFull):  # the warning says it too
            self._held.ask()
        names = sorted(name for name, _ in self._held.workspaces())
        where = ", ".join(names[:5]) + (" and more" if names[5:] else "")
        problem = f"{NAME} changed in {where}. {_how_to_approve(names[0])}" if names else None
        if problem != self.problem:
            self.problem = problem
            self._services.changed(None)


def _how_to_approve(workspace: str) -> str:
    return f"`clai skill instructions -w {workspace}` shows the change that waits for approval."
