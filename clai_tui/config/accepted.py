"""The last settings of each workspace that were good and confirmed, kept where no agent can write."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from clai_tui.config.disk import replace_file
from clai_tui.config.documents import Document, parse, parse_toml, value_at
from clai_tui.config.editing import edited
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import UsageError

_TABLES_THAT_GRANT = ("team", "schedules")
"""An entry in one of these is a grant by being there."""


class HeldAgent(Struct, frozen=True):
    """An imported library agent, whose file lacks its rights until they are confirmed."""

    name: str
    tamed: str
    whole: str
    grants: tuple[str, ...]


class Record(Struct, frozen=True):
    folder: str
    text: str
    doubted: bool = False
    """The file has waited for confirmation since. Leaving git's index does not end the wait."""
    held: tuple[HeldAgent, ...] = ()


class Records:
    def __init__(self, paths: Paths) -> None:
        self._folder = paths.state / "accepted"

    def load(self, name: str, folder: Path) -> Record | None:
        with (
            suppress(OSError, msgspec.MsgspecError),
            open(f"{self._folder}/{name}", "rb", buffering=0) as file,
        ):
            record = msgspec.json.decode(file.readall(), type=Record)
            return record if record.folder == ascii(str(folder)) else None
        return None

    def save(
        self, name: str, folder: Path, text: str, doubted: bool, durable: bool, held: Sequence[HeldAgent] = ()
    ) -> None:
        record = Record(ascii(str(folder)), text, doubted, tuple(held))
        replace_file(self._folder / name, msgspec.json.encode(record), durable=durable)

    def names(self) -> list[str]:
        return glob("*", root_dir=self._folder)

    def forget(self, name: str) -> None:
        with suppress(OSError):
            (self._folder / name).unlink()


def with_own_edit(
    accepted: Document[WorkspaceSettings], before: str, after: str, changes: Sequence[Change]
) -> Document[WorkspaceSettings]:
    """Carries the operator's edit of a file that waits for confirmation over to the settings that count.

    Only the difference is carried: a form that saves a whole list again confirms nothing in it.
    """
    file = accepted.file
    counted, old, new = (parse_toml(file, text) for text in (accepted.text, before, after))
    by_entry: dict[tuple[str, ...], list[Change]] = {}
    for change in (*_difference(old, new, counted), *(c for c in changes if c.action != "set")):
        entry = change.path[:2]
        is_waiting = value_at(old, entry) is not None and value_at(counted, entry) is None
        if not (is_waiting and entry[0] in _TABLES_THAT_GRANT):
            by_entry.setdefault(entry, []).append(change)
    for group in by_entry.values():
        # A change that makes sense only on top of what waits, waits with it.
        with suppress(UsageError):
            accepted = parse(file, edited(file, accepted.text, group), WorkspaceSettings)
    return accepted


def _difference(old: Any, new: Any, counted: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    if old == new:
        return
    if old is None and isinstance(value_at(counted, path), list):
        old = []
    if isinstance(new, dict) and (isinstance(old, dict) or len(path) < 2):
        old = old if isinstance(old, dict) else {}
        for key in {**old, **new}:
            yield from _difference(old.get(key), new.get(key), counted, (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from (Change(path, item, "remove") for item in old if item not in new)
        yield from (Change(path, item, "add") for item in new if item not in old)
    else:
        yield Change(path, new)
