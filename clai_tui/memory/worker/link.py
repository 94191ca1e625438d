"""The runtime's end of one worker process."""

import os
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.to_thread import run_sync
from msgspec.structs import replace

from clai_tui.memory.worker.messages import Answer, Embed, Find, Load
from clai_tui.protocol.plain_text import one_line
from clai_tui.sandbox.own_programs import Launch, confined, unconfined
from clai_tui.sandbox.sandbox import Sandbox

_PROGRAM = "clai_tui.memory.worker.main"
_INHERITED = (
    "HOME",
    "PYTHON",
    "LD_LIBRARY_PATH",
    "SSL_CERT_",
    "HF_",
    "HUGGINGFACE_",
    "XDG_CACHE_HOME",
    "TMPDIR",
)
_FIXED = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


class WorkerFailed(Exception):
    pass


class Worker:
    def __init__(self, sandbox: Sandbox, indexes: Path, spent: Callable[[str, int], None]) -> None:
        self._sandbox, self._indexes, self._spent = sandbox, indexes, spent
        self._mounted = _identity(indexes)
        self.is_ready = False
        self.download: tuple[int, int] | None = None
        self.files: tuple[str, str] | None = None
        self.failure = "the embedding worker stopped"
        self._process: Process | None = None
        self._scope = anyio.CancelScope()
        self._settled = anyio.Event()
        self._sending = anyio.Lock(fast_acquire=True)
        self._numbers = count(1)
        self._waiting: dict[int, anyio.Event] = {}
        self._answers: dict[int, Answer] = {}
        self._payers: dict[int, str] = {}

    @property
    def is_idle(self) -> bool:
        return self.is_ready and not self._waiting

    @property
    def is_outdated(self) -> bool:
        """The folder of indexes was deleted and made anew. Its sandbox still holds the old one."""
        return _identity(self._indexes) != self._mounted

    def stop(self) -> None:
        self._scope.cancel()

    async def run(self, order: Callable[[], Load]) -> None:
        """Until it is stopped or fails; `failure` then says why."""
        try:
            with self._scope:
                if self._sandbox.problem:
                    raise WorkerFailed("the embedding model needs the sandbox; `clai doctor` prints the fix")
                load = await run_sync(order)
                if not (load.remote or load.files):  # the process that may download reads no note
                    await self._open(unconfined(_PROGRAM), load)
                    load = replace(load, files=await self._listen())
                    await self._close()
                self.files = load.files
                with ExitStack() as stack:
                    await self._open(await run_sync(self._confine, load, stack), load)
                await self._listen()
        except anyio.IncompleteRead, anyio.BrokenResourceError:
            pass
        except Exception as error:
            # Whatever it is, a missing key included, recall goes on by keywords.
            self.failure = one_line(str(error), 300)
        finally:
            self.is_ready = False
            for event in (self._settled, *self._waiting.values()):
                event.set()
            await self._close()

    async def ask(self, request: Embed | Find, payer: str) -> Answer:
        """The workspace `payer` is charged, even for an answer that comes too late."""
        await self._settled.wait()
        if not self.is_ready:
            raise WorkerFailed(self.failure)
        request.id = next(self._numbers)
        self._payers[request.id] = payer
        answered = self._waiting[request.id] = anyio.Event()
        try:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
                await self._send(request)
                await answered.wait()
        finally:
            del self._waiting[request.id]
            answer = self._answers.pop(request.id, None)
        if not answer or answer.error:
            raise WorkerFailed(answer.error if answer else self.failure)
        return answer

    def _confine(self, load: Load, stack: ExitStack) -> Launch:
        # Large weights are in files beside the one that names them.
        model = [path for file in load.files or () for path in (file, os.path.dirname(file))]
        write, network = [str(self._indexes)], load.remote is not None
        return confined(self._sandbox, _PROGRAM, stack, read=model, write=write, network=network)

    async def _open(self, launch: Launch, load: Load) -> None:
        self._process = await anyio.open_process(
            launch.arguments,
            env=_environment(),
            cwd="/",
            stderr=subprocess.DEVNULL,
            pass_fds=launch.descriptors,
        )
        await self._send(load)

    async def _close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            with anyio.CancelScope(shield=True):
                await process.aclose()

    async def _send(self, message: Load | Embed | Find) -> None:
        async with self._sending:
            if not (self._process and self._process.stdin):
                raise anyio.BrokenResourceError
            await self._process.stdin.send(msgspec.json.encode(message) + b"\n")

    async def _listen(self) -> tuple[str, str]:
        """Returns only what a process that fetches has found."""
        assert self._process and self._process.stdout
        lines = BufferedByteReceiveStream(self._process.stdout)
        while True:
            answer = msgspec.json.decode(await lines.receive_until(b"\n", 2**26), type=Answer)
            if (payer := self._payers.pop(answer.id, None)) and answer.tokens:
                self._spent(payer, answer.tokens)
            if answer.id in self._waiting:
                self._answers[answer.id] = answer
                self._waiting[answer.id].set()
            elif not answer.id:
                if answer.error:
                    raise WorkerFailed(answer.error)
                self.download = answer.download
                if answer.files:
                    return answer.files
                if not answer.download:
                    self.is_ready = True
                    self._settled.set()


def _identity(folder: Path) -> int | None:
    with suppress(OSError):
        return folder.stat().st_ino
    return None


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_INHERITED) or name.lower().endswith("_proxy")
    } | _FIXED
