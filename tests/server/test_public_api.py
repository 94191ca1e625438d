import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from clai_tui.config.redaction import hide_url, without_secrets
from clai_tui.protocol import commands
from clai_tui.server.routes import routes
from tests.support.api import Api, listening
from tests.support.home import CLAI, PATIENCE

DOCS = Path(__file__).parents[2] / "docs/api.md"


def test_the_description_is_valid_complete_and_true(home):
    home.workspace()
    api = Api(listening(home))
    description = home.json("api", "openapi")
    validate(description)
    assert json.loads(api.send("/openapi.json", method="GET").text) == description
    operations = {call.route(): description["paths"][call.route()]["post"] for call in routes()}
    assert [route for route, operation in operations.items() if not operation["description"]] == []
    assert (
        "Seconds" in description["components"]["schemas"]["WaitRun"]["properties"]["timeout"]["description"]
    )
    run = api.call("start_run?wait=true", prompt="go", workspace="work")
    assert (run["status"], run["output"]) == ("ok", "ok")
    for name, fields in {"show_run": {"run": run["id"]}, "get_status": {}, "list_workspaces": {}}.items():
        schema = operations[f"/v1/{name}"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(api.call(name, **fields), schema | {"components": description["components"]})


def test_the_documented_examples_work(home):
    home.workspace("web")
    listening(home)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", DOCS.read_text(), re.DOTALL)
    script = "".join(b if kind == "sh" else f"{sys.executable} - <<'END'\n{b}END\n" for kind, b in blocks)
    script = script.replace("clai api listen\n", "clai api listen 0\n")
    env = home.env | {"PATH": f"{CLAI.parent}:{home.env['PATH']}"}
    script = script.replace("7411", str(Api(home).port))
    done = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('"status":"ok","output":"ok"') == 2
    assert all(part in done.stdout for part in ('"workspaces":1', "clai_runs_total{", "ended ok"))


def test_bad_requests_name_their_cause(home, model):
    home.workspace()
    api = Api(listening(home))
    for body, cause in ((b"{", "truncated"), (b'{"promt": "x"}', "promt"), (b'{"prompt": "\xff"}', "UTF-8")):
        refusal = api.send("/v1/start_run", body)
        assert refusal.status == 400 and cause in refusal.text
    assert "JSON body" in api.call("list_runs?workspace=work", 400)["error"]
    assert api.call("list_runs") == []
    run = home.run()
    assert "out of range" in api.call("older_messages", 400, run=run.id, before=10**30)["error"]
    model.reply(model.hang())
    run = json.loads(api.send("/v1/start_run", '\ufeff{"prompt": "go"}\r\n'.encode()).text)
    assert api.call("wait_run", run=run["id"], timeout=0.05)["finished_at"] is None


def test_metrics_count_runs_and_keep_names_as_text(home):
    name = 'a"b\\c'
    home.workspace(name, '[schedules.daily]\nevery = "1d"\nprompt = "go"')
    api = Api(listening(home), "read")
    run = home.run(workspace=name)
    api.send("/metrics", method="GET", Authorization=None)
    families = text_string_to_metric_families(api.send("/metrics", method="GET").text)
    values = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert values["clai_runs_total", name, "ok"] == values["clai_schedule_enabled", name, "daily"] == 1
    assert values["clai_tokens_total", name, "output"] == run.usage.output_tokens > 0
    assert values["clai_api_refusals_total", "401"] == 1
    assert [key[0] for key in values if f"`{key[0].removeprefix('clai_')}`" not in DOCS.read_text()] == []


def test_settings_come_without_secrets(home):
    tables = """
[mcp.local]
enabled = false
command = "server"
args = ["--key", "hush1"]
env = { KEY = "hush2", STORED = "${STORED}" }
[mcp.remote]
enabled = false
url = "http://localhost:1/s/hush3/mcp?key=hush4"
headers = { Authorization = "Bearer hush5" }
[notify]
urls = ["json://hush6@localhost:1/hush7"]
"""
    home.workspace(toml='[agent]\ninstructions = "Use hush8."')
    admin = Api(listening(home, tables=tables), "admin")
    home.call(commands.StoreSecret("STORED", "hush8"))
    config = admin.call("get_settings", file={"kind": "config"})
    assert config["mcp"]["local"]["env"] == {"KEY": "[secret]", "STORED": "${STORED}"}
    assert config["providers"]["local"]["base_url"] == home.model.url
    shown = [
        config,
        home.call(commands.GetSettings(commands.SettingsFile("config"))),
        admin.call("get_settings", file={"kind": "workspace", "name": "work"}),
        admin.call("get_settings", 403, file={"kind": "config"}, as_written=True),
        admin.call("list_mcp_servers", connect=False),
        admin.call("get_status"),
    ]
    assert "hush" not in str(shown)
    written_back = [{"path": ["mcp", "local"], "value": config["mcp"]["local"]}]
    admin.call("edit_settings", 400, file={"kind": "config"}, changes=written_back)
    assert "hush2" in str(home.call(commands.GetSettings(commands.SettingsFile("config"), as_written=True)))


@pytest.mark.parametrize(
    "config",
    [
        {"providers": {"p": {"api_key": "hush", "env": {"A": "hush"}, "base_url": "u:hush@h/v1?k=hush"}}},
        {"mcp": {"m": {"oauth": {"client_secret": "hush"}, "headers": {"A": "${B}hush"}}}},
        {"notify": {"urls": "hush"}, "search": {"url": "https://u:hush@h"}},
        {"skill_sources": {"s": {"git": "https://hush@h/skills"}}},
    ],
)
def test_secrets_are_hidden_in_settings_with_mistakes_too(config):
    assert "hush" not in str(without_secrets(config))


@given(st.text("a/@?#:%", max_size=8), st.sampled_from(["https://u:{}@h/", "https://h/{}", "https://h?k={}"]))
def test_no_punctuation_in_a_key_uncovers_it(noise, url):
    assert "hush" not in hide_url(url.format(f"hush{noise}hush"))
