"""Stays in a sandbox that bubblewrap has built, and forks a cell with namespaces of its own for each command.

    python -I -S nursery.py SITE own-network|host-network own-sockets|no-sockets PORT...

It holds a few capabilities, within the sandbox's user namespace only. So it starts where no agent's file is,
and loads nothing once it has made SITE its root. No command can see it, and a cell gives the capabilities up
before it reads its command.

Standard input is a socket to the runtime, which sends the folder and the mounts, and then a byte with two
descriptors for each cell: its own socket, on which it reports the exit code, and its output.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import os
import struct
import sys

from enter import announce, offer, receive_program, receive_words

NEW_MOUNTS, NEW_UTS, NEW_IPC, NEW_PIDS, NEW_NETWORK = 0x20000, 0x4000000, 0x8000000, 0x20000000, 0x40000000
OPEN_TREE, MOVE_MOUNT, CLOSE_RANGE, MOUNT_SETATTR = 428, 429, 436, 442  # the same on every processor
CLONE_TREE, EMPTY_PATH, RECURSIVE, BOTH_PATHS_EMPTY, READ_ONLY = 0x1, 0x1000, 0x8000, 0x44, 0x1
NO_SUID_DEV_OR_EXEC, DETACH = 0xE, 0x2
SET_DUMPABLE, DROP_FROM_BOUNDING_SET, CAPABILITIES_VERSION = 4, 24, 0x20080522
ANY_CHILD = 0x40000000  # also one that was cloned without SIGCHLD
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 0x1
CREATE_RULESET, ADD_RULE, RESTRICT_SELF, PATH_BENEATH = 444, 445, 446, 1  # Landlock's
MOVE_BETWEEN_FOLDERS, REACH_NAMED_SOCKETS, REACH_ABSTRACT_SOCKETS = 1 << 13, 1 << 16, 1 << 0
KERNEL_SETTINGS = (b"/proc/sys", b"/proc/sysrq-trigger", b"/proc/irq", b"/proc/bus")

libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    result: int = getattr(libc, name)(*words)
    if result < 0:
        sys.exit(f"{name} failed: {os.strerror(ctypes.get_errno())}")
    return result


def mount_on_itself(path: bytes, read_only: bool, identity: bytes = b"") -> None:
    place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    status = os.fstat(place)
    if identity and identity != b"%d:%d" % (status.st_dev, status.st_ino):
        sys.exit(f"{os.fsdecode(path)} was replaced just now")
    tree = call("syscall", OPEN_TREE, place, b"", CLONE_TREE | EMPTY_PATH | RECURSIVE)
    if read_only:
        change = struct.pack("4Q", READ_ONLY, 0, 0, 0)
        call("syscall", MOUNT_SETATTR, tree, b"", EMPTY_PATH | RECURSIVE, change, len(change))
    call("syscall", MOVE_MOUNT, tree, b"", place, b"", BOTH_PATHS_EMPTY)
    os.close(tree)
    os.close(place)


def isolate(own_network: bool) -> None:
    call("unshare", NEW_MOUNTS | NEW_UTS | NEW_IPC | (NEW_NETWORK if own_network else 0))
    call("mount", b"proc", b"/proc", b"proc", NO_SUID_DEV_OR_EXEC, None)
    for path in KERNEL_SETTINGS:  # root may write them by file permissions alone
        if os.access(path, os.W_OK if os.geteuid() else os.F_OK):
            mount_on_itself(path, read_only=True)
    if own_network:
        control = _socket.socket()
        call("ioctl", control.fileno(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
        control.close()
    call("capset", struct.pack("Ii", CAPABILITIES_VERSION, 0), bytes(24))


def scope_sockets() -> None:
    """From here on, only the Unix sockets that this process and its descendants make can be reached."""
    denied = struct.pack("3Q", REACH_NAMED_SOCKETS | MOVE_BETWEEN_FOLDERS, 0, REACH_ABSTRACT_SOCKETS)
    rules = call("syscall", CREATE_RULESET, denied, len(denied), 0)
    # Any ruleset about files forbids renames and links between folders, unless it allows them.
    everywhere = struct.pack("=Qi", MOVE_BETWEEN_FOLDERS, os.open("/", os.O_PATH))
    call("syscall", ADD_RULE, rules, PATH_BENEATH, everywhere, 0)
    call("syscall", RESTRICT_SELF, rules, 0)


def be_cell(folder: bytes, own_network: bool, own_sockets: bool, ports: tuple[str, ...]) -> None:
    """As process 1 of its namespace, whose end is the end of all the others."""
    os.setsid()
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    isolate(own_network)
    if own_sockets:
        scope_sockets()
    os.chdir(folder)  # only now, or it would lie beneath the mounts
    descriptors = offer(ports)
    call("prctl", SET_DUMPABLE, 0, 0, 0, 0)
    announce(descriptors)
    call("syscall", CLOSE_RANGE, 3, -1, 0)  # many builds of Python would try each number in turn
    _, program, arguments, environment = receive_program()
    os.nice(10)
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    ignored_by_python = (_signal.SIGPIPE, _signal.SIGXFSZ)
    shell = os.posix_spawn(
        program, arguments, environment, file_actions=no_input, setsigdef=ignored_by_python
    )
    os.closerange(1, 3)
    while (ended := os.wait())[0] != shell:
        pass
    end_the_others()
    os.write(0, bytes([exit_code(ended[1])]))
    os._exit(0)


def end_the_others() -> None:
    """The kernel would too, but then the runtime would have to wait for the namespaces to be torn down."""
    assert os.getpid() == 1
    try:
        os.kill(-1, _signal.SIGKILL)
        while True:
            os.waitpid(-1, ANY_CHILD)
    except ProcessLookupError, ChildProcessError:
        return


def exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def move_into(site: str) -> None:
    mount_on_itself(os.fsencode(site), read_only=False)  # bubblewrap's own may be locked in place
    os.chdir(site)
    call("pivot_root", b".", b".")
    call("umount2", b".", DETACH)
    os.chdir("/")
    sys.meta_path.clear()  # no import works now, not even a lazy one within a package


def prepare(site: str) -> bytes:
    """Returns the folder that commands start in."""
    call("unshare", NEW_MOUNTS | NEW_PIDS)
    if child := os.fork():  # it can return only to a PID namespace that it made
        os._exit(exit_code(os.waitpid(child, 0)[1]))
    move_into(site)
    folder, *mounts = receive_words()
    for mount in mounts:
        kind, identity, path = mount.split(b" ", 2)
        mount_on_itself(path, kind != b"write", identity)
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):  # or root would regain them with each program
            call("prctl", DROP_FROM_BOUNDING_SET, capability, 0, 0, 0)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # process 1 gets only the signals that it handles
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)  # ended cells need no reaping
    return folder


def main(site: str, network: str, sockets: str, *ports: str) -> None:
    folder = prepare(site)
    announce([os.open("/proc/self/mountinfo", os.O_RDONLY)])
    own_pids, channel = os.open("/proc/self/ns/pid", os.O_RDONLY), _socket.socket(fileno=0)
    while (asked := channel.recvmsg(1, _socket.CMSG_SPACE(8)))[0]:
        theirs, output = struct.unpack("2i", asked[1][0][2])
        call("unshare", NEW_PIDS)
        if not os.fork():
            for number, descriptor in enumerate((theirs, output, output)):
                os.dup2(descriptor, number)
            be_cell(folder, network == "own-network", sockets == "own-sockets", ports)
        call("setns", own_pids, NEW_PIDS)
        os.close(theirs)
        os.close(output)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
