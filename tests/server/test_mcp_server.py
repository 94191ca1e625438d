import json
import subprocess
import tomllib

import pytest

from clai_tui.protocol import commands, schedule_edits
from clai_tui.protocol.errors import Conflict
from clai_tui.runtime.outside_edits import MOST_WAITING
from tests.support.api import Api, listening
from tests.support.home import CLAI, PATIENCE, until
from tests.support.model import call

READING = {
    "list_workspaces",
    "follow_run",
    "list_runs",
    "list_files",
    "read_file",
    "list_schedules",
    "recall",
}
RUNNING = {"start_run", "cancel_run", "create_schedule", "update_schedule", "delete_schedule", "run_schedule"}


class Outsider:
    """`exchange` sends one JSON-RPC request, and returns the response."""

    def __init__(self, exchange):
        self._exchange = exchange

    def ask(self, method, **params):
        return self._exchange({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})["result"]

    def tools(self):
        return {tool["name"] for tool in self.ask("tools/list")["tools"]}

    def use(self, tool, /, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, tool, /, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert result["isError"], result
        return result["content"][0]["text"]


def over_http(home, scope):
    api, headers = Api(home, scope), {"Content_Type": "application/json", "Accept": "*/*"}
    return Outsider(lambda request: json.loads(api.send("/mcp", request, **headers).text))


@pytest.fixture
def over_stdio(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([CLAI, "mcp", "serve"], env=home.start().env, text=True, **pipes) as server:

        def exchange(request):
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        outsider, client = Outsider(exchange), {"name": "test", "version": "1"}
        outsider.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
        yield outsider
        server.stdin.close()
        assert server.wait(PATIENCE) == 0


def test_an_outside_agent_runs_follows_and_reads_but_decides_nothing(home, model, over_stdio):
    home.workspace()
    own = home.run("the operator's chat")
    assert over_stdio.tools() == READING | RUNNING
    assert [card["name"] for card in over_stdio.use("list_workspaces")["result"]] == ["work"]
    model.reply(call("write_file", path="a.txt", content="made"), call("ask_user", question="Which?"), "done")
    run = over_stdio.use("start_run", workspace="work", prompt="go", wait_seconds=0)["id"]
    request = home.request()
    waiting = over_stdio.use("follow_run", run=run, wait_seconds=0)
    assert waiting["waiting_for_a_person"] == ["Which?"]
    assert "no tool" in over_stdio.refusal("decide", request=request.id)
    home.decide(request, "answer", text="This")
    ended = over_stdio.use("follow_run", run=run, after=waiting["cursor"])
    assert (ended["status"], ended["output"], len(ended["steps"])) == ("ok", "done", 2)
    assert over_stdio.use("read_file", workspace="work", path="a.txt")["text"] == "made"
    assert "outside" in over_stdio.refusal("read_file", workspace="work", path="../../config.toml")
    assert "prompt" in over_stdio.refusal("start_run", workspace="work")
    assert home.call(commands.ShowRun(run)).unattended
    assert home.run().chat == own.chat
    over_stdio.use("start_run", reply_to=run, prompt="more")
    assert [text.endswith(("go", "more")) for text in model.prompts[-1].texts("user")] == [True, True]


def test_schedules_are_managed_by_scope_and_grant_nothing(home, model):
    toml = '[agent]\nshell = "ask"\nedit_schedules = "allow"\n'
    toml += '[schedules.fixed]\nevery = "1d"\nprompt = "go"\nlocked = true\n'
    folder = home.workspace(toml=toml)
    listening(home)
    reader, admin = over_http(home, "read"), over_http(home, "admin")
    assert (reader.tools(), admin.tools()) == (READING, READING | RUNNING)
    assert "no tool" in reader.refusal("start_run", prompt="go")
    fixed, new = {"workspace": "work", "name": "fixed"}, {"workspace": "work", "name": "new"}
    assert "locked" in admin.refusal("update_schedule", **fixed, prompt="other")
    assert "locked" in admin.refusal("delete_schedule", **fixed)
    assert "exists" in admin.refusal("create_schedule", **fixed, every="1h", prompt="other")
    for key, value in {"locked": False, "budget": {"run_usd": 9}, "webhook": True}.items():
        assert "unknown field" in admin.refusal(
            "create_schedule", **new, every="1d", prompt="x", **{key: value}
        )
    (folder / "kept").touch()
    assert admin.use("create_schedule", **new, every="1d", command="rm kept")["schedule"]["enabled"]
    admin.use("run_schedule", **new)
    home.decide(home.request(), "deny")
    until(lambda: home.call(commands.ListRuns())[0].finished)
    assert (folder / "kept").exists()
    assert not admin.use("update_schedule", **new, enabled=False)["schedule"]["enabled"]
    assert len(reader.use("list_schedules")["result"]) == 2
    admin.use("delete_schedule", **new)
    assert tomllib.loads(home.paths.workspace_file("work").read_text()) == tomllib.loads(toml)
    assert home.call(commands.ListAudit())[0].decided_by == "token admin"
    off = [commands.Change(("agent_schedules",), False)]
    home.call(commands.EditSettings(commands.SettingsFile("config"), off))
    assert "agent_schedules" in admin.refusal("create_schedule", **new, every="1d", prompt="go")
    assert "ERROR" not in home.paths.log.read_text()


def test_a_change_to_a_schedule_waits_for_a_person_by_default(home):
    def saved():
        return tomllib.loads(home.paths.workspace_file("work").read_text()).get("schedules", {})

    home.workspace()
    outsider, job = over_http(listening(home), "run"), {"workspace": "work", "name": "job"}
    asked = outsider.use("create_schedule", **job, every="1h", prompt="Look.")
    assert outsider.use("create_schedule", **job, every="1h", prompt="Look.") == asked
    assert (asked["status"], saved()) == ("waiting", {}) and "token run" in home.request().detail
    home.kill()
    home.start().clai("approve", asked["request"])
    assert saved() == {"job": {"every": "1h", "prompt": "Look."}}

    outsider = over_http(home, "admin")
    outsider.use("delete_schedule", **job)
    deletion = home.request()
    home.clai("approve", outsider.use("update_schedule", **job, prompt="Look twice.")["request"])
    with pytest.raises(Conflict, match="has changed since"):
        home.decide(deletion)
    home.decide(deletion, "deny")
    assert saved()["job"]["prompt"] == "Look twice."
    for number in range(MOST_WAITING):
        home.call(schedule_edits.UpdateSchedule(**job, prompt=f"Look {number} times."))
    assert "wait for a person" in outsider.refusal("delete_schedule", **job)
