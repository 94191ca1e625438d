"""Where UIs keep what was typed to a workspace. The files follow its name, and go with it."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote


class ComposerFiles:
    def __init__(self, state: Path) -> None:
        self.root = state / "composer"

    def history(self, workspace: str) -> Path:
        return self.root / f"{_stem(workspace)}.history"

    def draft(self, folder: Path, workspace: str) -> Path:
        return folder / f"{_stem(workspace)}.json"

    def drafts(self, workspace: str) -> list[Path]:
        """One for each UI that left one."""
        folders = (folder for folder in self.root.glob("drafts-*") if folder.is_dir())
        return [file for folder in folders if (file := self.draft(folder, workspace)).exists()]

    def remove(self, workspace: str) -> None:
        for file in (self.history(workspace), *self.drafts(workspace)):
            with suppress(OSError):
                file.unlink()

    def rename(self, old: str, new: str) -> None:
        self.remove(new)
        for file in (self.history(old), *self.drafts(old)):
            with suppress(OSError):
                file.rename(file.with_stem(_stem(new)))


def _stem(workspace: str) -> str:
    """The name of another host's workspace holds a slash."""
    return quote(workspace, safe="")
