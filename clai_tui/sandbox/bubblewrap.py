"""The bubblewrap command line, and what to do when it does not work."""

import errno
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import filterfalse

from msgspec import Struct

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.sandbox.mounts import Mount
from clai_tui.sandbox.pathwalk import HANDLE, open_exactly, upwards
from clai_tui.sandbox.seccomp import seccomp_filter
from clai_tui.sandbox.toolchains import search_path

INSTALL = (
    "Install the bubblewrap package, such as with `sudo apt install bubblewrap`, then run `clai doctor`."
)
_MOST_MOUNTS = 2000  # bubblewrap's time grows faster than their square, and it takes 9,000 arguments
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--new-session", "--die-with-parent", "--cap-drop", "ALL"),
)


class Recipe(Struct, frozen=True):
    """All that a command's sandbox is made from."""

    mounts: tuple[Mount, ...]
    folder: str
    shared_memory: str
    host_network: bool
    ports: tuple[int, ...]
    """The proxy's first."""


class Builder(Struct, frozen=True):
    """A first program that finishes the sandbox. It starts beside it, where no agent's file is in sight."""

    capabilities: tuple[str, ...]
    mounts: tuple[Mount, ...]
    site: str
    """Where it finds the sandbox's root."""
    scopes_sockets: bool
    """It keeps Unix sockets within the sandbox. A program that starts among an agent's files cannot be
    trusted to: one of them might run in its place."""


def find_program() -> str | None:
    """Never from a workspace: PATH may begin with a virtual environment that an agent can write."""
    return shutil.which("bwrap", path=os.pathsep.join(filterfalse(_is_in_workspace, search_path())))


def _is_in_workspace(folder: str) -> bool:
    around = {*upwards(folder), *upwards(os.path.realpath(folder))}
    return any(os.path.exists(f"{above}/{SETTINGS_FOLDER}/workspace.toml") for above in around)


def check_count(mounts: Sequence[Mount], most: int) -> None:
    if len(mounts) > most:
        raise OSError(
            f"it needs over {most:,} mounts, four for each writable git repository. "
            "Narrow the write grants, or move repositories out of the workspace."
        )


def command_line(
    program: str,
    mounts: Sequence[Mount],
    folder: str,
    shared_memory: str,
    host_network: bool,
    stack: ExitStack,
    builder: Builder | None = None,
) -> tuple[list[str], list[int]]:
    """The arguments, and the descriptors that they name, which `stack` closes.

    Sources are passed open, so a path swapped for a link since it was judged is not followed.
    """
    check_count(mounts, _MOST_MOUNTS)
    descriptors = []

    def keep(descriptor: int) -> str:
        stack.callback(os.close, descriptor)
        descriptors.append(descriptor)
        return str(descriptor)

    arguments = [program, *_ISOLATION, *(() if host_network else ("--unshare-net",))]
    site = builder.site if builder else ""

    def add(mount: Mount, path: str) -> list[str]:
        if mount.kind == "link":
            return ["--symlink", mount.source, path]
        if mount.kind == "empty folder":
            return ["--tmpfs", path]
        if mount.kind == "no file":
            return ["--ro-bind", os.devnull, path]
        source = keep(open_exactly(mount.source, HANDLE))
        status = os.fstat(int(source))
        if (status.st_dev, status.st_ino) != mount.identity:
            raise OSError(errno.EAGAIN, "it was replaced just now", mount.source)
        return ["--bind-fd" if mount.kind == "write" else "--ro-bind-fd", source, path]

    if builder:
        arguments += [word for capability in builder.capabilities for word in ("--cap-add", capability)]
        arguments += [word for mount in builder.mounts for word in add(mount, mount.path)]
        arguments += ["--tmpfs", site, "--symlink", f"{site}/proc", "/proc"]
    arguments += [word for mount in mounts for word in add(mount, site + mount.path)]
    # Memory-backed folders are read-only or on disk: they would be a way around the memory limit.
    arguments += [
        "--proc",
        f"{site}/proc",
        "--dev",
        f"{site}/dev",
        "--bind",
        shared_memory,
        f"{site}/dev/shm",
    ]
    if os.geteuid() == 0:  # root may write kernel settings by file permissions alone
        for path in filter(os.path.exists, ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")):
            arguments += ["--ro-bind", path, site + path]
    closed = ["/dev", *(mount.path for mount in mounts if mount.kind == "empty folder")]
    if not any(mount.path == "/" for mount in mounts):
        closed.append("/")
    for path in closed:
        arguments += ["--remount-ro", site + path]
    reading, writing = os.pipe()
    rules = keep(reading)
    with open(writing, "wb") as pipe:
        pipe.write(seccomp_filter(unix_sockets=bool(builder and builder.scopes_sockets)))
    return [*arguments, "--seccomp", rules, "--chdir", folder, "--"], descriptors


def fix_for(error: str, program: str) -> str:
    if "Unknown option" in error:
        return "Upgrade bubblewrap: clai needs --bind-fd (0.10, or a distribution's security update)."
    if "RTM_NEWADDR" in error or "uid map" in error:
        return (
            "AppArmor keeps bubblewrap from using user namespaces, as on Ubuntu 24.04. Allow it alone:\n"
            f"  echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}'"
            " | sudo tee /etc/apparmor.d/bwrap\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/bwrap\n"
            "Then run `clai doctor`."
        )
    return (
        "bubblewrap needs unprivileged user namespaces. On a host, check `sysctl user.max_user_namespaces` "
        "and `kernel.unprivileged_userns_clone`. Start a container with `--security-opt seccomp=unconfined "
        "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`. Then run `clai doctor`."
    )
