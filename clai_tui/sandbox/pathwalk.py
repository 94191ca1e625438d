"""Resolving and opening paths that someone else may be changing."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

MOST_LINKS = 40
HANDLE = getattr(os, "O_PATH", os.O_RDONLY)
"""Opens a path without needing the right to read it."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def upwards(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    while path != "/":
        yield path
        path = path.rpartition("/")[0] or "/"
    yield "/"


def link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def resolve(path: str, read_link: Callable[[str], str | None] = link_target) -> tuple[str, dict[str, str]]:
    """An absolute path with no link left in it, and each link that was followed with its target."""
    resolved, links, followed = "", {}, 0
    pending = path.split("/")[::-1]
    while pending:
        name = pending.pop()
        if name == "..":
            resolved = resolved.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{resolved}/{name}"
            if (target := read_link(step)) is None:
                resolved = step
                continue
            if (followed := followed + 1) > MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            links[step] = target
            pending += target.split("/")[::-1]
            if target.startswith("/"):
                resolved = ""
    return resolved or "/", links


@contextmanager
def parent_of(
    resolved: str, may_create: Callable[[str], bool] = lambda _: False
) -> Iterator[tuple[int, str]]:
    """The folder that holds a resolved path, and its name there. Fails if a link has appeared on the way."""
    *folders, name = resolved[1:].split("/")
    descriptor, path = os.open("/", HANDLE), ""
    try:
        for folder in folders:
            path += f"/{folder}"
            flags = HANDLE | os.O_DIRECTORY | os.O_NOFOLLOW
            try:
                inner = os.open(folder, flags, dir_fd=descriptor)
            except FileNotFoundError:
                if not may_create(path):
                    raise
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=descriptor)
                inner = os.open(folder, flags, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield descriptor, name or "."
    finally:
        os.close(descriptor)


def open_exactly(resolved: str, flags: int, mode: int = 0o666, *, make_folders: bool = False) -> int:
    """Open a resolved path, following no link and waiting for no pipe."""
    with parent_of(resolved, lambda _: make_folders) as (folder, name):
        return open_in(folder, name, flags, mode)


def open_in(folder: int, name: str, flags: int = os.O_RDONLY, mode: int = 0o666) -> int:
    """The same for one entry of an open folder."""
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, mode, dir_fd=folder)


@contextmanager
def folder_in(parent: int, name: str) -> Iterator[int]:
    folder = open_in(parent, name, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield folder
    finally:
        os.close(folder)
