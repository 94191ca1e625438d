"""The part of every agent's access that comes from the machine rather than from its settings."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from clai_tui.config.paths import Paths
from clai_tui.sandbox import protected, toolchains
from clai_tui.sandbox.access import Guard, Level
from clai_tui.sandbox.pathwalk import is_within, link_target, resolve


class Guards(Struct):
    """By resolved path, with the links that lead to them."""

    at: dict[str, Guard] = {}
    links: set[str] = set()

    def add(self, guards: Mapping[str, Guard], read_link: Callable[[str], str | None] = link_target) -> None:
        for path, guard in guards.items():
            with suppress(OSError):
                resolved, links = resolve(path, read_link)
                self.links.update(links)
                known = self.at.get(resolved)
                if not known or (guard.most, not guard.final) <= (known.most, not known.final):
                    self.at[resolved] = guard


class Machine(Struct, frozen=True):
    readable: frozenset[str]
    essential: frozenset[str]
    """Readable even inside something guarded, since no sandbox starts without them."""
    links: dict[str, str]
    guards: Guards
    programs: Guards
    """The folders on PATH: the runtime runs what is in them."""


def survey(
    paths: Paths, home: str, in_workspace: Callable[[str], bool], writable: Callable[[str], bool]
) -> Machine:
    """What an agent could have put on the way to a toolchain opens nothing."""
    programs = toolchains.search_path()
    system = [folder for folder in toolchains.SYSTEM_FOLDERS if os.path.exists(folder)]
    guards, on_path = Guards(), Guards()
    on_path.add({folder: protected.PROGRAMS for folder in programs if not is_within(home, folder)})
    trusted = [
        folder for folder in programs if not any(map(in_workspace, (folder, os.path.realpath(folder))))
    ]
    tools = {
        path
        for path in toolchains.toolchain_paths(trusted, home)
        if not any(
            in_workspace(link) or (link not in on_path.links and writable(link)) for link in resolve(path)[1]
        )
    }
    python = [protected.interpreter(), f"{sys.base_prefix}/{sys.platlibdir}", f"{sys.base_prefix}/lib"]
    links: dict[str, str] = {}

    def resolved(unresolved: list[str]) -> frozenset[str]:
        found = [resolve(path) for path in unresolved if os.path.exists(path)]
        for _, followed in found:
            links.update(followed)
        return frozenset(path for path, _ in found)

    guards.add(dict.fromkeys(system, protected.SYSTEM))
    guards.add(protected.standing_guards(paths, home))
    credentials = Guard(Level.NONE, "a toolchain's credentials", is_folder=False)
    guards.add(dict.fromkeys(toolchains.credential_files(tools), credentials))
    return Machine(resolved([*system, "/etc/resolv.conf", *tools]), resolved(python), links, guards, on_path)
