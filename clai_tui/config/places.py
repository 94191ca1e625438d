"""Where a workspace's files are, and which folders may be adopted."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from clai_tui.config.git_index import is_tracked
from clai_tui.config.names import is_visible_entry
from clai_tui.config.paths import SETTINGS_FOLDER, Paths


class Place(Struct, frozen=True):
    folder: str
    """With links resolved."""
    adopted: bool
    exists: bool = True
    """False for an adopted folder that was moved or is not mounted."""


def place_of(workspaces: str, name: str) -> Place | None:
    """`workspaces` is the folder of all workspaces, with links resolved."""
    entry = f"{workspaces}/{name}"
    try:
        mode = os.lstat(entry).st_mode if is_visible_entry(name) else 0
    except OSError:
        return None
    if stat.S_ISLNK(mode):
        return Place(os.path.realpath(entry), True, os.path.isdir(entry))
    return Place(entry, False) if stat.S_ISDIR(mode) else None


def adoption_problem(paths: Paths, folder: str, adopted: Iterable[tuple[str, str]]) -> str | None:
    """`adopted` gives the name and folder of each other adopted workspace."""
    for own in (paths.workspaces, paths.state, paths.config, paths.data, paths.agents):
        if relation := _relation(folder, os.path.realpath(own)):
            return f"{folder} {relation} clai's own folder {own}; choose another folder"
    for name, other in adopted:
        if relation := _relation(folder, other):
            return f'{folder} {relation} the folder of the workspace "{name}"; workspaces cannot overlap'
    return None


def comes_from_elsewhere(paths: Paths, name: str, place: Place) -> bool:
    """Whether someone other than the operator may have written the workspace's settings."""
    if place.adopted:
        return True
    file = Path(place.folder, SETTINGS_FOLDER, paths.workspace_file(name).name)
    target = Path(os.path.realpath(file))
    linked_into_reach = target.parent != file.parent and target.is_relative_to(file.parents[2])
    return linked_into_reach or any(is_tracked(path) for path in {file, target})


def _relation(folder: str, other: str) -> str | None:
    folder, other = folder.rstrip("/") + "/", other.rstrip("/") + "/"
    if folder == other:
        return "is"
    return "lies in" if folder.startswith(other) else "holds" if other.startswith(folder) else None
