"""Where skills come from, and how each source is kept."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import anyio
from msgspec.structs import replace

from clai_tui.config.models.skills import SkillSource
from clai_tui.config.names import NAME_RULE, is_name
from clai_tui.protocol.plain_text import storable
from clai_tui.protocol.skills import SkillSourceInfo
from clai_tui.providers.pool import NO_PROBE_VARIABLE
from clai_tui.runtime.services import Services
from clai_tui.runtime.skills import git
from clai_tui.runtime.skills.catalog import Catalog
from clai_tui.runtime.skills.folders import Skill, SourceError, copy_skill, find_skills
from clai_tui.runtime.skills.shelf import Shelf, Snapshot
from clai_tui.sandbox.pathwalk import is_within, resolve
from clai_tui.sandbox.toolchains import search_path

DEFAULT = "default"
DEFAULT_ADDRESS = "https://github.com/clairun/clai-skills"
STANDING = ("local", "built-in", DEFAULT)
_NO_DEFAULT_VARIABLES = ("CLAI_NO_DEFAULT_SKILLS", NO_PROBE_VARIABLE)
log = logging.getLogger(__name__)


class Sources:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._own_folder = str(services.config.paths.config / "skills")
        self._built_in = str(Path(__file__).with_name("built_in"))
        self.shelf = Shelf(services.config.paths)
        self.failures: dict[tuple[str, SkillSource], str] = {}
        self.changing: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        """For each source: held while a snapshot is taken, and until the settings name it."""

    def all(self) -> dict[str, SkillSource]:
        """In the order in which names are looked up."""
        written = self._services.config.home().skill_sources
        wants_default = not any(map(os.environ.get, _NO_DEFAULT_VARIABLES))
        sources = {"local": SkillSource(path=self._own_folder)}
        sources |= {name: source for name, source in written.items() if name not in STANDING}
        sources["built-in"] = SkillSource(path=self._built_in)
        sources[DEFAULT] = SkillSource(git=DEFAULT_ADDRESS, enabled=wants_default)
        for name in written.keys() & STANDING:
            own, standing = written[name], sources[name]
            if not (own.path or own.git):
                ref = own.ref if standing.git else None
                own = replace(standing, ref=ref, enabled=own.enabled and standing.enabled)
            sources[name] = own
        return sources

    def unfetched(self) -> dict[str, SkillSource]:
        return {
            name: source
            for name, source in self.all().items()
            if source.enabled and source.git and is_name(name) and not self.shelf.snapshot(name, source)
        }

    async def read[T](self, work: Callable[[Catalog], T]) -> T:
        """Do `work` in a thread, while no snapshot is replaced."""
        sources, writable = self.all(), self._writable()

        def locked() -> T:
            with self.shelf.lock:
                scanned = [self._scan(name, source, writable) for name, source in sources.items()]
                skills = [skill for _, found in scanned for skill in found]
                return work(Catalog([info for info, _ in scanned], skills))

        return await anyio.to_thread.run_sync(locked)

    async def update(self, name: str, source: SkillSource) -> None:
        """Hold `changing`. Raises `SourceError`, and then the skills stay as they were."""
        _check(name, source)
        work, writable, revision = self.shelf.new_folder(name), self._writable(), None
        try:
            try:
                if source.git:
                    revision = await self._fetch(source.git, source.ref, work, writable)
                taken = Snapshot(source, work.name, revision, self._services.journal.clock.now())
                await anyio.to_thread.run_sync(self._shelve, name, taken, work, writable)
            except OSError as error:
                raise SourceError(str(error)) from error
        except SourceError as error:
            log.info("The skill source %s was not updated: %s", name, error)
            self.failures[name, source] = storable(str(error))
            await anyio.to_thread.run_sync(shutil.rmtree, work, True)
            raise
        self.failures.pop((name, source), None)

    async def drop_unused(self) -> None:
        """The snapshots of sources that were taken out of config.toml by hand."""
        for name in self.shelf.names():
            async with self.changing[name]:
                if name not in self.all() and not self._services.config.home_problem():
                    await anyio.to_thread.run_sync(self.shelf.remove, name)

    async def _fetch(self, address: str, ref: str | None, work: Path, writable: list[Path]) -> str:
        path = unquote(address[7:]) if address.startswith("file://") else address
        tried_by_git = (path, f"{path.rstrip('/')}.git") if path.startswith("/") else ()
        if any(self._agents_can_write(each, writable) for each in tried_by_git):
            raise SourceError("an agent can write to it, so git is not run there; add it as a folder")
        policy = self._services.sandbox.policy
        programs = [
            p for p in search_path() if not policy.is_writable_by_agents(os.path.realpath(f"{p}/git"))
        ]
        return await git.fetch(address, ref, work, programs)

    def _shelve(self, name: str, snapshot: Snapshot, work: Path, writable: list[Path]) -> None:
        path = snapshot.of.path
        root = self._resolved(path) if path else self.shelf.root(name, work.name)
        if not (skills := find_skills(name, root)):
            raise SourceError("it holds no SKILL.md")
        if path:
            if not self._agents_can_write(root, writable):
                return
            for skill in skills:
                copy_skill(skill, work / "files")
            (work / "files").mkdir(parents=True, exist_ok=True)
        self.shelf.put(name, snapshot)

    def _scan(
        self, name: str, source: SkillSource, writable: list[Path]
    ) -> tuple[SkillSourceInfo, list[Skill]]:
        info = SkillSourceInfo(
            name=name, location=source.git or source.path or "", ref=source.ref, state="ok"
        )
        if not source.enabled:
            return replace(info, state="off"), []
        if source.path == self._own_folder and not os.path.lexists(source.path):
            return info, []
        try:
            _check(name, source)
            root = self._resolved(source.path) if source.path else ""
            if source.git or (source.path != self._built_in and self._agents_can_write(root, writable)):
                info, root = self._shelved(info, source)
            skills = find_skills(name, root) if root else []
        except (SourceError, OSError) as error:
            return replace(info, state="failed", detail=storable(str(error))), []
        return replace(info, skills=len({skill.name for skill in skills if not skill.problem})), skills

    def _shelved(self, info: SkillSourceInfo, source: SkillSource) -> tuple[SkillSourceInfo, str]:
        snapshot = self.shelf.snapshot(info.name, source)
        if source.path:
            update = f"`clai skill update {info.name}`"
            info = replace(info, detail=f"an agent can write here, so changes count only after {update}")
        if failure := self.failures.get((info.name, source)):
            info = replace(info, state="failed", detail=failure)
        elif not snapshot:
            info = replace(info, state="waiting", detail=info.detail or "not fetched yet")
        if not snapshot:
            return info, ""
        info = replace(info, revision=snapshot.revision, updated_at=snapshot.taken_at)
        return info, self.shelf.root(info.name, snapshot.folder)

    def _resolved(self, typed: str) -> str:
        policy = self._services.sandbox.policy
        path, links = resolve(policy.absolute(typed, "/"))
        if loose := next(filter(policy.is_writable_by_agents, links), None):
            raise SourceError(f"an agent could have made the link {loose}; name the folder it leads to")
        return path

    def _writable(self) -> list[Path]:
        """Without the managed workspaces, which one folder stands for."""
        config = self._services.config
        managed = config.paths.workspaces
        found = self._services.sandbox.agent_writable(config.known.values())
        return [managed, *(path for path in found if path.parent != managed)]

    def _agents_can_write(self, path: str, writable: list[Path]) -> bool:
        """To it, to anything in it, or to a link on the way."""
        resolved, links = resolve(path)
        return any(
            is_within(place, resolved) or any(is_within(each, place) for each in (resolved, *links))
            for place in map(os.path.realpath, writable)
        )


def _check(name: str, source: SkillSource) -> None:
    if not is_name(name):
        raise SourceError(f"its name will not do; {NAME_RULE}")
    if not (source.path or source.git):
        raise SourceError("it needs path or git in config.toml")
