"""One sandbox process, from its start to the end of the one command it runs."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache

import anyio

from clai_tui.sandbox import protected

_READ_SIZE = 1 << 16
_MOST_DESCRIPTORS = 200


class StartFailed(Exception):
    """The command did not run."""


@cache
def helper_command() -> tuple[str, ...]:
    """The helper goes as text: clai's installation is not mounted inside."""
    source = (protected.helper_folder() / "enter.py").read_text()
    return protected.interpreter(), "-I", "-S", "-c", source


class Cell:
    def __init__(
        self,
        wrapper: Sequence[str],
        inherited: Sequence[int],
        ports: Sequence[int] | None,
        folder: str,
        pipes: tuple[int, int] | None = None,
    ):
        """`ports` is None where no PID namespace ends the process tree.

        `pipes` become the program's stdin and stdout, which leaves only stderr to `read_output`.

        Call it on the event loop's thread: bubblewrap dies with the thread that started it.
        """
        self._contained = ports is not None
        mode = ["watched"] if ports is None else ["contained", *map(str, ports)]
        self._stdin = str(pipes[0]) if pipes else ""
        self.proc: int | None = None
        self.listeners: dict[int, socket.socket] = {}
        self._channel, theirs = socket.socketpair()
        self._output, writing = os.pipe()
        try:
            self._process = subprocess.Popen(
                [*wrapper, *helper_command(), *mode],
                stdin=theirs.fileno(),
                stdout=pipes[1] if pipes else writing,
                stderr=writing,
                pass_fds=(*inherited, pipes[0]) if pipes else inherited,
                cwd=folder,
                env={},
                start_new_session=True,
            )
        except BaseException:
            self._channel.close()
            os.close(self._output)
            raise
        finally:
            theirs.close()
            os.close(writing)
        self._channel.setblocking(False)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    async def ready(self) -> None:
        await anyio.wait_readable(self._channel)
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
        body = os.fsencode("\0".join([self._stdin, str(len(arguments)), program, *arguments, *variables]))
        data = len(body).to_bytes(4, "big") + body
        while data := data[self._send(data) :]:
            await anyio.wait_writable(self._channel)

    async def read_output(self, hear: Callable[[bytes], None]) -> None:
        while True:
            await anyio.wait_readable(self._output)
            if not (data := os.read(self._output, _READ_SIZE)):
                return
            hear(data)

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
                    signal.pidfd_send_signal(process, signal.SIGTERM)

    def kill(self) -> None:
        if self._contained and self._process.returncode is None:
            # The group: a bubblewrap that is still starting has a child that would wait for it for ever.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            if self.alive:
                self.kill()
                await anyio.to_thread.run_sync(self._process.wait)
                with anyio.move_on_after(1):  # the pipe closes with the last process of the tree
                    await self.read_output(lambda _: None)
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
