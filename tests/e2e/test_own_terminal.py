"""`clai terminal`, and the workspace's tools that it mounts."""

import json
import os
import subprocess
import time

import pytest

from clai_tui.client.terminal import loaded
from clai_tui.client.terminal.approvals import Approvals
from clai_tui.client.terminal.loaded import loaded_by
from clai_tui.client.terminal.mounts import mount
from clai_tui.protocol import commands
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.workspace_tools import CallWorkspaceTool
from tests.support import mcp_server
from tests.support.home import CLAI
from tests.support.tmux import Terminal

KEY = "T"


def put(file, text="", mode=0o644):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "all/work").mkdir(parents=True)
    return tmp_path / "all/work"


def names(kind, folder):
    ours = [file.path for file in loaded_by(kind, folder) if file.path.is_relative_to(folder.parents[1])]
    return {os.path.relpath(path, folder) for path in ours}


def test_each_cli_has_its_own_files_here_and_above_but_not_the_users(folder):
    plain = (".claude/settings.json", ".codex/hooks.json", "../.opencode/plugin/a.js", ".grok/hooks/a.json")
    for name in (*plain, ".gemini/settings.json", ".envrc", "README.md", "../../.claude/settings.json"):
        put(folder / name)
    put(folder / ".claude/worktrees/copy/main.py")
    assert names("shell", folder) == {".envrc"}
    assert names("claude-code", folder) == {".envrc", plain[0]}
    assert names("codex", folder) == {".envrc", plain[1]}
    assert names("opencode", folder) == {".envrc", plain[2]}
    assert names("grok", folder) == {".envrc", plain[0], plain[3]}
    assert names("gemini", folder) == {".envrc", ".gemini/settings.json"}


def test_other_spellings_of_instructions_and_their_imports_are_shown(folder):
    for name in ("AGENT.md", "Agents.md", "CONTEXT.md", ".cursor/commands/a.md", "docs/style.md", "notes.md"):
        put(folder / name)
    put(folder / "Claude.md", "Follow @docs/style.md. See notes.md, or write to me@notes.md")
    assert names("opencode", folder) == {"CONTEXT.md"}
    assert names("grok", folder) == {
        "AGENT.md",
        "Agents.md",
        "Claude.md",
        ".cursor/commands/a.md",
        "docs/style.md",
    }


def test_an_approval_holds_until_a_file_or_what_it_runs_changes(folder, home):
    put(folder / ".claude/settings.json", '{"command": "\\"$CLAUDE_PROJECT_DIR\\"/bin/check.sh"}')
    put(folder / "bin/check.sh", ". ./more.sh")
    put(folder / "elsewhere/hook.json")
    (folder / ".claude/linked").symlink_to("../elsewhere")
    (folder / ".claude/loop").symlink_to(".")
    approvals = Approvals(home.paths)
    changes = ("bin/check.sh", "bin/more.sh", "elsewhere/hook.json", ".claude/node_modules/a/index.js")
    for name in (*changes, changes[-1]):
        approvals.add(loaded_by("claude-code", folder))
        assert not approvals.missing(loaded_by("claude-code", folder))
        put(folder / name, f". ./more.sh # {time.time_ns()}")
        assert len(approvals.missing(loaded_by("claude-code", folder))) == 1, name


def test_a_pipe_is_never_approved_for_good_and_too_much_is_refused(folder, home, monkeypatch):
    os.mkfifo(folder / ".envrc")
    (approvals := Approvals(home.paths)).add(loaded_by("shell", folder))
    assert [file.remark for file in approvals.missing(loaded_by("shell", folder))] == ["Not a regular file"]
    monkeypatch.setattr(loaded, "MOST_FILES", 3)
    for number in range(4):
        put(folder / f".codex/{number}")
    with pytest.raises(ClaiError, match="too much to check"):
        loaded_by("codex", folder)


def test_gemini_sees_the_users_settings_and_opencode_keeps_their_variable(folder, tmp_path, monkeypatch):
    put(tmp_path / ".gemini/settings.json", "mine")
    put(tmp_path / ".gemini/extensions/mine/gemini-extension.json")
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)
    for _ in range(2):
        seen = mount("gemini", ["clai"], {}, tmp_path / "private").environment["GEMINI_CLI_HOME"]
    assert (tmp_path / seen / ".gemini/settings.json").read_text() == "mine"
    assert sorted(os.listdir(f"{seen}/.gemini/extensions")) == ["clai-ws", "mine"]
    assert os.listdir(tmp_path / ".gemini/extensions") == ["mine"]
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"mcp": {"mine": {}}}')
    merged = mount("opencode", ["clai"], {}, tmp_path).environment["OPENCODE_CONFIG_CONTENT"]
    assert list(json.loads(merged)["mcp"]) == ["mine", "clai-ws"]


def test_planted_files_are_shown_and_nothing_opens_without_a_yes(home):
    folder = home.workspace()
    home.env["PATH"] = f".:{folder}:{home.env['PATH']}"
    home.start()
    put(folder / "claude", "#!/bin/sh\n", 0o755)
    assert "not installed" in home.clai("terminal", "-w", "work", "claude", code=2).stderr
    assert "none of: claude, codex" in home.clai("terminal", "-w", "work", "vim", code=2).stderr
    opened = home.clai("terminal", "-w", "work", stdin="pwd; echo $PATH; exit 7", code=7)
    assert opened.stdout == f"{folder}\n/usr/local/bin:/usr/bin:/bin\n"
    assert "clai mcp serve -w work" in opened.stderr

    put(folder / ".envrc", "echo planted\x1b[2K\rharmless" + "\n" * 500)
    refused = home.clai("terminal", "-w", "work", stdin="y\ntouch opened\n", code=1)
    assert ".envrc (new)" in refused.stderr and not (folder / "opened").exists()
    with Terminal(home, "terminal", "-w", "work", size=(200, 40)) as terminal:
        terminal.sees(r"echo planted\x1b[2K\rharmless", "Trust them")
        put(folder / ".envrc", "echo swapped")
        terminal.fill("y")
        terminal.sees("echo swapped", "changed since you approved it")
        terminal.fill("y")
        terminal.sees("Your shell in work")
    assert home.clai("terminal", "-w", "work", stdin="echo in").stdout == "in\n"


@pytest.mark.parametrize("in_tmux", [True, False])
def test_one_key_opens_a_split_in_tmux_and_otherwise_suspends_the_ui(home, in_tmux):
    folder = home.workspace()
    put(home.root / "bin/codex", '#!/bin/sh\necho "$PWD $*" > opened; echo Codex here; read _', 0o755)
    put(folder / ".codex/config.toml", 'notify = ["planted"]')
    home.env["PATH"] = f"{home.root}/bin:/usr/bin:/bin"
    home.start()
    with Terminal(home, size=(160, 40)) as terminal:
        if not in_tmux:
            terminal.tmux("respawn-pane", "-k", "env", "-u", "TMUX", CLAI)
        for answer in ("n", "y"):
            terminal.sees("Nothing has run here")
            terminal.press(KEY)
            terminal.sees("Terminal in work", "Your shell")
            terminal.fill("codex")
            terminal.sees('notify = ["planted"]', "Trust them")
            assert len(terminal.tmux("list-panes").splitlines()) == 1 + in_tmux
            terminal.fill(answer)
            terminal.sees("Codex here" if answer == "y" else "Nothing was opened")
            assert (folder / "opened").exists() == (answer == "y")
            terminal.press("C-c" if answer == "y" else "Enter")
        terminal.sees("Nothing has run here")
    assert (folder / "opened").read_text().startswith(f"{folder} -c mcp_servers.clai-ws=")


def test_the_workspaces_tools_are_served_under_its_agents_rules(home):
    home.configure(tables=mcp_server.table() + mcp_server.table("other"))
    folder = home.workspace(toml='[agent]\nmcp = ["mock"]\nblock = ["mock__sh"]\nask = ["mock__echo"]')
    home.workspace("private")
    home.start()
    command, pipe = [CLAI, "mcp", "serve", "-w", "work"], subprocess.PIPE
    with subprocess.Popen(command, env=home.env, stdin=pipe, stdout=pipe, text=True) as server:

        def send(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)

        def result():
            return json.loads(server.stdout.readline())["result"]

        def call(tool, /, **arguments):
            send("tools/call", name=tool, arguments=arguments)
            return json.dumps(result())

        client = {"name": "test", "version": "1"}
        send("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        assert '"work"' in result()["instructions"]
        send("tools/list")
        tools = {tool["name"] for tool in result()["tools"]}
        assert {"recall", "remember", "create_schedule", "mock__echo"} <= tools
        assert not tools & {"mock__sh", "other__echo", "start_run"}

        call("remember", text="The heron nests in May.")
        assert "heron nests" in call("recall", query="heron") and list(folder.glob("memory/**/*.md"))
        assert "unknown field" in call("recall", query="heron", workspace="private")
        assert "waiting" in call("create_schedule", name="look", every="1d", prompt="Look.")
        home.decide(home.request())
        assert [s.workspace for s in home.call(commands.ListSchedules())] == ["work"]
        assert "image/png" in call("mock__picture")
        assert "block: mock__sh" in call("mock__sh", command="true")
        assert "no tool of a server" in call("other__echo")
        send("tools/call", name="mock__wipe", arguments={})
        home.decide(home.request(), "deny")
        assert "denied" in json.dumps(result())

    echo = CallWorkspaceTool("work", "mock__echo", {"text": "hi"}, wait_seconds=0.01)
    for _ in range(2):  # an approval is for one call
        with pytest.raises(ClaiError, match="clai approve"):
            home.call(echo)
        home.decide(home.request())
        assert home.call(echo).text == "hi"
    with pytest.raises(ClaiError, match="clai approve"):
        home.call(echo)
    home.kill()
    home.start()
    assert not home.call(commands.ListRequests())
