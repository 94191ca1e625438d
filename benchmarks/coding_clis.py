"""What clai adds to a coding CLI's own time to its first token, for one CLI of each adapter.

By itself, each is started over the same interface, with no MCP server.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from benchmarks.rig import Failed, settle
from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.protocol import commands, events
from clai_tui.providers.cli import claude_code, codex_lockdown
from tests.interop.acp_agents import Grok, put
from tests.interop.claude_code import ClaudeCode
from tests.interop.codex import Codex
from tests.interop.coding_clis import KEY, MODULES
from tests.support.home import Home, until
from tests.support.model import Model

ROOT = Path(__file__).parents[1]
ROUNDS = 9
LOOPBACK_ONLY = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
PROMPT = "Say something."


class Alone:
    """A CLI that is spoken to in lines of JSON."""

    def __init__(self, cli, arguments, env):
        settings = cli.settings()
        self.folder = str(cli.home.user_home)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [settings["command"], *arguments],
            env=cli.home.env | settings.get("env", {}) | env,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def request(self, method, **params):
        self.send(jsonrpc="2.0", id=method, method=method, params=params)

    def call(self, method, **params):
        self.request(method, **params)
        return next(m for m in map(json.loads, self.process.stdout) if m.get("id") == method)["result"]

    def seconds_until(self, mark):
        if not any(mark in line for line in self.process.stdout):
            raise Failed(f"{self.process.args[0]} wrote no text")
        seconds = time.monotonic() - self.started
        self.process.communicate()
        return seconds


def _claude_code(cli):
    arguments = [*claude_code.STREAMING, *claude_code.LOCKDOWN, "--system-prompt", "Be brief."]
    alone = Alone(cli, arguments, claude_code.ENVIRONMENT | {"ANTHROPIC_API_KEY": KEY})
    alone.send(type="user", message={"role": "user", "content": PROMPT})
    return alone.seconds_until("text_delta")


def _codex(cli):
    put(cli.own_folder / "auth.json", {"OPENAI_API_KEY": KEY})
    options = [*cli.settings()["args"], *codex_lockdown.as_options(codex_lockdown.SETTINGS)]
    alone = Alone(cli, ["app-server", *options], {})
    alone.call("initialize", clientInfo={"name": "benchmark", "version": "1"})
    thread = alone.call("thread/start", cwd=alone.folder)["thread"]["id"]
    alone.request("turn/start", threadId=thread, input=[{"type": "text", "text": PROMPT}])
    return alone.seconds_until("item/agentMessage/delta")


def _grok(cli):
    env = {"XAI_API_KEY": KEY, "GROK_DISABLE_AUTOUPDATER": "1", "GROK_TELEMETRY_ENABLED": "0"}
    alone = Alone(cli, ["agent", "--no-leader", f"--model={cli.model_name}", "stdio"], env)
    alone.call("initialize", protocolVersion=1, clientCapabilities={})
    session = alone.call("session/new", cwd=alone.folder, mcpServers=[])["sessionId"]
    alone.request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": PROMPT}])
    return alone.seconds_until("agent_message_chunk")


CLIS = {"claude-code": (ClaudeCode, _claude_code), "codex": (Codex, _codex), "grok": (Grok, _grok)}


def _through(cli):
    with closing(cli.home.client.subscribe(commands.FollowTranscript("work"))) as feed:
        started = time.monotonic()
        run = cli.home.begin(PROMPT, new_chat=True)
        for event in feed:
            if isinstance(event, events.Delta) and event.kind == "text":
                break
            if isinstance(event, events.RunChanged) and event.run.id == run.id and event.run.finished:
                raise Failed(f"no text: {event.run.error}")
        seconds = time.monotonic() - started
    cli.home.wait(run)
    until(lambda: not cli.processes(), "the CLI to end")
    return seconds


def _measure(kind):
    scripted, by_itself = CLIS[kind]
    with tempfile.TemporaryDirectory() as root, Model() as model:
        cli = scripted(Home(Path(root), model), model)
        try:
            cli.start()
            alone, through = [], []
            for _ in range(ROUNDS):
                settle(psutil.Process(cli.home.pid))
                alone.append(by_itself(cli))
                through.append(_through(cli))
        finally:
            cli.home.kill()
    return median(alone) * 1000, median(through) * 1000


def first_token():
    if not MODULES.exists():
        raise Failed("run `scripts/install-interop coding-clis` first")
    for kind in CLIS:
        command = [*LOOPBACK_ONLY, sys.executable, "-m", __name__, kind]
        done = subprocess.run(command, cwd=ROOT, env={}, capture_output=True, text=True)
        if done.returncode:
            raise Failed(done.stderr[-500:])
        (alone, through), title = json.loads(done.stdout), CODING_CLIS[kind].title
        yield f"{title}'s first token, by itself", alone, "ms", None
        yield f"What clai adds to {title}", through - alone, "ms", 100


SCENARIOS = {"coding-cli": first_token}

if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1])))
