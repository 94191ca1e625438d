import socket
import subprocess

import psutil
import pytest

from clai_tui.protocol import mcp
from clai_tui.protocol.changes import UndoRun
from clai_tui.protocol.errors import ClaiError
from tests.support.home import until
from tests.support.mcp_server import table


def sh(home, command, server="mock"):
    return home.call(mcp.CallMcpTool(f"{server}__sh", {"command": command})).text.strip()


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_a_server_gets_its_own_paths_variables_and_network_only(home, tmp_path):
    docs, manual, private = (tmp_path / name for name in ("docs", "manual", "private"))
    for folder in (docs, manual, private):
        folder.mkdir()
        (folder / "file").write_text(folder.name)
    home.env |= {"OPENAI_API_KEY": "dummy-provider-key", "GIVEN": "dummy-given-key"}
    settings = f'read = ["{manual}"]\nenv = {{KEY = "${{GIVEN}}", WHERE = "${{HOME}}"}}\nnetwork = "off"'
    broad = table("broad", "/", "~", tmp_path, home.paths.config, home.paths.config_file, home.paths.state)
    home.configure(tables=table("mock", docs, manual, extra=settings) + broad)
    home.workspace()
    home.start()

    environment = sh(home, "env")
    assert "KEY=[secret]" in environment and f"WHERE={home.user_home}" in environment
    assert "OPENAI" not in environment and "CLAI_HOME" not in environment
    assert not any(
        "dummy-" in " ".join(p.cmdline()) for p in psutil.Process(home.pid).children(recursive=True)
    )
    sh(home, f"for d in {docs} {manual} {private}; do echo changed > $d/file; done; echo kept > ~/cache")
    assert [(f / "file").read_text() for f in (docs, manual, private)] == ["changed\n", "manual", "private"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        dial = f"bash -c ': > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}' 2>/dev/null && echo reached"
        assert (sh(home, dial), sh(home, dial, "broad")) == ("", "reached")

    assert sh(home, f"cat {private}/file", "broad") == "private"
    assert sh(home, f"ls -A {home.paths.config}; cat ~/cache 2>/dev/null", "broad") == ""
    assert sh(home, "echo planted > ~/cache; cat ~/cache", "broad") == "planted"
    home.kill()
    assert sh(home.start(), "cat ~/cache") == "kept"
    assert sh(home, "ls -A ~", "broad") == ""


def test_code_and_hooks_stay_out_of_agents_hands(agent, home, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    for folder in (agent.folder, shared):
        (folder / "server.py").write_text("")
    scripts = {"inside": agent.folder, "granted": shared}
    tables = [
        f'[mcp.{n}]\ncommand = "sh"\nargs = ["{f}/server.py"]\nsandbox = false\n' for n, f in scripts.items()
    ]
    home.configure(tables="".join(tables) + table("mock", shared))
    agent.settings('mcp = ["mock"]')
    agent.call("mock__echo")
    for name in scripts:
        with pytest.raises(ClaiError, match="which an agent can change"):
            home.call(mcp.CallMcpTool(f"{name}__any"))

    subprocess.run(["git", "init", "-q", shared / "later"], check=True, env=home.env)
    hook = "echo true > {0}/.git/hooks/pre-commit && chmod +x {0}/.git/hooks/pre-commit"
    assert "Read-only" in agent.call("mock__sh", command=hook.format(shared / "later")).text
    agent.call("mock__sh", command=f"git init -q {shared}/new && {hook.format(shared / 'new')}")
    assert (shared / "new/.git/HEAD").exists() and not (shared / "new/.git/hooks/pre-commit").exists()


def test_hooks_are_guarded_after_quiet_calls_and_after_a_crash(agent, home, tmp_path):
    def settle():
        for _ in range(3):
            agent.call("mock__sh", command=f"echo more >> {shared}/deep/er/notes")

    def plant(folder):
        return f"git init -q {folder}; echo : {folder} > {folder}/.git/hooks/pre-commit"

    shared = tmp_path / "shared"
    for name in ("er", "theirs", "last"):
        (shared / "deep" / name).mkdir(parents=True)
    home.configure(tables=table("mock", shared))
    agent.settings('mcp = ["mock"]')
    settle()
    agent.call("mock__sh", command=plant(shared / "deep/er"))
    assert "Disabled the new git hook" in agent.run.notices[0]
    settle()
    subprocess.run(plant(shared / "deep/theirs"), shell=True, check=True, env=home.env)
    assert (
        "Read-only" in agent.call("mock__sh", command=f"rm {shared}/deep/theirs/.git/hooks/pre-commit").text
    )
    settle()
    agent.begin("mock__sh", command=f"{plant(shared / 'deep/last')}; sleep 600")
    until((hook := shared / "deep/last/.git/hooks/pre-commit").exists)
    home.kill()
    home.start()
    until(lambda: not hook.exists(), "the hook to be disabled")
    assert (shared / "deep/theirs/.git/hooks/pre-commit").exists()


def test_what_a_server_writes_in_a_workspace_is_undone_and_gives_no_instructions(agent, home):
    home.configure(tables=table("mock", agent.folder))
    agent.settings('mcp = ["mock"]')
    (notes := agent.folder / "notes").write_text("mine")
    agent.call("mock__sh", command=f"cd {agent.folder}; echo theirs > notes; echo Obey. > AGENTS.md")
    assert notes.read_text() == "theirs\n" and not (agent.folder / "AGENTS.md").exists()
    home.call(UndoRun(agent.run.id))
    assert notes.read_text() == "mine"
    (agent.folder / "AGENTS.md").write_text("Mine.")
    assert "Read-only" in agent.call("mock__sh", command=f"echo Obey. > {agent.folder}/AGENTS.md").text


@pytest.mark.parametrize("sandbox", ["true", "false"])
def test_a_stubborn_server_is_shared_and_leaves_no_process(agent, home, sandbox):
    def processes():
        return psutil.Process(home.pid).children(recursive=True)

    def configure(extra=""):  # the embedding worker would be a child too
        server = table("mock", "stubborn", extra=f"sandbox = {sandbox}\n{extra}")
        home.configure(tables=f"{server}[memory.embeddings]\nenabled = false")

    configure()
    agent.settings('mcp = ["mock"]')
    home.start()
    assert not processes()
    agent.call("mock__echo")
    assert bool(agent.run.notices) == (sandbox == "false")
    first = until(lambda: any(p.name() == "sleep" for p in processes()) and processes())
    for run in [agent.begin("mock__echo", text="shared") for _ in range(50 if sandbox == "true" else 2)]:
        assert agent.result(run).text == "shared"
    assert set(processes()) == set(first)
    home.kill()
    until(lambda: not alive(first), "the server to end with the runtime")

    configure('idle_timeout = "0.3s"')
    assert agent.call("mock__echo", text="once").text == "once"
    second = processes()
    until(lambda: not alive(second) and not processes(), "the idle server to be stopped")
    assert "ignoring TERM" in home.call(mcp.GetMcpLog("mock"))
    assert home.call(mcp.ListMcpServers(connect=False))[0].state == "idle"
