"""The latest records of the whole fleet. Each query reads no more rows than it returns, or few."""

from clai_tui.protocol.inbox import Request
from clai_tui.protocol.runs import Run
from clai_tui.store.store import Store


def newest_pipeline_runs(store: Store, limit: int) -> list[Run]:
    return store.runs.select(
        """SELECT runs.body FROM pipeline_steps CROSS JOIN runs ON runs.id = pipeline_steps.run
        ORDER BY pipeline_steps.rowid DESC LIMIT ?""",
        limit,
    )


def newest_decisions(store: Store, limit: int) -> list[Request]:
    closed = store.requests.select(
        "SELECT body FROM requests WHERE status != 'pending' ORDER BY n DESC LIMIT ?", limit
    )
    return sorted(closed, key=lambda request: request.decided_at or request.created_at, reverse=True)
