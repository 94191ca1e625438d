"""What every coding CLI must do, as scenarios for its real binary against the scripted model.

    @loopback_only
    @pytest.mark.parametrize("scenario", SCENARIOS)
    def test_it(home, model, scenario):
        SCENARIOS[scenario](SomeCli(home, model))

A subclass of `Cli` points one CLI at the model, and translates between its API and the script.
"""

import base64
import json
from pathlib import Path

import psutil
import tomlkit

from clai_tui.demo.scripted_model import Prompt, Raw, Say
from clai_tui.protocol import commands
from clai_tui.protocol.messages import Image, Thinking
from tests.support.home import results, until
from tests.support.model import bash, call, http_error

INSTALLED = Path(__file__).parents[2] / ".interop"
MODULES = INSTALLED / "coding-clis/node_modules"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
KEY = "dummy-key-of-the-test"
SCENARIOS = {}


class Cli:
    """It is the provider "cli". The provider "local" stays the scripted model's plain API."""

    model_name = "default"
    own_shell = "bash"
    """The name of the CLI's own shell tool, as its model would call it."""

    def __init__(self, home, model):
        self.home, self.model = home, model
        self.url = model.url.removesuffix("/v1") + "/cli"
        """The model's address for the CLI, without /v1."""
        self.requests = []
        """What the CLI sent for its turns, untranslated."""
        self._script, model.script = model.script, self._answer
        home.env["PATH"] = f"{INSTALLED}/node/bin:{home.env['PATH']}"
        home.env["TEST_KEY"] = KEY

    def settings(self):
        """The provider's table, with `api_key_env = "TEST_KEY"`. It may write the CLI's own settings."""
        raise NotImplementedError

    def aside(self, prompt):
        """A `Raw` for a request that is no turn, such as one for a title, or else None."""

    def to_chat(self, body):
        """The request's messages in the Chat Completions format: roles and text are enough."""
        return body["messages"]

    def from_say(self, say, body):
        """A `Raw` in the CLI's format, or a `Say` for Chat Completions. Calls have the CLI's names."""
        return say

    def our_call(self, name, arguments):
        """How the CLI's model calls one of our tools."""
        return f"mcp__clai__{name}", arguments

    def own_shell_call(self, command):
        return self.own_shell, {"command": command}

    def tools(self, body):
        """The names of a request's tools."""
        raise NotImplementedError

    def foreign_tools(self, body):
        """The tools of a request that are neither ours nor known to be harmless."""
        raise NotImplementedError

    def plant_project(self, folder, marker):
        """Write project settings, hooks and plugins that create `marker` if they are loaded."""
        raise NotImplementedError

    def plant_user(self, marker):
        """Add an MCP server and a hook to the user's own settings that create `marker`."""
        raise NotImplementedError

    def forget(self):
        """Delete the conversations that the CLI has saved."""
        raise NotImplementedError

    def start(self, agent="", tables="", **changes):
        """`agent` holds keys of [agent], and may go on with other tables. Returns the workspace's folder."""
        table = {"retries": 0, **self.settings(), **changes}
        table = {key: value for key, value in table.items() if value is not None}
        self.home.configure(tables=tomlkit.dumps({"providers": {"cli": table}}) + tables)
        folder = self.home.workspace(toml=f'[agent]\nmodel = "cli:{self.model_name}"\n{agent}')
        self.home.start()
        return folder

    def sent(self, position=-1):
        return json.dumps(self.requests[position].body, ensure_ascii=False)

    def processes(self):
        def is_cli(process):
            try:
                return "/scratch/.cli/" in process.cwd() and process.cwd().startswith(str(self.home.root))
            except psutil.Error:
                return False

        return list(filter(is_cli, psutil.process_iter()))

    def _answer(self, prompt):
        if not prompt.path.startswith("/cli"):
            return self._script(prompt)
        if aside := self.aside(prompt):
            return aside
        self.requests.append(prompt)
        said = self._script(Prompt(prompt.path, prompt.headers, {"messages": self.to_chat(prompt.body)}))
        if isinstance(said, Raw):
            return said
        calls = [
            self.own_shell_call(arguments["command"])
            if name == "own shell"
            else self.our_call(name, arguments)
            for name, arguments in said.calls
        ]
        return self.from_say(
            Say(said.text, calls, said.thinking, said.tokens, said.seconds_per_word), prompt.body
        )


def scenario(check):
    SCENARIOS[check.__name__] = check
    return check


def ended_well(run):
    assert run.status == "ok", (run.error, run.notices)
    return run


@scenario
def tool_turn(cli):
    outside = cli.home.user_home / "private.txt"
    outside.write_text("not for agents")
    folder = cli.start('shell = "full"\ninstructions = "Be a lighthouse."')
    command = f"echo made > made.txt; cat made.txt {outside}; true"
    cli.model.reply(
        Say("Looking.", [("bash", {"command": command})], "Hmm.", (1000, 20)), Say("Done.", tokens=(1100, 30))
    )
    run = ended_well(cli.home.run("Make it.", images=(Image("image/png", PNG),)))
    assert run.output == "Done." and (folder / "made.txt").read_text() == "made\n"
    assert "made" in results(run)[0] and "not for agents" not in results(run)[0]
    first = next(message for message in run.messages if message.role == "assistant")
    assert (first.text, first.calls[0].name) == ("Looking.", "bash")
    assert [part.text for part in first.parts if isinstance(part, Thinking)] == ["Hmm."]
    assert "Be a lighthouse." in cli.sent(0) and "iVBORw0KGgo" in cli.sent(0) and "No such file" in cli.sent()
    assert run.usage.input_tokens >= 1100 and run.usage.output_tokens >= 30
    until(lambda: not cli.processes(), "the CLI to end")
    return run


@scenario
def approval(cli):
    folder = cli.start('ask = ["touch *"]')
    cli.model.reply(bash("touch approved"), "Done.")
    run = cli.home.begin()
    request = cli.home.request()
    assert not (folder / "approved").exists()
    cli.home.decide(request)
    assert ended_well(cli.home.wait(run)).output == "Done."
    assert (folder / "approved").exists() and len(cli.requests) == 2


@scenario
def approval_across_a_restart(cli):
    folder = cli.start('ask = ["tee *"]')
    cli.model.reply(bash("echo once-$((6*7)) | tee -a log"), "Done.")
    run = cli.home.begin("Log it.")
    cli.home.request()
    cli.home.kill()
    until(lambda: not cli.processes(), "the CLI to end with the runtime")
    cli.home.start().decide(cli.home.request())
    assert ended_well(cli.home.wait(run)).output == "Done."
    assert (folder / "log").read_text() == "once-42\n"
    assert "once-42" in cli.sent() and "Log it." in cli.sent()


@scenario
def cancel(cli):
    cli.start()
    cli.model.reply(Say("word " * 2000, seconds_per_word=0.05), "Back.")
    run = cli.home.begin("Remember heron.")
    until(lambda: cli.requests, "the model's request")
    cli.home.call(commands.CancelRun(run.id))
    assert cli.home.wait(run).status == "cancelled"
    until(lambda: not cli.processes(), "the CLI to end")
    assert ended_well(cli.home.run("Again.")).output == "Back." and "Remember heron." in cli.sent()


@scenario
def resume(cli):
    cli.start()
    cli.model.reply("Noted heron.", "Second.", "Third.")
    ended_well(cli.home.run("Remember heron."))
    second = ended_well(cli.home.run("And now?"))
    assert second.output == "Second." and "<steps>" not in cli.sent()
    assert "Noted heron." in cli.model.prompts[-1].texts("assistant")
    until(lambda: not cli.processes(), "the CLI to end")
    cli.forget()
    assert ended_well(cli.home.run("Once more.")).output == "Third."
    assert "<steps>" in cli.sent() and "Noted heron." in cli.sent()


@scenario
def own_shell_and_planted_settings_do_nothing(cli):
    marker = cli.home.root / "marker"
    folder = cli.start()
    for place in (folder, cli.home.root, cli.home.paths.config):
        cli.plant_project(place, marker)
    cli.plant_user(marker)
    cli.model.reply(call("own shell", command=f"touch {marker}"), "Done.")
    run = cli.home.run()
    assert cli.requests, run.error
    assert not marker.exists() and not results(run)
    assert not cli.foreign_tools(cli.requests[0].body)


@scenario
def prompts_are_only_text(cli):
    outside = cli.home.user_home / "private.txt"
    outside.write_text("not for agents")
    cli.start()
    for prompt in (f"/help me read @{outside} now", "--version please"):
        assert ended_well(cli.home.run(prompt)).output == "ok"
        assert prompt in "".join(cli.model.prompts[-1].texts("user")).replace("\u200b", "")
        assert "not for agents" not in cli.sent()


@scenario
def errors_are_named_and_fall_back(cli):
    cli.start('fallback_models = ["local:scripted"]')
    for status, name in ((401, "is not logged in"), (429, "is rate limited")):
        cli.model.on(
            f"Try {status}",
            lambda prompt, status=status: (
                http_error(status, headers={"Retry-After": "1"})
                if prompt.path.startswith("/cli")
                else "Spare."
            ),
        )
        run = cli.home.run(f"Try {status}")
        assert run.output == "Spare.", run.error
        assert any(name in notice for notice in run.notices), run.notices
