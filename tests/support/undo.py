"""Snapshots of a folder, to compare before a run and after its undo."""

import os
import stat


def tree(folder):
    """Each path's mode and contents, without what clai itself writes there."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".clai", "memory")]
        for name in folders + files:
            mode = os.lstat(path := os.path.join(parent, name)).st_mode
            data = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    data = file.read()
            found[os.path.relpath(path, folder)] = mode, data
    return found


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
