"""The first program in a sandbox: hands the runtime its listening sockets, then becomes the program.

    python -I -S enter.py contained PORT...    inside bubblewrap, which ends the process tree
    python -I -S enter.py watched              elsewhere: stays behind to end it

Standard input is a socket to the runtime. It imports only built-in modules, since it starts for each command.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys


def listen(port: int) -> list[int]:
    listener = _socket.socket()
    try:
        listener.bind(("127.0.0.1", port))
    except PermissionError:  # a port below 1024; the runtime sees that it is missing
        return []
    listener.listen(128)
    return [listener.detach()]


def offer(ports: tuple[str, ...]) -> list[int]:
    """What the runtime needs of a sandbox: its /proc, and a listener on each port."""
    posix.write(posix.open("/proc/self/oom_score_adj", posix.O_WRONLY), b"1000")
    return [posix.open("/proc", posix.O_RDONLY), *(each for port in ports for each in listen(int(port)))]


def announce(descriptors: list[int]) -> None:
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    channel = _socket.socket(fileno=0)
    channel.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)] if packed else [])
    channel.detach()


def receive(size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := posix.read(0, size - len(data))):
            posix._exit(0)  # never needed, or the runtime died
        data += more
    return data


def receive_words() -> list[bytes]:
    return receive(int.from_bytes(receive(4), "big")).split(b"\0")


def receive_program() -> tuple[bytes, bytes, list[bytes], dict[bytes, bytes]]:
    """The descriptor of its input if it has one, its file, its arguments and its environment."""
    stdin, count, program, *words = receive_words()
    variables = (variable.partition(b"=") for variable in words[int(count) :])
    return stdin, program, words[: int(count)], {name: value for name, _, value in variables}


def become(stdin: bytes, program: bytes, arguments: list[bytes], environment: dict[bytes, bytes]) -> None:
    source = int(stdin) if stdin else posix.open("/dev/null", posix.O_RDONLY)
    posix.dup2(source, 0)
    posix.close(source)
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    posix.nice(10)  # so that the runtime can still stop a command that takes every core
    try:
        posix.execve(program, arguments, environment)
    except OSError as error:
        sys.exit(f"{program.decode(errors='replace')}: {error.strerror}")


def watch(shell: int) -> None:
    """End the shell's process group when the shell ends or the runtime hangs up. A byte asks for TERM."""
    import _thread

    def end_group(signal: int = _signal.SIGKILL) -> None:
        for target in (-shell, shell):
            try:
                posix.kill(target, signal)
                return
            except OSError:
                continue

    def end_on_hang_up() -> None:
        while posix.read(0, 1):
            end_group(_signal.SIGTERM)
        end_group()

    _thread.start_new_thread(end_on_hang_up, ())
    code = posix.waitstatus_to_exitcode(posix.waitpid(shell, 0)[1])
    end_group()
    posix._exit(code if code >= 0 else 128 - code)


def main(mode: str, *ports: str) -> None:
    announce(offer(ports) if mode == "contained" else [])
    program = receive_program()
    if mode == "watched":
        if child := posix.fork():
            watch(child)
        posix.setsid()
    become(*program)


if __name__ == "__main__":
    main(*sys.argv[1:])
