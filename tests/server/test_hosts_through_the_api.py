import json

import pytest
from websockets.exceptions import ConnectionClosedOK

from clai_tui.protocol import commands, hosts
from tests.server.test_mcp_server import over_http
from tests.support.api import Api, listening
from tests.support.home import PATIENCE
from tests.support.hosts import Box


@pytest.fixture
def box(home, model, tmp_path):
    box = Box(tmp_path / "box", model, home)
    box.reach_by_stand_in()
    box.workspace("site")
    listening(home)
    box.join()
    yield box
    home.kill()
    box.kill()


def test_an_outside_agent_works_on_a_host_within_its_scope(home, box):
    reader, runner = over_http(home, "read"), over_http(home, "run")
    assert "box/site" in json.dumps(reader.use("list_workspaces"))
    reader.refusal("start_run", workspace="box/site", prompt="go")
    run = runner.use("start_run", workspace="box/site", prompt="Count the zebras.")
    assert (run["workspace"], run["output"]) == ("box/site", "ok")
    assert reader.use("follow_run", run=run["id"])["steps"][0]["text"] == "Count the zebras."
    assert reader.use("recall", workspace="box/site", query="zebras")["result"][0]["workspace"] == "box/site"
    assert box.call(commands.ListRuns("site"))[0].unattended


def test_streams_end_cleanly_when_their_host_is_removed(home, box):
    api = Api(home, "admin")
    connection = api.open("/v1/watch", {"workspace": "box/site"})
    lines = connection.getresponse()
    with api.websocket("watch?workspace=box/site") as socket:
        assert json.loads(socket.recv(PATIENCE))["type"] == json.loads(lines.readline())["type"] == "cursor"
        api.call("remove_host", name="box")
        with pytest.raises(ConnectionClosedOK, match="1001"):
            socket.recv(PATIENCE)
    assert lines.read() == b""
    connection.close()
    assert not home.call(hosts.ListHosts()) and "ERROR" not in home.paths.log.read_text()
    assert home.call(commands.ListAudit())[0].subject == "box"
