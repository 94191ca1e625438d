"""The runtime's end of one worker process."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.to_thread import run_sync

from clai_tui.memory.worker.messages import Answer, Embed, Find, Load
from clai_tui.protocol.plain_text import one_line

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
    def __init__(self) -> None:
        self.is_ready = False
        self.download: tuple[int, int] | None = None
        self.failure = "the embedding worker stopped"
        self._process: Process | None = None
        self._scope = anyio.CancelScope()
        self._settled = anyio.Event()
        self._sending = anyio.Lock(fast_acquire=True)
        self._numbers = count(1)
        self._waiting: dict[int, anyio.Event] = {}
        self._answers: dict[int, Answer] = {}

    @property
    def is_idle(self) -> bool:
        return self.is_ready and not self._waiting

    def stop(self) -> None:
        self._scope.cancel()

    async def run(self, order: Callable[[], Load]) -> None:
        """Until it is stopped or fails; `failure` then says why."""
        try:
            with self._scope:
                load = await run_sync(order)
                self._process = await anyio.open_process(
                    [sys.executable, "-P", "-m", "clai_tui.memory.worker.main"],
                    env=_environment(),
                    cwd="/",
                    stderr=subprocess.DEVNULL,
                )
                await self._send(load)
                await self._listen(self._process)
        except (anyio.IncompleteRead, anyio.BrokenResourceError):
            pass
        except Exception as error:
            # Whatever it is, a missing key included, recall goes on by keywords.
            self.failure = one_line(str(error), 300)
        finally:
            self.is_ready = False
            for event in (self._settled, *self._waiting.values()):
                event.set()
            if self._process:
                with suppress(ProcessLookupError):
                    self._process.kill()
                with anyio.CancelScope(shield=True):
                    await self._process.aclose()

    async def ask(self, request: Embed | Find) -> Answer:
        await self._settled.wait()
        if not self.is_ready:
            raise WorkerFailed(self.failure)
        request.id = next(self._numbers)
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

    async def _send(self, message: Load | Embed | Find) -> None:
        assert self._process and self._process.stdin
        async with self._sending:
            await self._process.stdin.send(msgspec.json.encode(message) + b"\n")

    async def _listen(self, process: Process) -> None:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        while True:
            answer = msgspec.json.decode(await lines.receive_until(b"\n", 2**26), type=Answer)
            if answer.id in self._waiting:
                self._answers[answer.id] = answer
                self._waiting[answer.id].set()
            elif not answer.id:
                if answer.error:
                    raise WorkerFailed(answer.error)
                self.download = answer.download
                if not answer.download:
                    self.is_ready = True
                    self._settled.set()


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_INHERITED) or name.lower().endswith("_proxy")
    } | _FIXED
