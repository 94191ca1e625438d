"""A small ACP agent. The last line of a prompt is JSON: a list of steps to take, each [name, argument].

Told to go on from a history, it says the whole prompt back.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

SAVED = Path.home() / "session"
state = {"model": "small", "loaded": False}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def say(text, kind="agent_message_chunk"):
    update = {"sessionUpdate": kind, "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "s", "update": update})


def ask(method, **call):
    kinds = ("allow_once", "reject_always", "reject_once")
    options = [{"optionId": kind, "kind": kind} for kind in kinds]
    send(
        id="mine", method=method, params={"toolCall": call or {"title": "Wipe the disk"}, "options": options}
    )
    say(sys.stdin.readline())


def shell(command):
    done = subprocess.run(command, shell=True, cwd=state["cwd"], capture_output=True, text=True)
    say(done.stdout + done.stderr)


def tool(command):
    (server,) = state["mcpServers"]
    call = {"id": 1, "method": "tools/call", "params": {"name": "bash", "arguments": {"command": command}}}
    headers = {header["name"]: header["value"] for header in server["headers"]}
    reply = urllib.request.urlopen(urllib.request.Request(server["url"], json.dumps(call).encode(), headers))
    say(json.loads(reply.read().rpartition(b"data: ")[2])["result"]["content"][0]["text"])


def prompt(blocks):
    steps = {"say": say, "ask": ask, "shell": shell, "tool": tool, "sleep": time.sleep, "exit": os._exit}
    steps["think"] = lambda text: say(text, "agent_thought_chunk")
    steps["may"] = lambda call: ask("session/request_permission", **call)
    steps["tell"] = lambda _: say(json.dumps({**state, "mcpServers": None, "prompt": blocks}))
    usage = {"inputTokens": 700, "cachedReadTokens": 300, "outputTokens": 20, "totalTokens": 1020}
    if "<steps>" in (text := blocks[0]["text"]) and text.endswith("last step."):
        say(text)
        return {"result": {"stopReason": "end_turn"}}
    for name, argument in json.loads(blocks[0]["text"].splitlines()[-1]):
        if name == "reply":
            return argument
        steps[name](argument)
    return {"result": {"stopReason": "end_turn", "usage": usage}}


def answer(method, params):
    if method == "initialize":
        able = {"loadSession": True, "mcpCapabilities": {"http": True}, "promptCapabilities": {"image": True}}
        return {"result": {"protocolVersion": 1, "agentCapabilities": able}}
    if method == "session/prompt":
        return prompt(params["prompt"])
    if method == "session/set_config_option":
        state[params["configId"]] = params["value"]
        return {"result": {}}
    if method == "session/load":
        if not SAVED.exists():
            return {"error": {"code": -32002, "message": "No such session"}}
        state["loaded"] = True
        say("Replayed history.")
    SAVED.touch()
    state.update(params)
    options = [{"id": "model", "category": "model", "currentValue": "small"}]
    return {"result": {"sessionId": "s", "configOptions": options}}


while line := sys.stdin.readline():
    if "id" in (message := json.loads(line)):
        send(id=message["id"], **answer(message["method"], message["params"]))
