"""Where agents can write, or once could: nothing found there may widen their rights."""

from pathlib import Path

from clai_tui.config.live import LiveConfig
from clai_tui.sandbox.network.registries import writable_by_agents
from clai_tui.store.store import Store

_APPROVED_WRITES = """SELECT body FROM requests
    WHERE status = 'approved' AND json_extract(CAST(body AS TEXT), '$.setting') = 'write'"""


def agent_writable(config: LiveConfig, store: Store) -> list[Path]:
    standing = [path for w in config.known.values() for path in writable_by_agents(w.folder, w.team.values())]
    approved = [entry for request in store.requests.select(_APPROVED_WRITES) for entry in request.entries]
    return [*standing, *(Path(entry).expanduser() for entry in approved)]
