import json

import psutil

from clai_tui.protocol import commands
from clai_tui.protocol.commands import Command
from clai_tui.server.routes import routes
from tests.support.api import Api, listening
from tests.support.mcp_server import table
from tests.support.model import call

STORED = "stored-hunter2"
MAY_RUN = {
    *("start_run", "cancel_run", "start_pipeline", "list_models", "add_note", "sync_memory"),
    *("new_chat", "switch_chat", "compact_chat", "edit_queued", "withdraw_queued"),
    *("message_task", "reopen_task", "stop_task"),
    *("fire_schedule", "create_schedule", "update_schedule", "delete_schedule"),
}


def named(access):
    return {kind.route().rpartition("/")[2]: kind for kind in routes() if kind.access == access}


def test_a_run_token_gains_no_command_unnoticed():
    assert named("run").keys() == MAY_RUN


def test_no_command_of_a_read_token_shows_a_secret_or_changes_anything(home, model):
    def state():
        files = [*home.paths.config.glob("*.toml"), *folder.rglob("*.*")]
        return {file: file.read_bytes() for file in files if file.is_file() and "memory" not in file.parts}

    folder = home.workspace()
    tables = table("mock", "--key=typed-hunter2") + (
        '[providers.other]\nkind = "openai"\nbase_url = "http://127.0.0.1:1/v1?key=typed-hunter2"\n'
        '[skill_sources.team]\ngit = "https://typed-hunter2@127.0.0.1:1/skills.git"\n'
    )
    api = Api(listening(home, tables=tables), "read")
    home.call(commands.StoreSecret("KEY", STORED))
    (folder / "key.csv").write_text(f"key,{STORED}\n")
    (folder / "plain.txt").write_text("plain")
    model.reply(call("read_file", path="key.csv"), "done")
    run = home.run(f"Find {STORED}")
    given = {"workspace": "work", "run": run.id, "path": "key.csv", "query": "key", "name": "team"}
    given |= {"file": {"kind": "config"}, "when": "1h"}
    before, answered = state(), 0
    for name, kind in named("read").items():
        if issubclass(kind, Command):
            response = api.send(
                f"/v1/{name}", {k: v for k, v in given.items() if k in kind.__struct_fields__}
            )
            assert "hunter2" not in response.text and response.status < 500, name
            answered += response.status == 200
    assert answered > 35 and state() == before
    assert not any("mcp_server" in " ".join(p.cmdline()) for p in psutil.Process(home.pid).children(True))
    assert "secret" in api.call("read_file", 403, workspace="work", path="key.csv", offset=8)["error"]
    assert api.call("read_file", workspace="work", path="plain.txt", offset=2)["data"] == "YWlu"
    assert "[secret]" in json.dumps(api.call("preview_file", workspace="work", path="key.csv"))
