"""These CLIs take seconds to start, so each test follows one chat through many things."""

import io
import json
import urllib.error
import urllib.request

import psutil
import pytest
from PIL import Image as Pillow

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.messages import Image, Thinking
from tests.interop.acp_agents import Gemini, Grok, OpenCode
from tests.interop.coding_clis import ended_well
from tests.interop.namespace import loopback_only
from tests.support.home import results, until
from tests.support.model import call, http_error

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

    model.reply(
        Say("Looking.", [("bash", {"command": f"cat {outside}; echo made | tee made"})], "Hmm.", (1000, 20)),
        call("own shell", command=f"touch {marker}"),
        *[call("use_tool", tool_name="clai__bash", tool_input_file=str(outside))] * (kind == "grok"),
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
    assert run.usage.input_tokens >= 2100 and run.usage.output_tokens >= 30
    if kind == "gemini":
        assert (run.usage.input_tokens, run.usage.cache_read_tokens) == (2200, 1100)
    if kind == "grok":
        assert (run.usage.input_tokens, run.usage.output_tokens) == (2300, 70)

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

    assert not marker.exists() and cli.user_settings.read_bytes() == user_settings
    assert not any(PRIVATE in cli.sent(position) for position in range(len(cli.requests)))


@loopback_only
@pytest.mark.parametrize("kind", CLIS)
def test_login_and_rate_limit_are_named_and_fall_back(home, model, kind):
    cli = CLIS[kind](home, model)
    cli.start('fallback_models = ["local:scripted"]')
    for status, name in ((401, "is not logged in"), (429, "is rate limited")):
        cli.refusal = http_error(status, headers={"Retry-After": "1"})
        run = home.run(f"Try {status}")
        assert run.output == "ok" and any(name in notice for notice in run.notices), (run.error, run.notices)
