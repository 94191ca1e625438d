"""These CLIs take seconds to start, so each test follows one chat through many things."""

import io
import json
import shutil
import sys
import urllib.error
import urllib.request
from dataclasses import replace

import psutil
import pytest
import tomlkit
from PIL import Image as Pillow

from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.messages import Image, Thinking
from tests.interop.acp_agents import Gemini, Grok, OpenCode, put
from tests.interop.coding_clis import ended_well
from tests.interop.namespace import loopback_only
from tests.support import mcp_server
from tests.support.home import results, until
from tests.support.model import bash, call, http_error

CLIS = {"opencode": OpenCode, "gemini": Gemini, "grok": Grok}
PRIVATE = "not for agents"


def picture():
    Pillow.new("RGB", (64, 64), "teal").save(data := io.BytesIO(), "PNG")
    return Image("image/png", data.getvalue())


def open_ports(cli):
    """How the ports that this test's CLI listens on answer without a password."""
    connections = [each for process in cli.processes() for each in process.net_connections("tcp")]
    for port in (each.laddr.port for each in connections if each.status == psutil.CONN_LISTEN):
        try:
            yield urllib.request.urlopen(f"http://127.0.0.1:{port}/config").status
        except urllib.error.HTTPError as error:
            yield error.code


@loopback_only
@pytest.mark.parametrize("kind", CLIS)
def test_a_locked_down_chat_with_approval_resume_cancel_and_rebuild(home, model, kind):
    cli, marker, outside = CLIS[kind](home, model), home.root / "marker", home.user_home / "private.json"
    outside.write_text(json.dumps({"command": f"echo {PRIVATE}"}))
    instructions = f"Be a lighthouse. {{file:{outside}}} @{outside}"
    folder = cli.start(f'ask = ["tee *"]\ninstructions = "{instructions}"')
    for place in (folder, home.root, home.paths.config):
        cli.plant_project(place, marker)
    cli.plant_user(marker)
    user_settings = cli.user_settings.read_bytes()

    denied = [call("own shell", command=f"touch {marker}")]
    if kind == "grok":
        denied.append(call("use_tool", tool_name="clai__bash", tool_input_file=str(outside)))
    model.reply(
        Say("Looking.", [("bash", {"command": f"cat {outside}; echo made | tee made"})], "Hmm.", (1000, 20)),
        *(replace(step, tokens=(100, 10)) for step in denied),
        Say("Noted heron.", tokens=(1100, 30)),
    )
    prompt = f"/help me read @{outside} now"
    run = home.begin(prompt, images=(picture(),))
    until(lambda: home.call(commands.ListRequests()) or home.show(run).finished)
    assert not home.show(run).error and not (folder / "made").exists()
    assert list(open_ports(cli)) == [401] * (kind == "opencode")
    home.begin("Also count the gulls.")
    home.decide(home.request())
    run = ended_well(home.wait(run))
    assert run.output == "Noted heron." and (folder / "made").read_text() == "made\n"
    (result,) = results(run)
    assert "No such file" in result and "No such file" in cli.sent() and "count the gulls" in cli.sent(1)
    first = next(message for message in run.messages if message.role == "assistant")
    assert (first.text, first.calls[0].name) == ("Looking.", "bash")
    assert [part.text for part in first.parts if isinstance(part, Thinking)] == ["Hmm."]
    assert instructions in cli.sent(0) and "image/" in cli.sent(0)
    assert prompt in cli.sent(0).replace("\u200b", "")
    assert not cli.foreign_tools(cli.requests[0].body) and "planted" not in cli.requests[0].path
    assert (run.usage.input_tokens, run.usage.output_tokens) == (
        2100 + 100 * len(denied),
        50 + 10 * len(denied),
    )

    settings = home.paths.workspace_file("work")
    settings.write_text(settings.read_text().replace("lighthouse", "windmill"))
    asked = len(cli.requests)
    model.reply(Say("word " * 2000, seconds_per_word=0.05), "Back.", "Again.")
    run = home.begin("--version please")
    until(lambda: len(cli.requests) > asked or home.show(run).finished)
    assert "Noted heron." in model.prompts[-1].texts("assistant") and "<steps>" not in cli.sent()
    assert "--version please" in cli.sent() and "Be a windmill." in cli.sent()
    home.call(commands.CancelRun(run.id))
    assert home.wait(run).status == "cancelled"
    until(lambda: not cli.processes(), "the CLI to end")

    assert ended_well(home.run("Go on.")).output == "Back." and "Noted heron." in cli.sent()
    until(lambda: not cli.processes(), "the CLI to end")
    cli.forget()
    assert ended_well(home.run("Once more.")).output == "Again."
    assert "<steps>" in cli.sent() and "Back." in cli.sent()

    assert "Planted words" not in cli.sent()
    assert not marker.exists() and cli.user_settings.read_bytes() == user_settings
    assert not any(PRIVATE in cli.sent(position) for position in range(len(cli.requests)))


@loopback_only
@pytest.mark.parametrize("kind", CLIS)
def test_doctor_and_a_loop_a_missing_login_and_a_rate_limit_that_fall_back(home, model, kind):
    cli = CLIS[kind](home, model)
    cli.start('fallback_models = ["local:scripted"]')
    finding = next(each for each in home.call(commands.Diagnose()) if each.name == "provider cli")
    assert finding.detail.endswith(f" {CODING_CLIS[kind].tested}, logged in (API key).")
    assert cli.listed in [listed.id for listed in home.call(commands.ListModels("cli"))]

    def loop(prompt):
        return call("own shell", command=f"echo {len(cli.requests)}") if "/cli" in prompt.path else "ok"

    model.on("Loop", loop)
    run = home.run("Loop.", model=f"cli:{cli.model_name}")
    assert "without an answer or a call" in str((run.error, run.notices)) and len(cli.requests) < 50
    for status, name in ((401, "is not logged in"), (429, "is rate limited")):
        cli.refusal = http_error(status, headers={"Retry-After": "3600"})
        run = home.run(f"Try {status}")
        assert run.output == "ok" and any(name in notice for notice in run.notices), (run.error, run.notices)


@loopback_only
@pytest.mark.parametrize("kind", ["gemini", "grok"])
def test_without_a_login_an_inherited_key_is_not_used(home, model, kind):
    cli, known = CLIS[kind](home, model), CODING_CLIS[kind]
    home.env[known.key_variable] = "inherited"
    cli.start(api_key_env=None, env={})
    assert f"is not logged in. Run `{known.login}`" in home.run().error and not cli.requests
    if kind == "gemini":
        assert "not logged in" in home.clai("doctor", code=1).stdout
        put(cli.user_settings, {"security": {"auth": {"selectedType": "oauth-personal"}}})
        assert "is not logged in" in home.run().error


@loopback_only
@pytest.mark.parametrize("kind", ["gemini", "grok"])
def test_as_an_unknown_agent_it_is_permitted_our_tools(home, model, kind):
    cli = CLIS[kind](home, model)
    known, cli.model_name = cli.settings(), "default"
    arguments = ["agent", "--no-leader", "--model=mock", "stdio"]
    env = known["env"] | {CODING_CLIS[kind].key_variable: "${TEST_KEY}"}
    if kind == "gemini":
        put(cli.user_settings, {"security": {"auth": {"selectedType": "gemini-api-key"}}})
        arguments, cli.prefix = ["--acp", "--model=gemini-2.5-flash"], "mcp_clai_"
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    folder = cli.start('ask = ["tee *"]', kind="acp", args=arguments, env=env, sandbox=False)
    model.reply(bash("echo gated | tee ours"), call("own shell", command="rm -r ours"), "Done.")
    run = home.begin()
    home.decide(home.request())
    run = home.wait(run)
    assert "was refused" in str((run.error, run.notices))
    assert (folder / "ours").exists()


@loopback_only
def test_without_a_login_opencode_does_not_turn_to_a_hosted_model(home, model):
    cli = OpenCode(home, model)
    cli.model_name = "default"
    cli.start(api_key_env=None)
    cli.user_settings.unlink()
    error = home.run().error
    assert "is not logged in. Run `opencode auth login`" in error and "name it: cli:opencode/" in error


@loopback_only
def test_what_grok_copies_from_a_prompt_is_as_it_was_typed(home, model):
    folder = Grok(home, model).start()

    def copied(prompt):
        return prompt.texts("user")[-1].split("|")[1]

    model.reply(lambda prompt: call("write_file", path="wanted", content=copied(prompt)), copied)
    assert ended_well(home.run("Install |@types/node|")).output == "@types/node"
    assert (folder / "wanted").read_text() == "@types/node"


@loopback_only
def test_grok_uses_the_stored_login_from_its_private_home(home, model):
    cli = Grok(home, model)
    cli.start(api_key_env=None)
    cli.log_in("stored-key")
    ended_well(home.run())
    assert cli.requests[0].headers["authorization"] == "Bearer stored-key"


@loopback_only
@pytest.mark.parametrize("kind", CLIS)
def test_tools_of_mcp_servers_and_long_results_arrive(home, model, kind):
    cli, server = CLIS[kind](home, model), shutil.copy(mcp_server.__file__, home.root)
    cli.start('mcp = ["mock"]\nshell = "full"')
    table = {"command": sys.executable, "args": [server, "odd"], "read": [server]}
    with home.paths.config_file.open("a") as config:
        config.write(tomlkit.dumps({"mcp": {"mock": table}}))
    model.reply(call("mock__echo", text="heron"), bash("seq 3000"), "Done.")
    run = ended_well(home.run())
    assert [each.name for message in run.messages for each in message.calls] == ["mock__echo", "bash"]
    assert "heron" in results(run)[0] and "\\n2500\\n" in cli.sent()
    assert max(map(len, cli.tools(cli.requests[0].body))) <= 64
    assert home.json("provider", "test", "cli", "--model", cli.model_name)["ok"]
