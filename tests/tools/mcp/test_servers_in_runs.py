import json
import re
from contextlib import closing

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands, mcp
from clai_tui.protocol.errors import ClaiError
from tests.support.home import results, until
from tests.support.mcp_server import LONG_NAME, PNG, Http, table
from tests.support.web import certificate_for


def attach(agent, *modes, extra="", settings=""):
    agent.home.configure(tables=table("mock", *modes, extra=extra))
    agent.settings(f'mcp = ["mock"]\n{settings}')


def offered(model):
    return {tool["function"]["name"]: tool["function"] for tool in model.prompts[-1].body["tools"]}


def test_tools_resources_and_prompts_of_a_noisy_server(agent, home, model):
    attach(agent, "noisy")
    assert agent.call("mock__echo", text="hi").text == "hi"
    assert {"mock__echo", "mock__wipe", "mcp_resources", "mcp_prompts"} <= set(offered(model))
    assert "Use with care." in model.prompts[-1].texts("system")[0]
    picture = agent.call("mock__picture")
    assert (picture.text, picture.images[0].data) == ('{"width": 1}', PNG)
    assert "mock://note" in agent.call("mcp_resources", server="mock").text
    assert agent.call("mcp_resources", server="mock", uri="mock://note").text == "the note"
    assert (
        agent.call("mcp_prompts", server="mock", name="greet", arguments={"who": "you"}).text == "Hello you"
    )
    cut = agent.call("mock__raw", json=json.dumps({"content": [{"type": "text", "text": "cut \ud83d"}]}))
    assert cut.text.startswith("cut ") and not cut.is_error
    assert "breaks the protocol" in agent.call("mock__raw", json='{"content": [{"type": "x"}]}').text
    agent.call("mock__grow")
    assert agent.call("mock__grown").text == "ran grown"
    assert "mock__grown" in offered(model)

    log = home.call(mcp.GetMcpLog("mock"))
    assert "end of flood" in log and len(log) <= 100_000
    assert home.call(mcp.CallMcpTool("mock__picture")).structured == {"width": 1}
    assert home.call(mcp.ListMcpPrompts("mock"))[0].required == ("who",)
    assert home.call(mcp.ReadMcpResource("mock", "mock://note")).text == "the note"
    audited = {(e.action, e.decided_by) for e in home.call(commands.ListAudit())}
    assert {("mock__picture", "operator"), ("mock__resources", "operator")} <= audited
    with pytest.raises(ClaiError, match='no tool "mock__nope"'):
        home.call(mcp.CallMcpTool("mock__nope"))

    for form in ("text", "structured", "error"):
        result = agent.call("mock__big", size=10_000_000, form=form)
        assert len(result.text) < 41_000 and "headx" in result.text and "xtail" in result.text
        assert result.is_error == (form == "error")
    saved = re.search(r"all of it is in (\S+)\]", result.text)[1]
    assert agent.sh(f"wc -c < {saved}") == "10000008"
    assert "more than 64 MB" in agent.call("mock__big", size=70_000_000).text


def test_odd_names_and_schemas_and_too_many_tools(agent, model):
    attach(agent, "odd", settings='block = ["mock__a.b"]')
    agent.call("mock__echo")
    tools = offered(model)
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in tools)
    assert set(tools["mock__either"]["parameters"]) == {"type", "properties"}
    assert tools["mock__untyped"]["parameters"]["type"] == "object"
    assert "mock__hopeless" not in tools and "mock__hopeless is left out" in agent.run.notices[0]
    by_real_name = {t.tool: t.name for t in agent.home.call(mcp.ListMcpServers())[0].tools}
    assert by_real_name["a.b"] not in tools and agent.call(by_real_name["a.b"]).denied
    for name in ("a_b", LONG_NAME):
        assert agent.call(by_real_name[name]).text == f"ran {name}"

    attach(agent, "many", settings='block = ["mock__report_8"]')
    found = agent.call("mcp_search", query="report 7").text
    assert json.loads(found.splitlines()[0])["tool"] == "mock__report_7"
    assert not any(name.startswith("mock__") for name in offered(model))
    assert agent.call("mcp_call", tool="mock__report_7").text == "ran report_7"
    assert agent.call("mcp_call", tool="mock__report_8").denied
    agent.settings("mcp = []")
    assert agent.call("mock__echo").denied and agent.call("mcp_call", tool="mock__echo").denied


def test_asking_always_and_a_restart_during_the_wait(agent, home):
    attach(agent, settings='shell = "ask"\nask = ["mock__echo"]\nallow = ["mock__e*"]')
    for tool, arguments, rule in [
        ("mock__echo", {}, "ask: mock__echo"),
        ("bash", {"command": "rm -f nothing"}, "ask: rm"),
    ]:
        run = agent.begin(tool, **arguments)
        request = home.request()
        assert request.rule == rule
        home.decide(request, "deny")
        assert agent.result(run).denied

    run = agent.begin("mock__wipe", what="all")
    request = home.request()
    assert request.summary == 'mock__wipe {"what": "all"}'
    home.kill()
    home.start().decide(request, scope="always")
    assert agent.result(run).text == "ran wipe"
    assert agent.call("mock__wipe").text == "ran wipe"


def test_questions_progress_cancelling_and_deadlines(agent, home):
    attach(agent)
    fields = {"age": {"type": "integer"}, "ok": {"type": "boolean", "default": True}}
    run = agent.begin("mock__form", properties=fields, required=["age"])
    for expected, answer in (("Who goes?", "old"), ("must be a number", "42"), ("default: True", "default")):
        request = home.request()
        assert expected in request.summary
        home.decide(request, "answer", text=answer)
    assert json.loads(agent.result(run).text) == {"action": "accept", "content": {"age": 42, "ok": True}}
    run = agent.begin("mock__form", properties={})
    home.decide(home.request(), "deny")
    assert json.loads(agent.result(run).text) == {"action": "decline"}
    assert "decline" in home.call(mcp.CallMcpTool("mock__form", {"properties": {}})).text

    run = agent.begin("mock__slow")
    next(e for e in home.client.subscribe(commands.FollowTranscript(run=run.id)) if "1/4 busy" in repr(e))
    home.call(commands.CancelRun(run.id))
    until(lambda: home.call(mcp.CallMcpTool("mock__cancelled")).text == "1")

    attach(agent, extra='timeout = "1s"')
    assert "did not answer in 1s" in agent.call("mock__slow").text


def test_half_a_character_in_a_list_or_a_structured_result_spoils_nothing(agent, home, model):
    attach(agent, "odd")
    assert agent.call("mock__echo", text="hi").text == "hi"
    assert offered(model)["mock__untyped"]["description"] == "Does untyped ?."
    cut = json.dumps({"content": [], "structuredContent": {"text": "cut \ud83d"}})
    assert home.call(mcp.CallMcpTool("mock__raw", {"json": cut})).structured == {"text": "cut ?"}


def test_a_secret_reaches_a_servers_arguments_only_if_that_is_allowed(agent, home):
    home.env["TOKEN"] = "dummy-token-value"
    attach(agent, "--token=${TOKEN}", "--lang=${LANG}")
    refused = agent.call("mock__echo", text="hi")
    assert refused.is_error and "could see TOKEN in its arguments" in refused.text
    assert "Starting" not in home.call(mcp.GetMcpLog("mock"))
    attach(agent, "--token=${TOKEN}", extra="secrets_in_args = true")
    assert agent.call("mock__echo", text="hi").text == "hi"
    assert any("can see TOKEN" in finding.detail for finding in home.call(commands.Diagnose()))


def test_dead_servers_cost_a_notice_and_nothing_is_run_twice(agent, home, model):
    web = Http()
    home.env["TOKEN"] = "dummy-token-value"
    tables = f'[mcp.web]\nurl = "{web.url}"\nheaders.Authorization = "Bearer ${{TOKEN}}"\n'
    tables += '[mcp.gone]\ncommand = "no-such-program"\n[mcp.quits]\ncommand = "sh"\n'
    tables += 'args = ["-c", "echo no licence >&2; exit 7"]\n' + table("keyless", extra='env.A = "${UNSET}"')
    home.configure(tables=tables + table())
    agent.settings('mcp = ["web", "gone", "quits", "keyless", "mock"]')
    try:
        assert agent.call("web__echo", text="dummy-token-value").text == "[secret]"
        assert web.headers["Authorization"] == "Bearer dummy-token-value"
        assert agent.run.status == "ok"
        notices = "\n".join(agent.run.notices)
        for cause in ("no-such-program is not on", "code 7: no licence", "UNSET is not set"):
            assert cause in notices
        web.sessions.clear()
        assert agent.call("web__echo", text="again").text == "again"
        assert web.server.calls == ["echo", "echo"]
        home.clai("secret", "set", "TOKEN", stdin="dummy-rotated-token")
        agent.call("web__echo")
        assert web.headers["Authorization"] == "Bearer dummy-rotated-token"
    finally:
        web.close()

    model.on(
        "crash", Say(calls=[("mock__crash", {}), ("mock__echo", {"text": "back"}), ("web__echo", {})]), "ok"
    )
    crashed, back, unreachable = results(run := home.run("crash"))
    assert "code 3: out of cheese" in crashed and "may have had effects" in crashed
    assert (back, run.status) == ("back", "ok") and "web is unavailable" in unreachable
    states = {server.name: server.state for server in home.call(mcp.ListMcpServers())}
    assert states == {**dict.fromkeys(("web", "gone", "quits", "keyless"), "failed"), "mock": "connected"}


def test_https_trusts_the_machines_own_authority_and_no_other(home, tmp_path):
    (tmp_path / "other").mkdir()
    ours, other = (certificate_for("localhost", folder) for folder in (tmp_path, tmp_path / "other"))
    home.env["SSL_CERT_FILE"] = str(ours)
    with closing(Http(ours)) as known, closing(Http(other)) as unknown:
        home.configure(tables=f'[mcp.known]\nurl = "{known.url}"\n[mcp.unknown]\nurl = "{unknown.url}"\n')
        trusted, refused = home.start().call(mcp.ListMcpServers())
    assert trusted.state == "connected" and "CERTIFICATE_VERIFY_FAILED" in refused.detail
