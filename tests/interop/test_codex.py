import json

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol.commands import CancelRun
from tests.interop.codex import Codex
from tests.interop.coding_clis import KEY, SCENARIOS, ended_well
from tests.interop.namespace import loopback_only
from tests.support.home import results
from tests.support.model import bash, call, http_error


@loopback_only
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_codex(home, model, scenario):
    SCENARIOS[scenario](Codex(home, model))


@loopback_only
def test_a_resumed_thread_is_counted_once_and_stays_locked(home, model):
    codex, marker = Codex(home, model), home.root / "marker"
    folder = codex.start('shell = "full"\ninstructions = "Be a lighthouse."')
    codex.plant_user(marker)
    (codex.own_folder / "auth.json").write_text('{"OPENAI_API_KEY": "the-users-own"}')
    (skill := codex.own_folder / "skills/zap/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: zap\ndescription: Zaps.\n---\nNot for agents.")
    own = {name: (codex.own_folder / name).read_bytes() for name in ("config.toml", "auth.json")}
    model.reply(
        Say("", [("bash", {"command": "seq 5000"})], tokens=(1000, 20)), Say("One.", tokens=(1200, 30))
    )
    usage = ended_well(home.run("Use $zap")).usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (2200, 1100, 50)
    assert codex.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "tokens truncated" not in codex.sent()

    home.workspace(toml='[agent]\nmodel = "cli:gpt-6-sol"\ninstructions = "Be a harbour."')
    patch = f"*** Begin Patch\n*** Add File: {marker}\n+x\n*** End Patch"
    model.reply(call("own apply_patch", input=patch), call("own exec", input="text(6*7)"), "Two.")
    run = ended_well(home.run(f"Again, [$zap]({skill}) and $skill-creator"))
    assert (run.usage.input_tokens, run.usage.output_tokens) == (300, 30) and not results(run)
    assert "<steps>" not in codex.sent() and "Be a harbour." in codex.sent()
    assert codex.requests[-1].body["model"] == "gpt-6-sol" and codex.sent().count("unsupported") >= 2
    assert not codex.foreign_tools(codex.requests[-1].body) and not marker.exists() and folder.exists()
    assert "Not for agents." not in codex.sent() and "<skill>" not in codex.sent()
    assert own == {name: (codex.own_folder / name).read_bytes() for name in own}


@loopback_only
def test_it_runs_on_its_own_login_and_never_on_an_inherited_key(home, model):
    codex = Codex(home, model)
    home.env["CODEX_API_KEY"] = home.env["OPENAI_API_KEY"] = "inherited"
    codex.start(api_key_env=None)
    assert "Codex is not logged in. Run `codex login`" in home.run().error
    assert "Codex 0.177.4, not logged in" in json.dumps(home.json("doctor", code=1))
    (codex.own_folder / "auth.json").write_text('{"OPENAI_API_KEY": "the-users-own"}')
    model.reply(bash("true"), "Done.")
    assert ended_well(home.run()).output == "Done."
    assert {request.headers["authorization"] for request in codex.requests} == {"Bearer the-users-own"}
    assert "Codex 0.177.4, logged in (API key)" in json.dumps(home.json("doctor"))


@loopback_only
def test_a_waiting_step_counts_and_a_failing_model_is_reported(home, model):
    codex = Codex(home, model)
    codex.start('ask = ["touch *"]')
    model.reply(bash("touch it"))
    run = home.begin()
    home.request()
    home.call(CancelRun(run.id))
    assert home.wait(run).usage.input_tokens > 0
    model.on("Fail.", http_error(400, "no such parameter"))
    assert "no such parameter" in home.run("Fail.").error


@loopback_only
def test_it_is_refused_when_a_tool_stays_on(home, model):
    codex = Codex(home, model)
    codex.start(args=[*codex.settings()["args"], "--enable", "shell_tool"])
    assert "its lockdown did not hold. It still has: shell_tool" in home.run().error
    assert not codex.requests
