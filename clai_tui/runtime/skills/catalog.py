"""The skills of all sources at one moment, and which of them a name means."""

import os

from msgspec import Struct

from clai_tui.config.errors import suggestion
from clai_tui.config.skill_names import canonical, slug
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.plain_text import one_line, storable
from clai_tui.protocol.skills import SkillInfo, SkillSourceInfo
from clai_tui.runtime.skills.folders import Skill


class Catalog(Struct, frozen=True):
    sources: list[SkillSourceInfo]
    skills: list[Skill]
    """The first of a name wins."""

    def find(self, attached: str) -> Skill:
        """By the name in its front matter, or else by its folder's. Raises `UsageError`."""
        source, _, name = canonical(attached).rpartition("/")
        among = [skill for skill in self.skills if not source or slug(skill.source) == source]
        found = [skill for skill in among if skill.name == name] or [
            skill for skill in among if slug(os.path.basename(os.path.dirname(skill.file))) == name != ""
        ]
        shown = one_line(attached, 80)
        if not found:
            hint = suggestion(name, sorted({skill.name for skill in among}), "see `clai skill list`")
            unread = ", ".join(s.name for s in self.sources if s.state != "off" and s.detail and not s.skills)
            raise NotFound(
                f'there is no skill "{shown}"{hint}' + (f" (not read: {unread})" if unread else "")
            )
        if (skill := found[0]).problem:
            raise UsageError(
                storable(f'"{shown}" is broken: {skill.file} in {skill.source}: {skill.problem}')
            )
        return skill

    def infos(self) -> list[SkillInfo]:
        """A repository that keeps a copy of a skill for each coding tool lists it once."""
        infos: dict[tuple[str, str], SkillInfo] = {}
        owners: dict[str, str] = {}
        for skill in self.skills:
            first = owners.setdefault(skill.name, skill.source) == skill.source
            info = SkillInfo(
                name=skill.name if first else f"{skill.source}/{skill.name}",
                source=skill.source,
                path=storable(skill.file),
                description=skill.description,
                problem=skill.problem,
            )
            infos.setdefault((skill.source, skill.name), info)
        return sorted(infos.values(), key=lambda info: info.name)
