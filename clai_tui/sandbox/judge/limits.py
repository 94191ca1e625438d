"""Bounds on the work that one command line can cause."""

MAX_CHARACTERS = 200_000
MAX_NESTING = 32
_MAX_WORK = 4_000_000
_WORK_PER_STEP = 200


class Unjudgeable(Exception):
    """Says why we cannot tell what some text would run."""


class Budget:
    """Counts the bytes read for one line, in which nested scripts and repairs are read again."""

    def __init__(self) -> None:
        self._left = _MAX_WORK

    def spend(self, size: int) -> None:
        self._left -= size + _WORK_PER_STEP
        if self._left < 0:
            raise Unjudgeable("it is too complex")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Unjudgeable(f"it is nested more than {MAX_NESTING} deep")
