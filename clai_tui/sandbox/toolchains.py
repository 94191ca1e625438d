"""The folders that the programs on PATH need, and the credential files to leave out of them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clai_tui.sandbox.pathwalk import is_within, upwards
from clai_tui.sandbox.repositories import read_small

SYSTEM_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/nix/store", "/gnu/store", "/run/current-system", "/snap", "/sys/devices/system/cpu"),
    *(("/System", "/Library", "/Applications", "/private/var/select") if sys.platform == "darwin" else ()),
)
_CREDENTIALS = (
    *("credentials", "credentials.toml", "credentials.json", ".env", ".netrc", "auth.json"),
    *(".npmrc", "etc/npmrc", ".condarc", "pip.conf", ".pypirc"),
)

_MANAGERS = re.compile(
    r"\.(pyenv|rbenv|nodenv|goenv|jenv|nvm|asdf|volta|sdkman|ghcup|opam|linuxbrew)|mise|fnm"
)
_WHOLE_PREFIX_MARKS = ("conda-meta", "pkg/tool", "jmods", "lib/modules", "Cellar")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")


def search_path() -> list[str]:
    """PATH without relative entries, which would name whatever folder a command is in."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return list(dict.fromkeys(os.path.normpath(folder) for folder in folders if os.path.isabs(folder)))


def is_system(path: str, home: str) -> bool:
    """Not what is in a home that lies inside a system folder, as a service account's may."""
    return any(
        is_within(path, folder) and (is_within(folder, home) or not is_within(path, home))
        for folder in SYSTEM_FOLDERS
    )


def toolchain_paths(programs: list[str], home: str) -> set[str]:
    """Unresolved. Never a whole prefix by guess: the folder above `bin` may be somebody's project."""
    found: set[str] = set()
    for folder in programs:
        if is_system(os.path.realpath(folder), home):
            found.add(folder)
            continue
        if is_within(home, folder) or folder == "/tmp":
            continue
        found.update(needed_by(folder, home))
        with suppress(OSError), os.scandir(folder) as entries:
            for target in {os.path.realpath(entry) for entry in entries if entry.is_symlink()}:
                if os.path.isfile(target) and os.access(target, os.X_OK) and not is_system(target, home):
                    beside = os.path.dirname(target)
                    found.update(needed_by(beside, home) if beside.endswith("/bin") else [target])
    return {path for path in found if os.path.exists(path) and not is_within(home, os.path.realpath(path))}


def needed_by(programs: str, home: str) -> Iterator[str]:
    yield programs
    prefix, name = os.path.split(programs)
    for above in upwards(programs):
        if _MANAGERS.fullmatch(os.path.basename(above)):
            yield above
            yield f"{home}/.tool-versions"
            return
    if os.path.exists(f"{programs}/rustup") or prefix.endswith("/.cargo"):
        yield f"{home}/.rustup"
    if name not in ("bin", "sbin", "condabin") or is_within(home, prefix):
        return
    if any(os.path.exists(f"{prefix}/{mark}") for mark in _WHOLE_PREFIX_MARKS):
        yield prefix
    yield from (f"{prefix}/{beside}" for beside in _BESIDE_BIN)
    base = re.search(r"^home *= *(/.+)", read_small(f"{prefix}/pyvenv.cfg"), re.M)
    if base and os.path.isfile(f"{base[1]}/python3"):
        yield base[1]
        yield from (f"{os.path.dirname(base[1])}/{beside}" for beside in _BESIDE_BIN)


def credential_files(toolchains: set[str]) -> Iterator[str]:
    for root in map(Path, toolchains):
        for prefix in (root, *root.glob("versions/*"), *root.glob("versions/node/*")):
            yield from filter(os.path.isfile, (f"{prefix}/{name}" for name in _CREDENTIALS))
