"""Notices an agent that goes round in circles."""

from collections import deque
from collections.abc import Iterable

from clai_tui.protocol.messages import Message

REPEATS = 5
_LONGEST_CYCLE = 3


class Repetition:
    def __init__(self) -> None:
        self._steps: deque[list[object]] = deque(maxlen=REPEATS * _LONGEST_CYCLE)

    def add(self, history: Iterable[Message]) -> None:
        """A step is a reply's calls with their results: a new result is progress, and so is a message."""
        for message in history:
            if message.role == "user":
                self._steps.clear()
            elif message.role == "assistant":
                self._steps.append([(call.name, call.arguments) for call in message.calls])
            elif message.role == "tool":
                self._steps[-1] += [result.text for result in message.results]

    @property
    def stuck(self) -> bool:
        steps = list(self._steps)
        return any(
            len(steps) >= length * REPEATS and steps[-length * REPEATS :] == steps[-length:] * REPEATS
            for length in range(1, _LONGEST_CYCLE + 1)
        )
