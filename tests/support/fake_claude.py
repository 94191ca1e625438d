"""A small program that speaks Claude Code's stream-json, asks the scripted model, and calls tools over MCP.

Variables make it misbehave: EXTRA_TOOL, NOISE_BYTES (the length of one more line), IMPATIENT (it hangs up on
a tool call once this file exists).
"""

import json
import os
import sys
import time
import uuid
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

PREFIX = "mcp__clai__"
SAVED = Path.home() / ".claude/projects"


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def stream(kind, **fields):
    emit("stream_event", event={"type": kind, **fields})


def post(url, body, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", urlsplit(url).path, json.dumps(body), headers)
    return connection.getresponse()


def events(response):
    return (json.loads(line[5:]) for line in response if line.startswith(b"data: {"))


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def mcp(method, **params):
    url = json.loads(Path(option("--mcp-config")).read_text())["mcpServers"]["clai"]["url"]
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return post(url, body, Authorization=f"Bearer {os.environ['CLAI_BRIDGE_TOKEN']}")


def use(call):
    name, arguments = call["name"].removeprefix(PREFIX), json.loads(call["arguments"])
    response = mcp("tools/call", name=name, arguments=arguments)
    if "IMPATIENT" in os.environ:
        while not os.path.exists(os.environ["IMPATIENT"]):
            time.sleep(0.01)
        response.close()
        sys.stdin.read()
    return next(event["result"]["content"] for event in events(response) if "result" in event)


def step(messages, tools):
    """The calls of one reply, or None if the model failed."""
    system = {"role": "system", "content": Path(option("--system-prompt-file")).read_text()}
    body = {"messages": [system, *messages], "tools": tools, "argv": sys.argv, "env": dict(os.environ)}
    response = post(os.environ["ANTHROPIC_BASE_URL"], body)
    if response.status != 200:
        emit("assistant", error={401: "authentication_failed", 429: "rate_limit"}.get(response.status))
        emit("result", is_error=True, result=json.load(response)["error"]["message"])
        return None
    stream("message_start", message={"id": "reply", "model": "claude-sonnet-4-5"})
    text, calls = "", []
    for event in events(response):
        delta = event["choices"][0]["delta"]
        text += delta.get("content", "")
        calls += [call["function"] for call in delta.get("tool_calls", ())]
        for kind, key in (("text", "content"), ("thinking", "reasoning_content")):
            stream("content_block_delta", delta={"type": f"{kind}_delta", kind: delta.get(key, "")})
        if usage := event.get("usage"):
            counts = {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]}
            stream("message_delta", usage=counts)
    stream("message_stop")
    messages.append({"role": "assistant", "content": text})
    return calls


def main():
    if sys.argv[1:] == ["--version"]:
        return print("2.0.1 (Claude Code)")
    if sys.argv[1:] == ["auth", "status"]:
        return print(json.dumps({"loggedIn": "ANTHROPIC_API_KEY" in os.environ, "authMethod": "api_key"}))
    resumed = next((word.partition("=")[2] for word in sys.argv if word.startswith("--resume=")), None)
    saved = SAVED / (resumed or uuid.uuid4().hex)
    messages = json.loads(saved.read_text()) if resumed else []
    listed = json.load(mcp("tools/list"))["result"]["tools"] if option("--mcp-config") else []
    tools = [PREFIX + tool["name"] for tool in listed] + os.environ.get("EXTRA_TOOL", "").split()
    for line in sys.stdin:
        if not (message := json.loads(line).get("message")):
            break
        emit("system", subtype="init", tools=tools, mcp_servers=[{"name": "clai", "status": "connected"}])
        emit("noise", filler="x" * int(os.environ.get("NOISE_BYTES", 0)))
        messages.append(message)
        while calls := step(messages, tools):
            messages += [{"role": "tool", "content": use(call)} for call in calls]
        if calls is not None:
            SAVED.mkdir(parents=True, exist_ok=True)
            saved.write_text(json.dumps(messages))
            emit("result", is_error=False, session_id=saved.name)
    return None


if __name__ == "__main__":
    main()
