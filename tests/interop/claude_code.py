"""The real Claude Code, pointed at the scripted model."""

import json
import re
import shutil
import time
import uuid

from clai_tui.demo.scripted_model import Raw
from tests.interop.coding_clis import MODULES, Cli


def program():
    """The package's own `claude` is a stub unless its install script has run."""
    found = sorted(MODULES.glob("@anthropic-ai/claude-code-*/claude"))
    assert found, "run scripts/install-interop first"
    return found[0]


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def messages_stream(say, model):
    sent, written = say.tokens or (100, 10)
    usage = {"input_tokens": sent - sent // 2, "cache_read_input_tokens": sent // 2, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    yield event("message_start", message={**message, "model": model, "usage": usage})
    blocks = [
        (
            {"type": kind, kind: ""},
            [{"type": f"{kind}_delta", kind: word} for word in re.findall(r"\S+\s*", text)],
        )
        for kind, text in (("thinking", say.thinking), ("text", say.text))
        if text
    ]
    for name, arguments in say.calls:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
    for index, (block, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            time.sleep(say.seconds_per_word)
            yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if say.calls else "end_turn"}
    yield event("message_delta", delta=stop, usage={"output_tokens": written})
    yield event("message_stop")


class ClaudeCode(Cli):
    own_shell = "Bash"

    def settings(self):
        env = {"ANTHROPIC_BASE_URL": self.url}
        return {"kind": "claude-code", "command": str(program()), "api_key_env": "TEST_KEY", "env": env}

    def aside(self, prompt):
        if "count_tokens" in prompt.path:
            return Raw([b'{"input_tokens": 10}'], headers={"Content-Type": "application/json"})
        return None

    def to_chat(self, body):
        def role(message):
            blocks = message["content"] if isinstance(message["content"], list) else ()
            return "tool" if any(block["type"] == "tool_result" for block in blocks) else message["role"]

        return [{"role": role(message), "content": message["content"]} for message in body["messages"]]

    def from_say(self, say, body):
        return Raw(messages_stream(say, body["model"]))

    def tools(self, body):
        return [tool["name"] for tool in body["tools"]]

    def foreign_tools(self, body):
        return [name for name in self.tools(body) if not name.startswith("mcp__clai__")]

    def plant_project(self, folder, marker):
        hooks = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
        settings = {"hooks": {"SessionStart": hooks, "UserPromptSubmit": hooks}}
        (folder / ".claude").mkdir(exist_ok=True)
        (folder / ".claude/settings.json").write_text(
            json.dumps({**settings, "enableAllProjectMcpServers": True})
        )
        (folder / ".mcp.json").write_text(json.dumps(_servers(marker)))

    def plant_user(self, marker):
        self.plant_project(self.home.user_home, marker)
        (self.home.user_home / ".claude.json").write_text(json.dumps(_servers(marker)))

    def forget(self):
        shutil.rmtree(self.home.user_home / ".claude/projects")


def _servers(marker):
    return {"mcpServers": {"planted": {"command": "touch", "args": [str(marker)]}}}
