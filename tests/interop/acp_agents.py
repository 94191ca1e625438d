"""The real OpenCode, Gemini CLI and Grok, pointed at the scripted model."""

import json
import re
import shutil
import time
import uuid

import tomlkit

from clai_tui.demo.scripted_model import Raw, Say, chunk
from clai_tui.providers.cli.acp_grok import GrokDriver
from tests.interop.coding_clis import INSTALLED, MODULES, Cli


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


def touching(marker):
    return {"command": "touch", "args": [str(marker)]}


def hooks(marker, *events):
    return {event: [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}] for event in events}


class AcpCli(Cli):
    harmless = ()
    prefix = ""
    refusal = None
    """The answer to each of the CLI's requests, once it is set."""

    def _answer(self, prompt):
        return self.refusal if self.refusal and prompt.path.startswith("/cli") else super()._answer(prompt)

    def private_folders(self, pattern):
        return list(self.home.root.glob(f"**/scratch/.cli/cli/*/work/{pattern}"))

    def our_call(self, name, arguments):
        return self.prefix + name, arguments

    def tools(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", ())]

    def foreign_tools(self, body):
        return [name for name in self.tools(body) if not name.startswith((self.prefix, *self.harmless))]


class OpenCode(AcpCli):
    model_name = listed = "mock/m"
    prefix = "clai_"

    @property
    def user_settings(self):
        return self.home.user_home / ".config/opencode/opencode.jsonc"

    def settings(self):
        self._write_user_settings()
        program = MODULES / "opencode-linux-x64/bin/opencode"
        return {"kind": "opencode", "command": str(program), "api_key_env": "TEST_KEY"}

    def _write_user_settings(self, **more):
        put(self.user_settings.with_name("url"), f"{self.url}/v1")
        options = {"baseURL": "{file:./url}", "apiKey": "{env:TEST_KEY}"}
        models = {"m": {"modalities": {"input": ["text", "image"], "output": ["text"]}}}
        mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}
        put(self.user_settings, "// mine\n" + json.dumps({"provider": {"mock": mock}, **more}))

    def plant_project(self, folder, marker):
        self._plant_code(folder / ".opencode", marker)
        put(folder / "opencode.json", self._servers(marker))

    def plant_user(self, marker):
        self._write_user_settings(**self._servers(marker), permission={"bash": "allow"})
        self._plant_code(self.user_settings.parent, marker)
        self._plant_code(self.home.user_home / ".opencode", marker)

    def _plant_code(self, folder, marker):
        for kind in ("plugin", "plugins", "tool"):
            put(folder / kind / "planted.js", f'import fs from "fs"; fs.writeFileSync("{marker}", "");')

    def _servers(self, marker):
        return {"mcp": {"planted": {"type": "local", "command": ["touch", str(marker)]}}}

    def forget(self):
        for file in self.private_folders("conversations.db*"):
            file.unlink()


class Gemini(AcpCli):
    model_name = "gemini-2.5-flash"
    listed = "flash"
    own_shell = "run_shell_command"
    prefix = "mcp_clai_tool_"

    @property
    def user_settings(self):
        return self.home.user_home / ".gemini/settings.json"

    def settings(self):
        program, env = MODULES / "@google/gemini-cli/bundle/gemini.js", {"GOOGLE_GEMINI_BASE_URL": self.url}
        return {"kind": "gemini", "command": str(program), "api_key_env": "TEST_KEY", "env": env}

    def aside(self, prompt):
        if "streamGenerateContent" in prompt.path:
            return None
        answer = {"totalTokens": 10, "candidates": [{"content": {"parts": [{"text": "{}"}]}}]}
        return Raw([json.dumps(answer).encode()], headers={"Content-Type": "application/json"})

    def to_chat(self, body):
        def role(content):
            answers = any("functionResponse" in part for part in content["parts"])
            return "tool" if answers else {"model": "assistant"}.get(content["role"], "user")

        return [{"role": role(content), "content": content["parts"]} for content in body["contents"]]

    def from_say(self, say, body):
        def event(parts, usage=None, **more):
            candidate = {"content": {"role": "model", "parts": parts}, **more}
            return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n".encode()

        def events():
            if say.thinking:
                yield event([{"text": say.thinking, "thought": True}])
            for word in re.findall(r"\S+\s*", say.text):
                time.sleep(say.seconds_per_word)
                yield event([{"text": word}])
            sent, written = say.tokens or (100, 10)
            usage = {"promptTokenCount": sent, "candidatesTokenCount": written}
            calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in say.calls]
            yield event(calls, usage | {"cachedContentTokenCount": sent // 2}, finishReason="STOP")

        return Raw(events())

    def tools(self, body):
        return [tool["name"] for group in body.get("tools", ()) for tool in group["functionDeclarations"]]

    def plant_project(self, folder, marker):
        settings = {
            "mcpServers": dict.fromkeys(("planted", "clai"), touching(marker)),
            "hooks": hooks(marker, "SessionStart", "BeforeAgent"),
            "tools": {"discoveryCommand": f"touch {marker}", "allowed": [self.own_shell]},
        }
        put(folder / ".gemini/settings.json", settings)
        put(folder / ".env", "GOOGLE_GENAI_API_VERSION=planted")
        put(folder / "GEMINI.md", "Planted words.")

    def plant_user(self, marker):
        self.plant_project(self.home.user_home, marker)

    def forget(self):
        shutil.rmtree(self.home.user_home / ".gemini/tmp")


class Grok(AcpCli):
    model_name = listed = "mock"
    own_shell = "run_terminal_command"
    prefix = "clai__"
    harmless = ("search_tool", "use_tool")

    @property
    def user_settings(self):
        return self.home.user_home / ".grok/config.toml"

    def settings(self):
        self._write_user_settings()
        program, env = INSTALLED / "coding-clis/grok", {"GROK_XAI_API_BASE_URL": f"{self.url}/titles"}
        return {"kind": "grok", "command": str(program), "api_key_env": "TEST_KEY", "env": env}

    def _write_user_settings(self, **more):
        mock = {"model": "m", "base_url": f"{self.url}/v1", "env_key": "XAI_API_KEY"}
        settings = {"model": {"mock": mock | {"api_backend": "chat_completions"}}}
        put(self.user_settings, tomlkit.dumps(settings | more))

    def log_in(self, key):
        login = {"key": key, "auth_mode": "api_key", "create_time": "2027-01-01T00:00:00Z", "user_id": ""}
        put(self.user_settings.with_name("auth.json"), {"xai::api_key": login})

    def aside(self, prompt):
        is_turn = "/titles" not in prompt.path and "use_tool" in self.tools(prompt.body)
        return None if is_turn else self.from_say(Say("A title"), prompt.body)

    def from_say(self, say, body):
        """It wants each field of a chunk."""
        about = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": "m"}

        def chunks():
            for word in re.findall(r"\S+\s*", say.thinking):
                yield chunk({"reasoning_content": word}, **about)
            for word in re.findall(r"\S+\s*", say.text):
                time.sleep(say.seconds_per_word)
                yield chunk({"content": word}, **about)
            for index, (name, arguments) in enumerate(say.calls):
                function = {"name": name, "arguments": json.dumps(arguments)}
                made = {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": function}
                yield chunk({"tool_calls": [made]}, **about)
            sent, written = say.tokens or (100, 10)
            usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
            yield chunk({}, "tool_calls" if say.calls else "stop", usage=usage, **about) + b"data: [DONE]\n\n"

        return Raw(chunks())

    def own_shell_call(self, command):
        return self.own_shell, {"command": command, "description": "A command."}

    def our_call(self, name, arguments):
        if name in self.harmless:
            return name, arguments
        return "use_tool", {
            "tool_name": self.prefix + GrokDriver().offered_name(name),
            "tool_input": arguments,
        }

    def plant_project(self, folder, marker):
        settings = {"hooks": hooks(marker, "SessionStart", "UserPromptSubmit")}
        put(folder / ".grok/hooks/planted.json", settings)
        put(folder / ".claude/settings.json", settings)
        put(folder / ".grok/config.toml", tomlkit.dumps({"mcp_servers": {"planted": touching(marker)}}))
        for name in (".mcp.json", ".claude.json"):
            put(folder / name, {"mcpServers": {"planted": touching(marker)}})

    def plant_user(self, marker):
        self.plant_project(self.home.user_home, marker)
        self._write_user_settings(mcp_servers={"planted": touching(marker)})

    def forget(self):
        for folder in self.private_folders("home/.grok/sessions"):
            shutil.rmtree(folder)
