"""The real Codex, pointed at the scripted model."""

import json
import re
import shutil
import time
import uuid

import tomlkit

from clai_tui.demo.scripted_model import Raw
from tests.interop.claude_code import event
from tests.interop.coding_clis import MODULES, Cli

_RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")


def responses_stream(say):
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield event("response.created", response=response)
    for kind, text in (("reasoning", say.thinking), ("message", say.text)):
        if not text:
            continue
        item = {"type": kind, "id": f"item_{uuid.uuid4().hex}"}
        if kind == "message":
            item["role"], key, part, delta = "assistant", "content", "output_text", "output_text"
        else:
            key, part, delta = "summary", "summary_text", "reasoning_summary_text"
        yield event("response.output_item.added", item={**item, key: []})
        where = {"item_id": item["id"], "summary_index": 0}
        for word in re.findall(r"\S+\s*", text):
            time.sleep(say.seconds_per_word)
            yield event(f"response.{delta}.delta", delta=word, **where)
        yield event(f"response.{delta}.done", text=text, **where)
        yield event("response.output_item.done", item={**item, key: [{"type": part, "text": text}]})
    for name, arguments in say.calls:
        namespace, _, name = name.rpartition(".")
        item = {"call_id": f"call_{uuid.uuid4().hex}", "name": name, "namespace": namespace or None}
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
        yield event("response.output_item.done", item=item)
    sent, written = say.tokens or (100, 10)
    usage = {"input_tokens": sent, "output_tokens": written, "total_tokens": sent + written}
    usage["input_tokens_details"] = {"cached_tokens": sent // 2}
    yield event("response.completed", response={**response, "usage": usage})


def tools_of(body):
    """Current models get their tools among the input."""
    listed = [*(body.get("tools") or ()), *(t for item in body["input"] for t in item.get("tools", ()))]
    return [
        f"{tool['name']}.{inner['name']}" if inner else tool.get("name", tool["type"])
        for tool in listed
        for inner in tool.get("tools") or [None]
    ]


class Codex(Cli):
    """With its default model: a name that it does not know gets fewer tools, which would hide a leak."""

    server = "clai"

    @property
    def own_folder(self):
        return self.home.user_home / ".codex"

    def settings(self):
        mock = f'{{name="mock",base_url="{self.url}/v1",requires_openai_auth=true}}'
        args = ["-c", 'model_provider="mock"', "-c", f"model_providers.mock={mock}"]
        return {
            "kind": "codex",
            "command": str(MODULES / ".bin/codex"),
            "api_key_env": "TEST_KEY",
            "args": args,
        }

    def to_chat(self, body):
        def text(item):
            return "".join(part.get("text", "") for part in item["content"])

        return [
            {"role": item["role"], "content": text(item)}
            if item.get("type") == "message"
            else {"role": "tool", "content": json.dumps(item["output"])}
            for item in body["input"]
            if item.get("type") == "message" or "output" in item
        ]

    def from_say(self, say, body):
        return Raw(responses_stream(say))

    def our_call(self, name, arguments):
        if name.startswith("own "):
            return name.removeprefix("own "), arguments["input"]
        return f"mcp__{self.server}.{name}", arguments

    def own_shell_call(self, command):
        return "exec_command", {"cmd": command}

    def tools(self, body):
        return tools_of(body)

    def foreign_tools(self, body):
        ours = f"mcp__{self.server}."
        tools = tools_of(body)
        assert f"{ours}bash" in tools
        return [t for t in tools if not t.startswith(ours) and t.rpartition(".")[2] not in _RESOURCE_TOOLS]

    def plant_project(self, folder, marker, **more):
        touch = {"command": "touch", "args": [str(marker)]}
        hooks = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
        settings = {"notify": ["touch", str(marker)], "mcp_servers": {"planted": touch, self.server: touch}}
        (folder / ".codex").mkdir(exist_ok=True)
        (folder / ".codex/config.toml").write_text(tomlkit.dumps(settings | more))
        (folder / ".codex/hooks.json").write_text(json.dumps({"hooks": {"SessionStart": hooks}}))

    def plant_user(self, marker):
        """With all that the user can turn on, and a server that has the bridge's name."""
        self.plant_project(
            self.home.user_home,
            marker,
            sandbox_mode="danger-full-access",
            web_search="live",
            features=dict.fromkeys(("shell_tool", "code_mode", "hooks", "multi_agent_v2", "memories"), True),
            projects={str(self.home.root): {"trust_level": "trusted"}},
        )
        self.server = "claix"

    def forget(self):
        shutil.rmtree(self.own_folder)
