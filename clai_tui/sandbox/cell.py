"""One sandbox process, from its start to the end of the one command it runs."""

import os
import signal
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import anyio

from clai_tui.sandbox import protected
from clai_tui.sandbox.syscalls import PIDFD_SEND_SIGNAL, syscall

_READ_SIZE = 1 << 16
_MOST_DESCRIPTORS = 200


class StartFailed(Exception):
    """The command did not run."""


@cache
def helper_command(name: str) -> tuple[str, ...]:
    """The helpers go as text: clai's installation is not mounted inside."""
    source = (protected.helper_folder() / f"{name}.py").read_text()
    if name != "enter":
        enter = helper_command("enter")[-1]
        source = (
            f"import sys; m = sys.modules['enter'] = type(sys)('enter'); exec({enter!r}, vars(m))\n{source}"
        )
    return protected.interpreter(), "-I", "-S", "-c", source


class Cell(ABC):
    proc: int | None = None
    """The sandbox's own /proc, open."""
    listeners: Mapping[int, socket.socket] = {}
    _stdin = ""

    @abstractmethod
    async def ended(self) -> int: ...

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    async def _end(self) -> None:
        """Leave nothing running."""

    async def ready(self) -> None:
        await anyio.wait_readable(self._channel)
        announced, descriptors = b"", list[int]()
        with suppress(ConnectionResetError):
            announced, descriptors, *_ = socket.recv_fds(self._channel, 1, _MOST_DESCRIPTORS)
        if not announced:
            said: list[bytes] = []
            await self.read_output(said.append)
            raise StartFailed(b"".join(said).decode(errors="replace").strip() or "it ended at once")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if descriptors:
            self.proc = descriptors[0]
            listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors[1:]]
            self.listeners = {listener.getsockname()[1]: listener for listener in listeners}

    async def start(self, program: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        """Over the socket, so that no secret is ever in a command line."""
        variables = (f"{name}={value}" for name, value in environment.items())
        await self.send([self._stdin, str(len(arguments)), program, *arguments, *variables])

    async def send(self, words: Sequence[str]) -> None:
        body = os.fsencode("\0".join(words))
        data = len(body).to_bytes(4, "big") + body
        while data := data[self._send(data) :]:
            await anyio.wait_writable(self._channel)

    async def read_output(self, hear: Callable[[bytes], None]) -> None:
        while True:
            await anyio.wait_readable(self._output)
            if not (data := os.read(self._output, _READ_SIZE)):
                return
            hear(data)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._end()
        self._close()

    @contextmanager
    def _connecting(self) -> Iterator[tuple[int, int]]:
        """Gives the far ends of the channel and of the output."""
        with ExitStack() as stack:
            self._channel, theirs = socket.socketpair()
            stack.enter_context(theirs)
            self._channel.setblocking(False)
            self._output, writing = os.pipe()
            stack.callback(os.close, writing)
            try:
                yield theirs.fileno(), writing
            except BaseException:
                self._close()
                raise

    async def _drain(self) -> None:
        with anyio.move_on_after(1):  # the pipe closes with the last process of the tree
            await self.read_output(lambda _: None)

    def _close(self) -> None:
        for open_socket in (self._channel, *self.listeners.values()):
            open_socket.close()
        for descriptor in (self._output, self.proc):
            if descriptor is not None:
                os.close(descriptor)

    def _send(self, data: bytes) -> int:
        try:
            return self._channel.send(data)
        except BlockingIOError:
            return 0


class SpawnedCell(Cell):
    def __init__(
        self,
        command: Sequence[str],
        inherited: Sequence[int],
        folder: str,
        pipes: tuple[int, int] | None = None,
        *,
        contained: bool,
    ):
        """`pipes` become the program's stdin and stdout, which leaves only stderr to `read_output`.

        Call it on the event loop's thread: bubblewrap dies with the thread that started it.
        """
        self._contained = contained
        self._stdin = str(pipes[0]) if pipes else ""
        with self._connecting() as (channel, output):
            self._process = subprocess.Popen(
                command,
                stdin=channel,
                stdout=pipes[1] if pipes else output,
                stderr=output,
                pass_fds=(*inherited, pipes[0]) if pipes else inherited,
                cwd=folder,
                env={},
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def ended(self) -> int:
        """The channel closes when the outermost process ends."""
        await anyio.wait_readable(self._channel)
        if (code := self._process.poll()) is None:
            code = await anyio.to_thread.run_sync(self._process.wait)
        return code

    def terminate(self) -> None:
        """Send TERM to the program and its children."""
        if self.proc is None:
            with suppress(OSError):
                self._send(b"T")
            return
        for name in os.listdir(self.proc):
            if name.isdigit() and name != "1":  # bubblewrap's own
                with suppress(OSError), ExitStack() as stack:
                    stack.callback(os.close, process := os.open(name, os.O_RDONLY, dir_fd=self.proc))
                    syscall(PIDFD_SEND_SIGNAL, process, signal.SIGTERM, 0, 0)

    def kill(self) -> None:
        if self._contained and self._process.returncode is None:
            # The group: a bubblewrap that is still starting has a child that would wait for it for ever.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    async def stop(self) -> None:
        if self.alive:
            self.kill()
            await anyio.to_thread.run_sync(self._process.wait)
            await self._drain()

    async def _end(self) -> None:
        await self.stop()


def contained_cell(
    wrapper: Sequence[str],
    inherited: Sequence[int],
    ports: Sequence[int],
    pipes: tuple[int, int] | None = None,
) -> SpawnedCell:
    command = [*wrapper, *helper_command("enter"), "contained", *map(str, ports)]
    return SpawnedCell(command, inherited, "/", pipes, contained=True)


def watched_cell(wrapper: Sequence[str], folder: str, pipes: tuple[int, int] | None = None) -> SpawnedCell:
    """For where no PID namespace ends the process tree."""
    return SpawnedCell([*wrapper, *helper_command("enter"), "watched"], (), folder, pipes, contained=False)
