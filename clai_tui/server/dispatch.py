"""Carries out a command for a caller, whichever way it came: checks the token, and keeps the audit."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from inspect import isawaitable
from typing import Any

from clai_tui.protocol.api import Token
from clai_tui.protocol.commands import Call, Command, allows
from clai_tui.protocol.errors import Forbidden
from clai_tui.protocol.inbox import AuditEntry
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.runtime.journal import DiskFull
from clai_tui.server import host_routing
from clai_tui.server.context import Context
from clai_tui.server.token_replies import for_a_token

_SUBJECT_FIELDS = (
    *("name", "run", "request", "tool", "server", "provider", "pipeline"),
    *("chat", "task", "path", "ssh", "to", "transfer"),
)
"""They say what a command acts on, and hold no secret."""


def check_access(context: Context, call: type[Call]) -> None:
    if (token := context.token) and not allows(token.scope, call.access):
        raise Forbidden(f'{call.route()} needs the scope "{call.access}"; this token has "{token.scope}".')


def begin(context: Context, command: Call) -> Any:
    """The reply, an awaitable or a stream."""
    if context.token:
        context.tokens.confirm(context.token)
        check_access(context, type(command))
    reply = host_routing.answer(context, command)
    if context.token and command.access != "read":
        _record(context, context.token, command, reply if isinstance(reply, Run) else None)
    return reply


async def perform[R](context: Context, command: Command[R]) -> R:
    reply = begin(context, command)
    answer: R = await reply if isawaitable(reply) else reply
    if context.token:
        answer = for_a_token(answer, context.runtime.known_secrets.masker())
    return answer


async def subscribe(context: Context, command: Call) -> AsyncGenerator[bytes]:
    reply = begin(context, command)
    stream: AsyncGenerator[bytes] = await reply if isawaitable(reply) else reply
    return stream


def _record(context: Context, token: Token, command: Call, run: Run | None) -> None:
    runtime, journal = context.runtime, context.runtime.journal
    named = [value for name in _SUBJECT_FIELDS if isinstance(value := getattr(command, name, None), str)]
    named += [f"on {context.host}"] if context.host else []
    workspace = getattr(command, "workspace", None) or ""
    if file := getattr(command, "file", None):
        workspace = file.name if getattr(file, "kind", "") == "workspace" else workspace
        named += [".".join(change.path) for change in getattr(command, "changes", ())]
    entry = AuditEntry(
        at=journal.clock.now(),
        workspace=run.workspace if run else one_line(workspace, 255),
        run=run.id if run else None,
        agent=None,
        call=None,
        action="api:" + command.route().rpartition("/")[2],
        subject=one_line(runtime.known_secrets.masker().mask(run.title if run else " ".join(named)), 200),
        decision="allowed",
        decided_by=token.label,
        rule=f"scope {token.scope}",
    )
    with suppress(DiskFull), journal.transaction():  # a cancel must work on a full disk too
        runtime.store.audit.add(entry)
