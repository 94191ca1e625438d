"""The agent library, teams and templates. `EditSettings` changes a library agent or a teammate's grants."""

from typing import Any, Literal

from msgspec import Struct

from clai_tui.protocol.commands import Change, Command


class LibraryAgent(Struct, frozen=True, kw_only=True):
    name: str
    file: str
    settings: dict[str, Any]
    """Its keys that differ from the defaults."""
    used_by: dict[str, dict[str, Any]]
    """Each workspace that has it on its team, with its `enabled`, `context` and grants there."""
    problems: tuple[str, ...]


class Question(Struct, frozen=True):
    key: str
    kind: Literal["path", "text", "hosts"]
    """A `path` is absolute and exists; `hosts` are separated by commas."""
    text: str
    default: str | None = None
    """None: it needs an answer."""


class WorkspaceTemplate(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    asks: tuple[Question, ...]
    runs: str
    """When it works by itself, in words."""
    day_usd: float | None


class AgentTemplate(Struct, frozen=True):
    name: str
    description: str


class Templates(Struct, frozen=True):
    workspaces: list[WorkspaceTemplate]
    agents: list[AgentTemplate]


class ListTemplates(Command[Templates], frozen=True):
    """What new workspaces and library agents can start from."""

    access = "read"


class ListLibrary(Command[list[LibraryAgent]], frozen=True):
    """Every file of the library, broken ones included, with the workspaces that use it."""

    access = "read"


class ShowAgent(Command[LibraryAgent], frozen=True):
    """One agent of the library."""

    access = "read"
    name: str


class CreateAgent(Command[LibraryAgent], frozen=True):
    """Make a library agent from `changes`, on top of a template or of a `copy` of another agent."""

    name: str
    template: str | None = None
    copy: str | None = None
    changes: tuple[Change, ...] = ()


class DeleteAgent(Command[str], frozen=True):
    """Move a library file to the trash, and return where it is.

    One in use is refused, naming the workspaces, unless `force` takes it off their teams first.
    """

    name: str
    force: bool = False


class SetTeammate(Command[None], frozen=True):
    """Change what one workspace keeps for a teammate. What is None stays as it is."""

    workspace: str
    name: str
    enabled: bool | None = None
    context: str | None = None


class RemoveTeammate(Command[None], frozen=True):
    """Take an agent off a team, with its context and grants there. Its library file stays."""

    workspace: str
    name: str
