"""Decides whether a command line runs, asks first or is refused, before anything is spawned."""

from clai_tui.sandbox.judge.rules import DEFAULT_ASK
from clai_tui.sandbox.judge.verdict import Verdict, judge

__all__ = ["DEFAULT_ASK", "Verdict", "judge"]
