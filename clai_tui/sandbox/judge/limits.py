"""Bounds on the work that one command line can cause."""

import time

MAX_CHARACTERS = 200_000
MAX_NESTING = 32
MAX_PIPES = 2000
_MAX_CPU_SECONDS = 1.0


class Unjudgeable(Exception):
    """Says why we cannot tell what some text would run."""


class Budget:
    """CPU time for one line. The parser needs quadratic time for some malformed text."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + _MAX_CPU_SECONDS

    @property
    def spent(self) -> bool:
        return time.thread_time() > self._deadline

    def check(self) -> None:
        if self.spent:
            raise Unjudgeable("it is too complex")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Unjudgeable(f"it is nested more than {MAX_NESTING} deep")
