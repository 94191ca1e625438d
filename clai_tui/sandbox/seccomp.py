"""The system calls that would reach the host past the mounts.

A read-only mount does not stop `connect()` on a Unix socket in it, so no such socket can be made unless
Landlock limits its reach. Pairs of stream sockets always can: they connect to nothing else.

A mount pins a name only in the namespaces that hold it. A new user namespace would give the right to leave
those, and then to rename or delete what is guarded.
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
    namespaces: tuple[int, int]
    """`clone` and `unshare`, whose first argument is their flags."""
    keyring: tuple[int, ...]


_ARCHITECTURES = {
    "x86_64": _Architecture(0xC000003E, 41, 53, (56, 272), (248, 249, 250)),
    "aarch64": _Architecture(0xC00000B7, 198, 199, (220, 97), (217, 218, 219)),
    "riscv64": _Architecture(0xC00000F3, 198, 199, (220, 97), (217, 218, 219)),
    "armv7l": _Architecture(0x40000028, 281, 288, (120, 337), (309, 310, 311)),
}
_IO_URING_SETUP = 425  # a ring makes sockets without a system call
_CLONE3 = 435  # its flags are out of a filter's sight, and callers fall back to `clone`
_X32_CALLS = 0x40000000
_NEW_USERS = 0x10000000
_AF_ALG, _AF_VSOCK = 38, 40  # the kernel's ciphers, and a virtual machine's host
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def seccomp_filter(unix_sockets: bool) -> bytes:
    """A classic BPF program. Raises `OSError` on a processor that is not listed."""
    if not (calls := _ARCHITECTURES.get(platform.machine())):
        raise OSError(f"the sandbox does not support {platform.machine()} processors")
    # (code, value, where to go if true, and if false); a string alone is a label.
    source: list[str | tuple[int, int, str, str]] = [
        (_LOAD, _ARCH, "", ""),
        (_IF_EQUAL, calls.audit, "", "missing"),
        (_LOAD, _NUMBER, "", ""),
        (_IF_AT_LEAST, _X32_CALLS, "missing", ""),
        *((_IF_EQUAL, number, "missing", "") for number in (_IO_URING_SETUP, _CLONE3, *calls.keyring)),
        *((_IF_EQUAL, number, "namespaces", "") for number in calls.namespaces),
        (_IF_EQUAL, calls.socketpair, "allow" if unix_sockets else "pair", ""),
        (_IF_EQUAL, calls.socket, "", "allow"),
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_IF_EQUAL, socket.AF_UNIX, "allow" if unix_sockets else "refuse", ""),
        (_IF_EQUAL, _AF_ALG, "refuse", ""),
        (_IF_EQUAL, _AF_VSOCK, "refuse", "allow"),
        "namespaces",
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_IF_ANY_BIT, _NEW_USERS, "forbid", "allow"),
        "pair",
        (_LOAD, _SECOND_ARGUMENT, "", ""),
        (_AND, 0xF, "", ""),
        (_IF_EQUAL, socket.SOCK_STREAM, "allow", ""),
        (_IF_EQUAL, socket.SOCK_SEQPACKET, "allow", "refuse"),
        "allow",
        (_RETURN, _ALLOW, "", ""),
        "refuse",
        (_RETURN, _FAIL_WITH | errno.EACCES, "", ""),
        "forbid",
        (_RETURN, _FAIL_WITH | errno.EPERM, "", ""),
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
