"""Helpers' tasks, and messages that wait for a run's next step."""

from typing import Annotated

from msgspec import Meta, Struct

from clai_tui.protocol.commands import Command, Limit
from clai_tui.protocol.runs import Run

Words = Annotated[str, Meta(max_length=4_000_000)]

WAKE_PROMPT = "[clai] Background work has ended."


class Task(Run, frozen=True, kw_only=True):
    needs_review: bool
    """It failed or was blocked, and flags its workspace until `ReviewTasks` names it."""


class QueuedMessage(Struct, frozen=True, kw_only=True):
    run: Run
    text: str


class ListTasks(Command[list[Task]], frozen=True):
    """Helpers' tasks, newest first; with `unreviewed`, only those that flag the Fleet."""

    access = "read"
    workspace: str | None = None
    unreviewed: bool = False
    limit: Limit = 50


class MessageTask(Command[Run], frozen=True):
    """Queue a message for a running task's next step, and return it as a queued run."""

    access = "run"
    task: str
    text: Words


class ReopenTask(Command[Run], frozen=True):
    """Give an ended task another turn, which its caller hears of, and return that turn at once."""

    access = "run"
    task: str
    text: Words


class StopTask(Command[Run], frozen=True):
    """Cancel a task, its helpers and the messages that wait for it. Returns once it has ended."""

    access = "run"
    task: str


class ReviewTasks(Command[list[str]], frozen=True):
    """Clear the flags of these tasks, or with none named of all in the workspace. Returns those cleared."""

    tasks: tuple[str, ...] = ()
    workspace: str | None = None


class ListQueued(Command[list[QueuedMessage]], frozen=True):
    """Messages that no model has seen yet, oldest first."""

    access = "read"
    workspace: str | None = None


class EditQueued(Command[Run], frozen=True):
    """Replace the text of a queued message. A `Conflict` once it has been delivered."""

    access = "run"
    run: str
    text: Words


class WithdrawQueued(Command[Run], frozen=True):
    """Cancel a queued message, never the run that it waits for. A `Conflict` once it is delivered."""

    access = "run"
    run: str
