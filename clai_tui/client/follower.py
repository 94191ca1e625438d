"""A subscription that outlives restarts of the runtime."""

import threading
from collections.abc import Callable

import msgspec

from clai_tui.client.connection import Client, EventStream
from clai_tui.protocol.commands import Subscription
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.events import Event

_FRAME_SECONDS = 1 / 20
_RETRY_SECONDS = 0.5


class Follower:
    """Reads on a thread of its own, and has `schedule` run each callback on the owner's.

    The next batch is read only once the last was handled, so a slow owner gets larger batches, not a queue.
    It never starts a runtime: one that was stopped on purpose stays stopped.
    """

    def __init__(
        self,
        client: Client,
        subscription: Subscription,
        schedule: Callable[[Callable[[], None]], object],
        on_batch: Callable[[list[Event]], None],
        on_lost: Callable[[ClaiError], None],
    ) -> None:
        self._client = client
        self._subscription = subscription
        self._schedule = schedule
        self._on_batch = on_batch
        self._on_lost = on_lost
        self._closed = threading.Event()
        self._handled = threading.Event()
        self._stream: EventStream | None = None
        threading.Thread(target=self._follow, name="follower", daemon=True).start()

    def close(self) -> None:
        """No callback runs after this."""
        self._closed.set()
        self._handled.set()
        if self._stream:
            self._stream.close()

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                self._stream = self._client.subscribe(self._subscription)
                if self._closed.is_set():
                    self._stream.close()
                for batch in self._stream.batches():
                    self._hand_over(self._on_batch, batch)
                    self._closed.wait(_FRAME_SECONDS)
            except ClaiError as error:
                self._hand_over(self._on_lost, error)
            except msgspec.DecodeError:
                self._hand_over(self._on_lost, ClaiError("The runtime is of another version. Reopen clai."))
            self._closed.wait(_RETRY_SECONDS)

    def _hand_over[T](self, callback: Callable[[T], None], value: T) -> None:
        def handle() -> None:
            self._handled.set()
            if not self._closed.is_set():
                callback(value)

        self._handled.clear()
        if not self._closed.is_set():
            self._schedule(handle)
            self._handled.wait()
