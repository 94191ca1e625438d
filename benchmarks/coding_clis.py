"""What clai adds to Claude Code's own time to its first token."""

import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import tomlkit

from benchmarks.rig import Failed, directive, rig, settle
from clai_tui.protocol import commands, events
from clai_tui.providers.cli.claude_code import ENVIRONMENT, LOCKDOWN, STREAMING

ROOT = Path(__file__).parents[1]
ROUNDS = 15
LOOPBACK_ONLY = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def _alone(program, env):
    """Locked down in the same way, but with no tools at all."""
    message = {"type": "user", "message": {"role": "user", "content": directive("text", 20)[1]}}
    command = [program, *STREAMING, *LOCKDOWN, "--system-prompt", "Be brief."]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    started = time.monotonic()
    with subprocess.Popen(command, env=env, cwd=env["HOME"], text=True, **pipes) as process:
        print(json.dumps(message), file=process.stdin, flush=True)
        if not any("text_delta" in line for line in process.stdout):
            raise Failed("Claude Code wrote no text")
        seconds = time.monotonic() - started
        process.communicate()
    return seconds


def _through(clai, workspace):
    with closing(clai.client.subscribe(commands.FollowTranscript(workspace))) as feed:
        started = time.monotonic()
        run = clai.client.call(commands.StartRun(directive("text", 20)[1], workspace, new_chat=True))
        for event in feed:
            if isinstance(event, events.Delta) and event.kind == "text":
                break
            if isinstance(event, events.RunChanged) and event.run.id == run.id and event.run.finished:
                raise Failed(f"no text: {event.run.error}")
        seconds = time.monotonic() - started
    clai.client.call(commands.WaitRun(run.id))
    return seconds


def _measure(program):
    with rig("anthropic") as clai:
        config = tomlkit.parse(clai.paths.config_file.read_text())
        env = {"ANTHROPIC_BASE_URL": config["providers"]["mock"]["base_url"]}
        config["providers"]["mock"] = {"kind": "claude-code", "command": program, "api_key_env": "MOCK_KEY"}
        config["providers"]["mock"]["env"] = env
        config["default_model"] = "mock:default"
        clai.paths.config_file.write_text(tomlkit.dumps(config))
        [workspace] = clai.workspaces(1)
        runtime = clai.warm_up()
        env |= {**clai.env, **ENVIRONMENT, "ANTHROPIC_API_KEY": "dummy"}
        alone, through = [], []
        for _ in range(ROUNDS):
            settle(runtime)
            alone.append(_alone(program, env))
            through.append(_through(clai, workspace))
        return median(alone) * 1000, median(through) * 1000


def first_token():
    programs = sorted(ROOT.glob(".interop/coding-clis/node_modules/@anthropic-ai/claude-code-*/claude"))
    if not programs:
        raise Failed("run `scripts/install-interop coding-clis` first")
    command = [*LOOPBACK_ONLY, sys.executable, "-m", __name__, programs[0]]
    done = subprocess.run(command, cwd=ROOT, env={}, capture_output=True, text=True)
    if done.returncode:
        raise Failed(done.stderr[-500:])
    alone, through = json.loads(done.stdout)
    yield "Claude Code's first token, by itself", alone, "ms", None
    yield "What clai adds to it", through - alone, "ms", 100


SCENARIOS = {"coding-cli": first_token}

if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1])))
