"""Answers the runtime until its pipe closes."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import msgspec

from clai_tui.memory.worker.fetching import model_files
from clai_tui.memory.worker.messages import Answer, Embed, Find, Load
from clai_tui.protocol.plain_text import one_line

if TYPE_CHECKING:
    from clai_tui.memory.worker.jobs import Jobs


class _Server:
    def __init__(self) -> None:
        # Libraries print; only answers may reach the pipe.
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self._jobs: Jobs | None = None

    def load(self, order: Load) -> None:
        try:
            if not (order.remote or order.files):
                self._send(Answer(files=model_files(order.settings.model, self._report_download)))
                return
            from clai_tui.memory.worker.jobs import Jobs

            self._jobs = Jobs(order)
            self._send(Answer())
        except Exception as error:
            self._send(_failure(0, error))

    def answer(self, request: Embed | Find) -> None:
        assert self._jobs
        try:
            self._send(self._jobs.embed(request) if isinstance(request, Embed) else self._jobs.find(request))
        except Exception as error:
            self._send(_failure(request.id, error))

    def _report_download(self, done: int, total: int) -> None:
        self._send(Answer(download=(done, total)))

    def _send(self, answer: Answer) -> None:
        with self._lock:
            self._pipe.write(msgspec.json.encode(answer) + b"\n")
            self._pipe.flush()


def _failure(number: int, error: Exception) -> Answer:
    return Answer(number, error=one_line(str(error), 300) or type(error).__name__)


def main() -> None:
    server = _Server()
    # Apart, so that a question never waits behind the backfill.
    slow, quick = ThreadPoolExecutor(1), ThreadPoolExecutor(2)
    slow.submit(server.load, msgspec.json.decode(sys.stdin.buffer.readline(), type=Load))
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Embed | Find)
        (slow if isinstance(request, Embed) else quick).submit(server.answer, request)
    os._exit(0)


if __name__ == "__main__":
    main()
