import re
import uuid

import anyio
import psutil
import pytest
from msgspec.structs import replace

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol import commands
from clai_tui.protocol.events import Delta, TranscriptSnapshot
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.sandbox.supervision import Command
from tests.support.home import until


def running(marker):
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == marker]


@pytest.mark.parametrize("sandbox", ["true", "false"])
@pytest.mark.parametrize("end", ["timeout", "cancel", "crash", "exit"])
def test_the_whole_tree_ends(agent, home, end, sandbox):
    agent.settings(f"sandbox = {sandbox}")
    marker = uuid.uuid4().hex
    escape = "setsid" if sandbox == "true" else ""
    stubborn = f"{escape} bash -c '(trap \"\" TERM HUP; touch begun; exec -a {marker} sleep 100) &' &"
    command = f"echo so far; {stubborn} until [ -e proceed ]; do sleep 0.01; done"
    run = agent.begin("bash", command=command, timeout=2 if end == "timeout" else 100)
    until((agent.folder / "begun").exists)
    if end != "timeout":
        until(lambda: running(marker))
    if end == "cancel":
        home.call(commands.CancelRun(run.id))
    if end == "exit":
        (agent.folder / "proceed").touch()
    if end == "crash":
        home.kill()
    else:
        text = agent.result(run).text
        assert "so far" in text
        assert ("ran for more than 2 seconds" in text) == (end == "timeout")
    until(lambda: not running(marker), "the grandchild to end")


def test_output_streams_while_the_command_runs(agent, home):
    run = agent.begin("bash", command="echo early; until [ -e proceed ]; do sleep 0.01; done; exit 3")
    stream = home.client.subscribe(commands.FollowTranscript(run=run.id))
    for event in stream:
        deltas = event.drafts if isinstance(event, TranscriptSnapshot) else [event]
        if any(isinstance(delta, Delta) and delta.text == "early\n" for delta in deltas):
            stream.close()
    (agent.folder / "proceed").touch()
    result = agent.result(run)
    assert (result.text, result.exit_code, result.is_error) == ("early\n[exit code 3]", 3, True)


def test_long_output_keeps_head_and_tail_and_is_saved_whole(agent):
    text = agent.sh("seq 300000")
    assert text.startswith("1\n2\n") and text.endswith("\n300000") and len(text) < 20_200
    saved = re.search(r"/tmp/clai-output/\S+txt", text)[0]
    assert agent.call("grep", pattern="^150000$", path=saved).text == f"{saved}:150000:150000"
    assert agent.sh("seq 300000") == text != agent.sh("seq 300000 | sed s/^150000$/XXXXXX/")


def test_pipes_and_odd_bytes_behave(agent):
    assert agent.sh(r"yes | head -1; printf '\xff'; cat") == "y\n\ufffd"


def test_too_many_processes_end_the_command(agent):
    agent.settings("max_processes = 20")
    assert "max_processes" in agent.sh("for i in $(seq 40); do sleep 100 & done; wait")


def test_too_much_memory_ends_the_command_but_reserving_it_does_not(agent):
    agent.settings("max_memory_mb = 50")
    reserve = "import mmap, time; m = mmap.mmap(-1, 1 << 29); time.sleep(0.3); print('fine')"
    assert agent.sh(f'python3 -c "{reserve}"') == "fine"
    assert "max_memory_mb" in agent.sh("python3 -c \"import time; b = b'x' * (100 << 20); time.sleep(100)\"")


def test_many_commands_leak_no_process_or_descriptor(agent, home):
    def held():
        runtime = psutil.Process(home.pid)
        return runtime.num_fds(), len(runtime.children())

    agent.sh("true")
    descriptors, children = held()
    for _ in range(10):
        agent.sh("true")
    until(lambda: held()[0] <= descriptors and held()[1] == children)


@pytest.mark.parametrize(
    ("complaint", "fix"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("setting up uid map: Permission denied", "apparmor_parser"),
        ("No permissions to create new namespace", "container"),
    ],
)
def test_without_a_working_sandbox_there_is_no_shell(agent, home, tmp_path, complaint, fix):
    (stub := tmp_path / "bin" / "bwrap").parent.mkdir()
    stub.write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1")
    stub.chmod(0o755)
    home.env["PATH"] = f"{stub.parent}:{home.env['PATH']}"
    result = agent.call("bash", command="touch ran")
    assert result.denied and complaint in result.text and not (agent.folder / "ran").exists()
    assert complaint in home.call(commands.GetStatus()).problems[0]
    assert fix in home.clai("doctor", code=1).stdout

    agent.settings("sandbox = false")
    assert "unsandboxed" in agent.sh("touch ran") and (agent.folder / "ran").exists()
    assert home.card().unsandboxed


def test_no_saved_output_is_promised_where_the_agent_cannot_find_it(agent):
    agent.settings('read = ["/tmp"]')
    text = agent.sh("seq 300000")
    assert "left out" in text and "clai-output" not in text


@pytest.mark.anyio
async def test_a_command_cancelled_while_its_sandbox_starts_leaves_no_process(home):
    sandbox = Sandbox(home.paths, list, {}.get)
    await sandbox.probe()
    worker = Agent("main", "work", home.workspace(), AgentSettings())
    command = Command("sleep 100", 100, lambda: worker, print, None, print, print)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(sandbox.spares.serve)
        for attempt in range(60):
            # Another recipe each time, so that the last one's spare is dropped, however young.
            worker = replace(worker, settings=AgentSettings(allow_hosts=(f"localhost:{2000 + attempt}",)))
            with anyio.move_on_after(attempt % 12 / 2000):
                await sandbox.run(command)
        tasks.cancel_scope.cancel()
    folder = str(worker.folder)
    until(lambda: not any(folder in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])))
