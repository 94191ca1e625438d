"""clai's own helper programs, confined while they work on what an agent can write."""

import os
import site
import sys
from collections.abc import Collection
from contextlib import ExitStack
from typing import NamedTuple

import clai_tui
from clai_tui.sandbox import bubblewrap, seatbelt
from clai_tui.sandbox.bare_access import bare_access, python_needs
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.mounts import lay_out
from clai_tui.sandbox.sandbox import Sandbox

_TO_CONNECT = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ca-certificates"),
    *(
        "/etc/ssl/certs",
        "/etc/ssl/cert.pem",
        "/etc/pki/ca-trust",
        "/etc/pki/tls/certs",
        "/etc/pki/tls/cert.pem",
    ),
)


class Launch(NamedTuple):
    arguments: list[str]
    descriptors: list[int]
    """To be inherited."""


def unconfined(module: str) -> Launch:
    return Launch([sys.executable, "-P", "-m", module], [])


def confined(
    sandbox: Sandbox,
    module: str,
    stack: ExitStack,
    *,
    read: Collection[str] = (),
    write: Collection[str] = (),
    network: bool = False,
) -> Launch:
    """It sees Python, the system's libraries and the paths given. Blocks; raises `StartFailed`."""
    if sandbox.problem:
        raise StartFailed("the sandbox does not work, and `clai doctor` prints the fix")
    python = unconfined(module).arguments
    try:
        access = bare_access([*_installation(), *read, *(_trust() if network else ())], write)
        if sys.platform == "darwin":
            return Launch([*seatbelt.command_line(access, network), *python], [])
        (empty := sandbox.paths.scratch(".own")).mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts = lay_out(access, sandbox.placeholders).mounts
        wrapper, descriptors = bubblewrap.command_line(
            sandbox.program, mounts, "/", str(empty), network, stack
        )
    except OSError as error:
        raise StartFailed(str(error)) from error
    return Launch([*wrapper[:-1], "--remount-ro", "/dev/shm", "--", *python], descriptors)


def _installation() -> list[str]:
    return [
        *python_needs(),
        sys.executable,
        *(f"{sys.prefix}/{name}" for name in ("lib", sys.platlibdir, "pyvenv.cfg")),
        *([site.getusersitepackages()] if site.ENABLE_USER_SITE else ()),
        *clai_tui.__path__,
        *_named_by("PYTHONPATH", "LD_LIBRARY_PATH"),
    ]


def _trust() -> list[str]:
    return [*_TO_CONNECT, *_named_by("SSL_CERT_FILE", "SSL_CERT_DIR")]


def _named_by(*variables: str) -> list[str]:
    return [path for name in variables for path in os.environ.get(name, "").split(":") if os.path.isabs(path)]
