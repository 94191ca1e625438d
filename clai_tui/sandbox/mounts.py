"""Turns an `Access` into the mounts of a bubblewrap sandbox."""

import os
import stat
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from clai_tui.sandbox.access import Access, Level, Rule
from clai_tui.sandbox.pathwalk import parent_of
from clai_tui.sandbox.placeholders import Placeholders
from clai_tui.sandbox.policy import KERNEL_FOLDERS
from clai_tui.sandbox.repositories import is_git_link


class Mount(Struct, frozen=True):
    kind: Literal["write", "read", "empty folder", "no file", "link"]
    path: str
    source: str = ""
    """On the host; for a link, its target."""
    identity: tuple[int, int] = (0, 0)
    """Device and inode. A sandbox made in advance is good only while these stay the same."""
    point: int = 0
    """The inode that it covers in a private folder, where a command can move it with a folder above."""


class Layout(Struct, frozen=True):
    mounts: tuple[Mount, ...]
    placeholders: tuple[str, ...]
    """Held until the command has ended."""
    notices: tuple[str, ...]


def lay_out(access: Access, placeholders: Placeholders) -> Layout:
    """Blocks on the disk."""
    pinned = dict.fromkeys(access.pinned_folders(), Rule(Level.WRITE))
    frozen = {os.path.dirname(link): link for link in access.fixed_links if not is_git_link(link)}
    rules = pinned | access.rules
    for folder in frozen:
        rules |= _frozen(folder, rules)
    mounts, held = [], []
    try:
        for path, rule in sorted(rules.items()):
            above = access.rule(os.path.dirname(path))
            if path in KERNEL_FOLDERS:
                continue
            if rule.private:
                os.makedirs(rule.private, mode=0o700, exist_ok=True)
            could_be_made = above.on_host is Level.WRITE and (rule.guard or path in pinned)
            if could_be_made and placeholders.hold(path, is_folder=not rule.guard or rule.guard.is_folder):
                held.append(path)
            if mount := _mount(path, rule):
                if above.private and path != "/":
                    inside = access.source(os.path.dirname(path)) + "/" + os.path.basename(path)
                    _make_mount_point(inside, is_folder=os.path.isdir(rule.private or path))
                    mount = replace(mount, point=os.lstat(inside).st_ino)
                mounts.append(mount)
        for link, target in sorted(access.links.items()):
            if access.rule(link).private:
                _make_link(access.source(link), target)
            else:
                mounts.append(Mount("link", link, target))
    except BaseException:
        placeholders.release(held)
        raise
    notices = [
        f"The shell cannot add or remove entries directly in {folder}: the link {link} must stay as it is."
        for folder, link in frozen.items()
    ]
    return Layout(tuple(mounts), tuple(held), tuple(notices))


def _frozen(folder: str, rules: dict[str, Rule]) -> dict[str, Rule]:
    """Nothing can be mounted on a link, so its folder is read-only and each other entry writable."""
    with os.scandir(folder) as entries:
        inside = [entry.path for entry in entries if not entry.is_symlink() and entry.path not in rules]
    return {folder: Rule(Level.READ)} | dict.fromkeys(inside, Rule(Level.WRITE))


def _mount(path: str, rule: Rule) -> Mount | None:
    source = rule.private or path
    try:
        status = os.lstat(source)
    except FileNotFoundError, NotADirectoryError, PermissionError:
        return None
    identity = (status.st_dev, status.st_ino)
    if rule.level is Level.NONE:
        return Mount("empty folder" if stat.S_ISDIR(status.st_mode) else "no file", path, identity=identity)
    return Mount("write" if rule.level is Level.WRITE else "read", path, source, identity)


def _make_mount_point(path: str, is_folder: bool) -> None:
    """In a folder that agents write. Left to bubblewrap, a link planted there would be followed."""
    with parent_of(path, lambda _: True) as (folder, name):
        with suppress(FileNotFoundError):
            mode = os.lstat(name, dir_fd=folder).st_mode
            if stat.S_ISDIR(mode) if is_folder else stat.S_ISREG(mode):
                return
            (os.rmdir if stat.S_ISDIR(mode) else os.unlink)(name, dir_fd=folder)
        with suppress(FileExistsError):
            if is_folder:
                os.mkdir(name, dir_fd=folder)
            else:
                os.close(os.open(name, os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))


def _make_link(path: str, target: str) -> None:
    with suppress(FileExistsError), parent_of(path, lambda _: True) as (folder, name):
        os.symlink(target, name, dir_fd=folder)
