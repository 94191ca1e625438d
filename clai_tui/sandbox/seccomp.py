"""The system calls that would reach the host past the mounts.

A read-only mount does not stop `connect()` on a Unix socket in it, so no such socket can be made. Pairs of
stream sockets still can: they connect to nothing else.
"""

import errno
import platform
import socket
import struct
from typing import NamedTuple


class _Architecture(NamedTuple):
    audit: int
    socket: int
    socketpair: int
    keyring: tuple[int, ...]


_ARCHITECTURES = {
    "x86_64": _Architecture(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": _Architecture(0xC00000B7, 198, 199, (217, 218, 219)),
    "riscv64": _Architecture(0xC00000F3, 198, 199, (217, 218, 219)),
    "armv7l": _Architecture(0x40000028, 281, 288, (309, 310, 311)),
}
_IO_URING_SETUP = 425  # a ring makes sockets without a system call
_X32_CALLS = 0x40000000
_AF_VSOCK = 40
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def seccomp_filter() -> bytes:
    """A classic BPF program. Raises `OSError` on a processor that is not listed."""
    if not (calls := _ARCHITECTURES.get(platform.machine())):
        raise OSError(f"the sandbox does not support {platform.machine()} processors")
    # (code, value, where to go if true, and if false); a string alone is a label.
    source: list[str | tuple[int, int, str, str]] = [
        (_LOAD, _ARCH, "", ""),
        (_IF_EQUAL, calls.audit, "", "missing"),
        (_LOAD, _NUMBER, "", ""),
        (_IF_AT_LEAST, _X32_CALLS, "missing", ""),
        *((_IF_EQUAL, number, "missing", "") for number in (_IO_URING_SETUP, *calls.keyring)),
        (_IF_EQUAL, calls.socketpair, "pair", ""),
        (_IF_EQUAL, calls.socket, "", "allow"),
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_IF_EQUAL, socket.AF_UNIX, "refuse", ""),
        (_IF_EQUAL, _AF_VSOCK, "refuse", "allow"),
        "pair",
        (_LOAD, _SECOND_ARGUMENT, "", ""),
        (_AND, 0xF, "", ""),
        (_IF_EQUAL, socket.SOCK_STREAM, "allow", ""),
        (_IF_EQUAL, socket.SOCK_SEQPACKET, "allow", "refuse"),
        "allow",
        (_RETURN, _ALLOW, "", ""),
        "refuse",
        (_RETURN, _FAIL_WITH | errno.EACCES, "", ""),
        "missing",
        (_RETURN, _FAIL_WITH | errno.ENOSYS, "", ""),
    ]
    labels: dict[str, int] = {}
    steps: list[tuple[int, int, str, str]] = []
    for line in source:
        if isinstance(line, str):
            labels[line] = len(steps)
        else:
            steps.append(line)
    return b"".join(
        struct.pack("HBBI", code, *(labels[to] - at - 1 if to else 0 for to in (if_true, if_false)), value)
        for at, (code, value, if_true, if_false) in enumerate(steps)
    )
