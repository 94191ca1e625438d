import threading

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from tests.interop.claude_code import ClaudeCode
from tests.interop.coding_clis import KEY, SCENARIOS, ended_well
from tests.interop.namespace import loopback_only
from tests.support.home import until


@loopback_only
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_claude_code(home, model, scenario):
    SCENARIOS[scenario](ClaudeCode(home, model))


@loopback_only
def test_it_delegates_side_by_side_to_a_reviewer_on_an_api(home, model):
    cli = ClaudeCode(home, model)
    home.library_agent("reviewer", 'description = "Checks work."\nmodel = "local:scripted"')
    cli.start("[team.reviewer]")
    both = threading.Barrier(2, timeout=30)
    tasks = [("delegate", {"agent": "reviewer", "task": f"Check part {n}."}) for n in (1, 2)]
    model.on("Check part", lambda prompt: f"APPROVED by number {both.wait()}")
    model.on("Get it reviewed", Say(calls=tasks, tokens=(1000, 20)), Say("Reviewed.", tokens=(1100, 30)))
    run = ended_well(home.run("Get it reviewed."))
    assert run.output == "Reviewed." and cli.sent().count("APPROVED by number") == 2


@loopback_only
def test_usage_steering_long_results_and_doctor(home, model):
    cli = ClaudeCode(home, model)
    (cli.start('ask = ["cat *"]\neffort = "high"') / "long.txt").write_text("line of text\n" * 20_000)
    model.reply(
        Say(calls=[("bash", {"command": "cat long.txt"})], tokens=(1000, 20)), Say("Ok.", tokens=(2000, 30))
    )
    run = home.begin()
    request = home.request()
    home.begin("Mind the gap.")
    home.decide(request)
    usage = ended_well(home.wait(run)).usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (3000, 1500, 50)
    assert usage.cost_usd > 0 and cli.requests[0].headers["x-api-key"] == KEY
    assert "Mind the gap." in cli.sent() and cli.sent().count("line of text") > 1000
    finding = next(each for each in home.call(commands.Diagnose()) if each.name == "provider cli")
    assert finding.detail == "Claude Code 2.1.358, logged in (API key)."
    assert home.json("provider", "test", "cli")["ok"]


@loopback_only
def test_a_model_that_keeps_calling_a_missing_tool_is_stopped_and_billed(home, model):
    cli = ClaudeCode(home, model)
    cli.start()
    model.on("go", Say(calls=[("own shell", {"command": "true"})], tokens=(1000, 10)))
    run = home.run()
    assert "asked its model 20 times" in run.error and run.usage.input_tokens >= 20_000
    until(lambda: not cli.processes(), "the CLI to end")


@loopback_only
def test_without_a_login_an_inherited_key_is_not_used(home, model):
    cli = ClaudeCode(home, model)
    home.env["ANTHROPIC_API_KEY"] = KEY
    cli.start(api_key_env=None)
    assert "Claude Code is not logged in. Run `claude auth login`" in home.run().error and not cli.requests
    assert "not logged in" in home.clai("doctor", code=1).stdout
