"""The inbox and the audit."""

from msgspec.structs import replace

from clai_tui.protocol import commands
from clai_tui.protocol.decisions import ListDecisions
from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.plain_text import one_line
from clai_tui.server.context import Context
from clai_tui.store.latest import newest_decisions


def list_requests(context: Context, command: commands.ListRequests) -> list[Request]:
    context.check_workspace(command.workspace)
    return context.runtime.inbox.pending(command.workspace)


def decide(context: Context, command: commands.Decide) -> Request:
    if context.token:
        command = replace(command, by=f"{context.token.label}, for {one_line(command.by, 100)}")
    return context.runtime.inbox.decide(command)


def list_audit(context: Context, command: commands.ListAudit) -> list[AuditEntry]:
    store = context.runtime.store
    if command.workspace:
        context.check_workspace(command.workspace)
    runs = (
        [run.id for run in store.runs.with_tasks([store.runs.get(command.run).id])] if command.run else None
    )
    return store.audit.newest(command.workspace, runs, command.limit)


def list_decisions(context: Context, command: ListDecisions) -> list[Request]:
    return newest_decisions(context.runtime.store, command.limit)
