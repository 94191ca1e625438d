"""clai's own copies: of the sources that it does not read in place, and of the skills that agents see."""

import hashlib
import os
import shutil
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from clai_tui.config.disk import replace_file
from clai_tui.config.models.skills import SkillSource
from clai_tui.config.paths import Paths
from clai_tui.config.skill_names import copy_of
from clai_tui.runtime.skills.folders import Skill, SourceError, copy_files, list_files
from clai_tui.store.table import new_id


class Snapshot(Struct, frozen=True):
    of: SkillSource
    folder: str
    revision: str | None
    taken_at: datetime


class Shelf:
    """Blocks on the disk. Hold `lock` while reading a snapshot's files."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._sources = paths.state / "skill-sources"
        self.lock = threading.RLock()

    def snapshot(self, name: str, of: SkillSource) -> Snapshot | None:
        with suppress(OSError, msgspec.MsgspecError):
            found = msgspec.json.decode((self._sources / name / "current").read_bytes(), type=Snapshot)
            return found if found.of == of and os.path.isdir(self.root(name, found.folder)) else None
        return None

    def root(self, name: str, folder: str) -> str:
        return os.path.realpath(self._sources / name / folder / "files")

    def new_folder(self, name: str) -> Path:
        return self._sources / name / new_id(8)

    def put(self, name: str, snapshot: Snapshot) -> None:
        """One rename switches from the old files to the new."""
        with self.lock:
            replace_file(self._sources / name / "current", msgspec.json.encode(snapshot))
            for old in (self._sources / name).iterdir():
                if old.name != snapshot.folder:
                    shutil.rmtree(old, ignore_errors=True)
            shutil.rmtree(self._sources / name / snapshot.folder / "git", ignore_errors=True)

    def names(self) -> list[str]:
        return [folder.name for folder in self._sources.glob("*")]

    def remove(self, name: str) -> None:
        with self.lock:
            if name in self.names():
                shutil.rmtree(self._sources / name, ignore_errors=True)

    def publish(self, attached: str, skill: Skill) -> tuple[Path, list[str]]:
        """The agents' copy, brought up to date, and its files. Raises `SourceError`."""
        copy, files = copy_of(self._paths, attached), list_files(skill.folder, skill.root)
        mark, digest = copy.with_name(f".{copy.name}.mark"), hashlib.sha256(ascii(files).encode()).digest()
        try:
            if not (copy.exists() and mark.exists() and mark.read_bytes() == digest):
                shutil.rmtree(draft := copy.with_name(".draft"), ignore_errors=True)
                copy_files(files, draft)
                self.withdraw(attached)
                draft.rename(copy)
                mark.write_bytes(digest)
        except OSError as error:
            raise SourceError(f"cannot copy it: {error.strerror}") from error
        return copy, [file.name for file in files]

    def withdraw(self, attached: str) -> None:
        """The old copy stays until the next change, since a running command may be using it."""
        if (copy := copy_of(self._paths, attached)).exists():
            shutil.rmtree(old := copy.with_name(f".{copy.name}.old"), ignore_errors=True)
            copy.rename(old)
