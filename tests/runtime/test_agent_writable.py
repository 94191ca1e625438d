from datetime import UTC, datetime
from pathlib import Path

from clai_tui.config.live import LiveConfig
from clai_tui.protocol.inbox import Request
from clai_tui.runtime.agent_writable import agent_writable
from clai_tui.store.store import Store


def test_workspaces_write_grants_and_approvals_for_one_run_all_count(home):
    folder = home.workspace(toml='[agent]\nwrite = ["/srv/standing"]\nread = ["/srv/read"]')
    store = Store(home.paths.database)
    for setting, status in (("write", "approved"), ("write", "denied"), ("read", "approved")):
        path = f"/srv/{setting}-{status}"
        fields = {"workspace": "work", "created_at": datetime.now(UTC), "setting": setting, "status": status}
        store.requests.save(Request(id=path, kind="path", summary=path, entries=(path,), **fields))
    found = agent_writable(LiveConfig(home.paths), store)
    store.close()
    assert found == [folder, Path("/srv/standing"), Path("/srv/write-approved")]
