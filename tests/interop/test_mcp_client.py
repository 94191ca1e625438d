import json
import subprocess
from pathlib import Path

import pytest

from tests.support.api import Api, listening
from tests.support.home import CLAI, PATIENCE
from tests.support.model import call

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".interop"


def drive(home, *arguments):
    modules = INSTALLED / "mcp-client/node_modules"
    assert modules.exists(), "run scripts/install-interop first"
    command = [INSTALLED / "node/bin/node", HERE / "mcp_client.cjs", *arguments]
    env = home.env | {"NODE_PATH": str(modules)}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("generation", "protocol"), [("1", None), ("2", "2026-07-28")])
def test_the_typescript_sdk_drives_clai(home, model, generation, protocol, transport):
    home.workspace(toml='[agent]\nedit_schedules = "allow"')
    model.reply(call("write_file", path="report.txt", content="All is well."), "Written.")
    api = Api(listening(home))
    done = drive(home, generation, *([CLAI] if transport == "stdio" else [f"{api.url}/mcp", api.token]))
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen.get("protocol") == protocol and "follow_run" in seen["tools"]
    assert (seen["run"]["output"], seen["file"]["text"]) == ("Written.", "All is well.")
    assert (seen["schedule"]["schedule"]["name"], seen["deleted"]["status"]) == ("daily", "saved")
    assert "no tool" in seen["refusal"]
    assert "ERROR" not in home.paths.log.read_text()


def test_a_wrong_token_is_refused(home):
    done = drive(home, "1", f"{Api(listening(home)).url}/mcp", "clai_wrong")
    assert done.returncode and "valid token" in done.stderr
