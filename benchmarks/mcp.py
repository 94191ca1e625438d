"""What the runtime adds to a call of an MCP tool."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rig import Failed, cpu_seconds, directive, rig, settle, until
from clai_tui.demo.scripted_model import Say, ScriptedModel
from clai_tui.protocol import commands, mcp, memory
from tests.support import mcp_server

CALLS = 200


def _timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _server_alone():
    params = {"name": "echo", "arguments": {"text": "hi"}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode() + b"\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, mcp_server.__file__], **pipes) as server:

        def call():
            server.stdin.write(line)
            server.stdin.flush()
            server.stdout.readline()

        return median(_timed(call) for _ in range(CALLS))


def mcp_calls():
    def answer(prompt):
        server, size = prompt.texts("user")[-1].split()[-2:]
        count = 0 if prompt.step else int(size)
        return Say("done", [(f"{server}__echo", {"text": f"hi {n}"}) for n in range(count)])

    with ScriptedModel(answer) as model, rig() as clai, TemporaryDirectory() as folder:
        clai.paths.config_file.write_text(
            f'default_model = "m:m"\n[providers.m]\nkind = "openai"\nbase_url = "{model.url}"\n'
            + mcp_server.table()
            + mcp_server.table("writer", folder)
        )
        for number in range(2000):
            Path(folder, str(number // 50), str(number)).mkdir(parents=True)
        [name] = clai.workspaces(1, 'mcp = ["mock", "writer"]')
        clai.clai("start")

        def run(count, server="mock"):
            run = clai.client.call(commands.StartRun(f"{server} {count}", name, new_chat=True))
            until(lambda: clai.client.call(commands.ListRuns(name))[0].finished, "the run", 0.1)
            shown = clai.client.call(commands.ShowRun(run.id))
            results = [(message.at, result.text) for message in shown.messages for result in message.results]
            if [text for _, text in results] != [f"hi {n}" for n in range(count)]:
                raise Failed("a call did not return its text")
            return (results[-1][0] - results[0][0]).total_seconds() / (count - 1)

        run(20)
        settle(runtime := clai.runtime)
        alone, before = _server_alone(), cpu_seconds(runtime)
        each = median(run(CALLS) for _ in range(5))
        cpu = (cpu_seconds(runtime) - before) / 5 / CALLS
        yield "Overhead on an agent's MCP call, with the gate and both commits", (each - alone) * 1e3, "ms", 2
        yield "The runtime's CPU for one such call", cpu * 1e3, "ms", None
        each = median(run(CALLS, "writer") for _ in range(3))
        yield "The overhead when the call may write to a tree of 2,000 folders", (each - alone) * 1e3, "ms", 2
        call = mcp.CallMcpTool("mock__echo", {"text": "hi"})
        each = median(_timed(lambda: clai.client.call(call)) for _ in range(CALLS))
        yield "Overhead on an MCP call through the API", (each - alone) * 1e3, "ms", 2


def mcp_tools():
    servers = [f"tools{number}" for number in range(4)]
    with rig() as clai:
        with clai.paths.config_file.open("a") as config:
            config.write("".join(mcp_server.table(name, "many") for name in servers))
        plain, equipped = clai.workspaces(2, "[memory]\ninject = false")
        clai.paths.workspace_file(equipped).write_text(f"mcp = {servers}\n[memory]\ninject = false")
        runtime = clai.warm_up()

        def listing():
            return sum(len(server.tools) for server in clai.client.call(mcp.ListMcpServers()))

        def turn(workspace):
            before = cpu_seconds(runtime)
            run = clai.client.call(commands.StartRun(directive("text", 20)[1], workspace, new_chat=True))
            if (ended := clai.client.call(commands.WaitRun(run.id))).error or "MCP" in str(ended.notices):
                raise Failed(f"a turn went wrong: {ended.error or ended.notices}")
            clai.client.call(memory.ListNotes(workspace, limit=1))  # waits for its note
            return cpu_seconds(runtime) - before

        first, tools = _timed(listing), listing()
        yield f"Starting {len(servers)} MCP servers and listing their {tools} tools", first, "s", None
        yield "Listing them again", median(_timed(listing) for _ in range(9)) * 1e3, "ms", 100
        added = median(turn(equipped) - turn(plain) for _ in range(15))
        yield "The CPU that they add to a turn", added * 1e3, "ms", None


SCENARIOS = {"mcp": mcp_calls, "mcp_tools": mcp_tools}
