"""A sign of life while the runtime takes long over a command."""

import sys
import threading
import time
from collections.abc import Callable

from clai_tui.client.connection import Client
from clai_tui.protocol.commands import Command

_QUIET_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"


class ClientWithProgress(Client):
    """Only on a terminal. A command that shows progress of its own uses `call_with_ticks`."""

    def call[R](self, command: Command[R]) -> R:
        if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
            return super().call(command)
        answered = threading.Event()
        (counter := threading.Thread(target=_count_seconds, args=(answered,))).start()
        try:
            return super().call(command)
        finally:
            answered.set()
            counter.join()


def _count_seconds(answered: threading.Event) -> None:
    began, shown = time.monotonic(), False
    while not answered.wait(_QUIET_SECONDS):
        print(f"{_CLEAR_LINE}Working: {time.monotonic() - began:.0f} s", end="", file=sys.stderr, flush=True)
        shown = True
    if shown:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def call_with_ticks[R](client: Client, command: Command[R], seconds: float, tick: Callable[[], None]) -> R:
    """Calls `tick` at that interval until the reply comes."""
    from concurrent.futures import Future, wait

    outcome: Future[R] = Future()

    def call() -> None:
        try:
            outcome.set_result(client.call(command))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()  # Ctrl-C must not wait for it, as for an executor
    while not wait([outcome], seconds).done:
        tick()
    return outcome.result()
