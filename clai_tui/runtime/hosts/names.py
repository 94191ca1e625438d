"""Finds the workspaces and ids in any command, reply or event, to put a host's name on or take it off."""

import posixpath
from collections.abc import Callable, Container
from datetime import UTC, datetime
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from clai_tui.protocol import changes, chats, commands, events, fleet, inbox, memory, messages, moving, runs
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.library import LibraryAgent
from clai_tui.protocol.overview import Problem, RemovedWorkspace

_NAMING = {"workspace", "run", "chat", "request", "task", "tasks", "reply_to", "parent", "joined"}
"""In any type, text under one of these keys is a workspace or an id."""
_ALSO_NAMING: dict[type, set[str]] = {
    runs.Run: {"id", "origin"},
    inbox.Request: {"id"},
    chats.Chat: {"id"},
    fleet.Card: {"name", "active_runs"},
    events.FleetChanged: {"removed"},
    events.TranscriptPage: {"titles"},
    changes.Changes: {"undone_by"},
    changes.Undone: {"id"},
    RemovedWorkspace: {"name"},
    commands.SettingsFile: {"name"},
    commands.CreateWorkspace: {"name"},
    moving.ForkWorkspace: {"name"},
    moving.RenameWorkspace: {"name"},
    moving.ImportWorkspace: {"name"},
}
_PATHS: dict[type, str] = {
    fleet.Card: "folder",
    memory.WorkspaceMemory: "folder",
    moving.Moved: "path",
    LibraryAgent: "file",
    RemovedWorkspace: "folder",
}
_TASK_RESULT = "task:"
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_LONGEST_ON_A_CARD = 1000
_LONGEST_NAME = 300
_LARGEST_NUMBER = 2**63


def names_in(command: commands.Call) -> list[str]:
    found: list[str] = []

    def note(name: str) -> str:
        found.append(name)
        return name

    _mapped(command, note)
    return found


def addressee(command: commands.Call, hosts: Container[str]) -> str | None:
    """The host that a command is about. Its workspace decides, if it names one."""
    workspace = getattr(command, "workspace", None)
    names = [workspace] if workspace else names_in(command)
    named = {host_of(name) for name in names}
    if not (remote := [host for host in named if host and host in hosts]):
        return None
    if len(named) > 1:
        raise UsageError("These are on different machines. Name those of one machine at a time.")
    if f"{remote[0]}/" in names:  # the host would take that for its default workspace, or for all
        raise UsageError(f'"{remote[0]}/" names a host, but nothing on it.')
    return remote[0]


def unqualified[T](command: T, host: str) -> T:
    bare: T = _mapped(command, lambda name: name.removeprefix(f"{host}/"))
    return bare


def qualified[T](said: T, host: str) -> T:
    """Whatever a host says, it speaks only of its own workspaces and its own files."""

    def confine(value: Struct) -> Struct:
        if isinstance(value, fleet.Card):
            texts = {key: getattr(value, key)[:_LONGEST_ON_A_CARD] for key in ("name", "title", "headline")}
            if value.name == f"{host}/{value.title}":  # it has no title of its own
                texts["title"] = texts["name"]
            value = replace(value, **texts, stale_since=None)
        if isinstance(value, runs.Usage | fleet.Status):  # added to ours, which it must not hide
            numbers = {key: n for key, n in asdict(value).items() if isinstance(n, int | float) and n < 0}
            return replace(value, **dict.fromkeys(numbers, 0))
        if key := _PATHS.get(type(value)):
            return replace(value, **{key: path_on(host, getattr(value, key))})
        if isinstance(value, inbox.Request) and value.kind == "login":  # or it would begin one here
            server = "".join(value.entries[:1])
            advice = f"Log in on {host} itself: clai mcp login {server}"
            return replace(value, entries=(f"{host}/{server}",), detail=f"{value.detail}\n{advice}".strip())
        if isinstance(value, events.Alerted):
            return replace(value, title=f"{host}/{value.title}")
        if isinstance(value, Problem):
            return replace(value, file=None)
        if isinstance(value, messages.Message) and value.origin.startswith(_TASK_RESULT):
            return replace(value, origin=f"{_TASK_RESULT}{host}/{value.origin.removeprefix(_TASK_RESULT)}")
        return value

    confined: T = _mapped(said, lambda name: f"{host}/{_plain(name)}", confine)
    return confined


def _plain(name: str) -> str:
    """On one line, so that no part of it can pass for another machine's."""
    return (name if name.isprintable() else repr(name)[1:-1])[:_LONGEST_NAME]


def path_on(host: str, path: str) -> str:
    """It leads nowhere on this machine."""
    return f"{host}:{posixpath.normpath('/' + path.lstrip('/'))}"


@cache
def _naming(kind: type) -> set[str]:
    if kind is messages.Summary:  # its `request` is the user's words
        return set()
    return _NAMING.union(*(keys for base, keys in _ALSO_NAMING.items() if issubclass(kind, base)))


def _mapped(
    value: Any,
    rename: Callable[[str], str],
    finish: Callable[[Struct], Struct] | None = None,
    naming: bool = False,
) -> Any:
    match value:
        case str():
            return rename(value) if naming else value
        case Struct():
            keys = _naming(type(value))
            fields = {
                key: _mapped(getattr(value, key), rename, finish, key in keys)
                for key in value.__struct_fields__
            }
            value = replace(value, **fields)
            return finish(value) if finish else value
        case list() | tuple():
            return type(value)(_mapped(item, rename, finish, naming) for item in value)
        case dict() if naming:
            return {rename(key): item for key, item in value.items()}
        case int() | float() if finish and abs(value) > _LARGEST_NUMBER:  # sums and sizes would overflow
            return type(value)(_LARGEST_NUMBER if value > 0 else -_LARGEST_NUMBER)
        case datetime() if finish:  # one that could not be compared with ours, or shown in our zone
            return min(max(value.replace(tzinfo=value.tzinfo or UTC), _EARLIEST), _LATEST)
    return value
