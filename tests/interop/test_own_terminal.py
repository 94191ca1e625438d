"""Each real CLI, opened by `clai terminal`, lets its model call the workspace's tools."""

import time

import pytest
import tomlkit

from tests.interop.acp_agents import Gemini, Grok, OpenCode, put
from tests.interop.claude_code import ClaudeCode
from tests.interop.codex import Codex
from tests.interop.coding_clis import KEY
from tests.interop.namespace import loopback_only
from tests.support import mcp_server
from tests.support.model import call


def claude(cli):
    cli.home.env["ANTHROPIC_API_KEY"] = KEY
    cli.our_call = lambda name, given: (f"mcp__clai-ws__{name}", given)
    return ["--allowedTools=mcp__clai-ws", "-p", "Hello."]


def codex(cli):
    put(cli.own_folder / "auth.json", {"OPENAI_API_KEY": KEY})
    put(cli.own_folder / "config.toml", 'model = "gpt-5.5"')
    cli.server = "clai_ws"
    allowed = ["-c", 'mcp_servers.clai-ws.default_tools_approval_mode="approve"']
    return [*cli.settings()["args"], *allowed, "exec", "--skip-git-repo-check", "Hello."]


def opencode(cli):
    cli.home.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
    cli.prefix = "clai-ws_"
    return ["--pure", "run", "--title", "Hello", "-m", cli.model_name, "Hello."]


def gemini(cli):
    put(cli.user_settings, {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    cli.home.env |= {"GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    cli.prefix = "mcp_clai-ws_"
    return ["--yolo", "-m", cli.model_name, "-p", "Hello."]


def grok(cli):
    cli.home.env["XAI_API_KEY"] = KEY
    cli.prefix = "clai-ws__"
    return ["--always-approve", "-m", cli.model_name, "-p", "Hello."]


CLIS = {
    "claude": (ClaudeCode, claude),
    "codex": (Codex, codex),
    "opencode": (OpenCode, opencode),
    "gemini": (Gemini, gemini),
    "grok": (Grok, grok),
}


def once_found(model, steps):
    """Grok does not wait for its servers, so its model has to."""

    def search(prompt):
        if "clai-ws__remember" in str(prompt.texts("tool")):
            model.reply(*steps[1:])
            return steps[0]
        time.sleep(1)
        model.reply(search)
        return call("search_tool", query=f"remember {len(model.prompts)}")

    return [search]


@loopback_only
@pytest.mark.parametrize("name", CLIS)
def test_the_tools_are_mounted(home, model, name):
    kind, prepare = CLIS[name]
    cli = kind(home, model)
    arguments, settings = prepare(cli), cli.settings()
    home.env |= settings.get("env", {})
    home.configure(tables=mcp_server.table() + tomlkit.dumps({"providers": {"cli": settings}}))
    folder = home.workspace(toml='[agent]\nmcp = ["mock"]')
    (folder / "msgspec.py").write_text("raise SystemExit('an agent wrote this')")
    home.start()
    echo = "mock-echo" if name == "grok" else "mock__echo"
    steps = [call("remember", text="The heron nests in May."), call(echo, text="egret"), "Done."]
    model.reply(*(once_found(model, steps) if name == "grok" else steps))
    assert "Done." in home.clai("terminal", "-w", "work", name, "--", *arguments).stdout
    assert "heron nests" in home.clai("recall", "heron", "-w", "work").stdout
    assert "mock__echo" in [entry["action"] for entry in home.json("audit")]
    assert cli.sent().count("egret") >= 2  # the call, and its result
    patterns = ("settings.json", "config.toml", "opencode.json*", ".claude.json")
    own = [file for pattern in patterns for file in home.user_home.rglob(pattern)]
    assert own and not [file for file in own if "clai_tui" in file.read_text()]
