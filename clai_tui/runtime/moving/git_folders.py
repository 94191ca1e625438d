"""As with a clone, running git in an imported repository must not run its author's programs."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from clai_tui.runtime.moving.files import CHUNK
from clai_tui.sandbox.git_settings import commented_out


def disarm(root: Path, folders: Iterable[str]) -> Iterator[str]:
    """Yields what it has changed. `folders` are the real ones, where nobody else can write yet."""
    for folder in filter(_holds_git_settings, (root / name for name in sorted(folders))):
        hooks = folder / "hooks"
        places: list[tuple[Path, Callable[[Path], str | None]]]
        places = [(folder / "config", _comment_out), (folder / "config.worktree", _comment_out)]
        if hooks.is_symlink():
            places.append((hooks, _switch_off))
        elif hooks.is_dir():
            used = (hook for hook in hooks.iterdir() if hook.suffix not in (".sample", ".disabled"))
            places += [(hook, _switch_off) for hook in sorted(used)]
        for place, mend in places:
            if change := _rename(place) if place.is_symlink() else place.is_file() and mend(place):
                yield f"{place.relative_to(root)}: {change}."


def _holds_git_settings(folder: Path) -> bool:
    """By what is in it, since a `.git` file or link, or a `commondir`, can name any folder."""
    objects, refs, common = (os.path.lexists(folder / name) for name in ("objects", "refs", "commondir"))
    return folder.name == ".git" or (objects and refs) or common


def _rename(link: Path) -> str:
    if os.path.lexists(disabled := link.with_name(f"{link.name}.disabled")):
        raise ValueError(f"it holds both {link.name!r} and {disabled.name!r}")
    link.rename(disabled)
    return f"the link is now {disabled.name}"


def _switch_off(hook: Path) -> str | None:
    if not (mode := hook.stat().st_mode) & 0o111:
        return None
    hook.chmod(mode & 0o666)
    return "the hook is no longer executable"


def _comment_out(config: Path) -> str | None:
    if (status := config.stat()).st_size > CHUNK:
        raise ValueError("a git config is too large")
    config.chmod(status.st_mode | 0o600)
    text = os.fsdecode(config.read_bytes())
    if (harmless := commented_out(text, lambda *_: False)) == text:
        return None
    config.write_bytes(os.fsencode(harmless))
    return "settings that could run a program are commented out"
