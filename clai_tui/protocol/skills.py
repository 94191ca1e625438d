"""Skills, their sources, and a workspace's AGENTS.md."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.runs import MAIN_AGENT


class SkillInfo(Struct, frozen=True, kw_only=True):
    name: str
    """What attaches it: `SOURCE/NAME` if an earlier source has the name."""
    source: str
    path: str
    """Of its SKILL.md, within the source."""
    description: str = ""
    problem: str | None = None
    """Why it does not load."""


class SkillText(SkillInfo, frozen=True, kw_only=True):
    body: str
    files: list[str]
    used_by: list[str]
    """Each as `WORKSPACE/AGENT`."""


class SkillSourceInfo(Struct, frozen=True, kw_only=True):
    name: str
    location: str
    ref: str | None = None
    state: Literal["ok", "waiting", "failed", "off"]
    detail: str = ""
    skills: int = 0
    revision: str | None = None
    updated_at: datetime | None = None


class InstructionsInfo(Struct, frozen=True):
    text: str
    """What agents are given."""
    problem: str | None
    change: str | None
    """A diff to the file on disk, if that waits for approval."""
    version: str
    """Of the file on disk."""


class ListSkills(Command[list[SkillInfo]], frozen=True):
    """The skills of all sources, broken ones included."""

    access = "read"


class ShowSkill(Command[SkillText], frozen=True):
    """One skill with its text, its files and the agents that have it."""

    access = "read"
    name: str


class ListSkillSources(Command[list[SkillSourceInfo]], frozen=True):
    """The sources of skills, in the order in which names are looked up."""

    access = "read"


class AddSkillSource(Command[SkillSourceInfo], frozen=True):
    """Add a folder or a git repository. Nothing is saved unless it can be read and holds a skill."""

    name: str
    path: str | None = None
    git: str | None = None
    ref: str | None = None


class RemoveSkillSource(Command[None], frozen=True):
    """Remove a source and what was fetched from it. One that clai brings is turned off."""

    name: str


class UpdateSkillSources(Command[list[SkillSourceInfo]], frozen=True):
    """Fetch one source again, or all git sources. A source that fails keeps its skills."""

    name: str | None = None


class AttachSkills(Command[list[str]], frozen=True):
    """Give an agent skills in one workspace, and return all that it has."""

    workspace: str
    skills: list[str]
    agent: str = MAIN_AGENT


class DetachSkills(Command[list[str]], frozen=True):
    """Take back skills that the workspace gives an agent, and return those that it still has."""

    workspace: str
    skills: list[str]
    agent: str = MAIN_AGENT


class ShowInstructions(Command[InstructionsInfo], frozen=True):
    """A workspace's AGENTS.md as it counts, and any change that waits for approval."""

    access = "read"
    workspace: str


class ApproveInstructions(Command[InstructionsInfo], frozen=True):
    """Let the AGENTS.md on disk count. A `Conflict` unless it is still `version`."""

    workspace: str
    version: str
