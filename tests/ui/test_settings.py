import json
import sys
import tomllib
from contextlib import asynccontextmanager

import pytest
from rich.text import Text
from textual import events

from clai_tui.protocol import commands
from clai_tui.protocol.api import ListTokens
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.mcp import ListMcpServers
from clai_tui.protocol.skills import ShowInstructions
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS, open_settings
from clai_tui.ui.settings.dialogs import Report
from clai_tui.ui.settings.form import Form
from clai_tui.ui.settings.picker import Picker
from clai_tui.ui.settings.screen import SettingsScreen
from tests.support.agent import Puppet
from tests.support.issuer import Issuer
from tests.support.skills import commit, write_skill
from tests.support.web import Site
from tests.ui.driver import drive, open_ui
from tests.ui.still_fleet import still_app

pytestmark = pytest.mark.anyio
WORK = SettingsFile("workspace", "work")


def config(home):
    return tomllib.loads(home.paths.config_file.read_text())


def workspace(home, name="work"):
    return tomllib.loads(home.paths.workspace_file(name).read_text())


@asynccontextmanager
async def settings(home, toml="", size=(80, 24)):
    home.workspace(toml=toml)
    async with open_ui(home.start(), size) as ui:
        yield ui


async def go(ui, section, *texts):
    if isinstance(ui.app.screen, SettingsScreen):
        await ui.press("escape")
    open_settings(ui.app.link, section, "work")
    await ui.until(lambda: isinstance(ui.app.screen, SettingsScreen) and ui.app.screen._rows)
    await ui.sees(*texts)


async def form(ui, *keys):
    await ui.press(*keys)
    await ui.until(lambda: isinstance(ui.app.screen, Form) and ui.app.focused, "a form")


async def put(ui, field, text):
    ui.app.screen._entries[field].focus()
    ui.app.screen._entries[field].value = text
    await ui.pilot.pause()


async def back(ui, *keys):
    """To the rows, once they are loaded again."""
    await ui.press(*keys)
    await ui.until(lambda: isinstance(ui.app.screen, SettingsScreen), "the settings")
    await ui.until(lambda: not any(worker.node is ui.app.screen for worker in ui.app.workers), "the rows")


async def choose(ui, *labels):
    for label in labels:
        await ui.until(lambda: isinstance(ui.app.screen, Picker) and ui.app.focused, label)
        picker = ui.app.screen
        await ui.press(*label, "enter")
        await ui.until(lambda picker=picker: ui.app.screen is not picker, label)


async def test_a_form_saves_only_what_changed_and_keeps_what_others_wrote_meanwhile(home):
    async with settings(home, '[agent]\nallow = ["ls", "make"]  # mine\n') as ui:
        await go(ui, "access", "ls, make")
        await form(ui, "enter")
        others = [Change(("agent", "allow"), "git status", "add"), Change(("agent", "network"), "off")]
        home.call(EditSettings(WORK, others))
        await ui.press("left")
        await put(ui, "agent.allow", "ls")
        await ui.press("ctrl+j", *"pwd")
        await put(ui, "agent.max_processes", "2")
        await ui.press("ctrl+s")
        await ui.until(lambda: "✗" in ui.text.partition("Processes")[2].splitlines()[1])
        await put(ui, "agent.max_processes", "")
        await put(ui, "agent.deny_hosts", "not a host")
        await ui.press("ctrl+s")
        await ui.until(lambda: "one host an item" in ui.text.partition("Denied hosts")[2][:200])
        await put(ui, "agent.deny_hosts", "")
        await back(ui, "ctrl+s")
        allow = ["ls", "git status", "pwd"]
        assert workspace(home) == {"agent": {"allow": allow, "network": "off", "shell": "restricted"}}
        assert "# mine" in home.paths.workspace_file("work").read_text()

        await go(ui, "workspace_budget")
        await form(ui, "e")
        await back(ui, *"inf", "enter", *"500,000", "ctrl+s")
        await ui.sees("inf", "500000")
        assert workspace(home)["budget"] == {"run_usd": float("inf"), "run_tokens": 500_000}

        await go(ui, "agent")
        await form(ui, "enter")
        ui.app.post_message(events.Paste("One [/b].\r\nTwo."))
        await ui.press("escape")
        await ui.sees("Discard your changes?")
        await ui.press("n", "down", "down", "ctrl+o")
        await ui.sees("A model of local")
        await ui.press("enter")
        await ui.sees("local:scripted")
        await ui.click("Save")
        await back(ui)
    agent = workspace(home)["agent"]
    assert (agent["instructions"], agent["model"]) == ("One [/b].\nTwo.", "local:scripted")


async def test_every_section_opens_and_none_shows_a_secret_written_in_the_file(home):
    home.configure(
        tables='[notify]\nurls = ["nosuch://hush1", "nosuch://hush2"]\n'
        '[mcp.own]\ncommand = "srv"\nargs = ["-y", "--token", "hush3"]\nenv = { A = "hush4" }\n'
    )
    async with settings(home, size=(120, 40)) as ui:
        await ui.press("e")
        for name in [*WORKSPACE_SECTIONS, *SECTIONS][:-1]:  # the doctor takes long
            await ui.until(lambda name=name: ui.app.screen._section == name and ui.app.screen._rows, name)
            assert "hush" not in ui.text
            await ui.press("down" if name != "keys" else "slash")
        await ui.press(*"keep_history", "enter")
        await ui.sees("Older runs are deleted")

        await go(ui, "notifications", "nosuch://[secret]")
        await form(ui, "e")
        await ui.sees("nosuch://[secret 2]")
        await put(ui, "notify.urls", "other://[secret 2]")
        await ui.press("ctrl+s")
        await ui.sees("stands for a hidden value")
        await put(ui, "notify.urls", "nosuch://[secret 2]")
        await back(ui, "ctrl+s")
        assert config(home)["notify"]["urls"] == ["nosuch://hush2"]

        await go(ui, "mcp", "own")
        await form(ui, "e")
        await ui.sees("--token", "A=[secret")
        assert "hush" not in ui.text
        await ui.press("down", "down", "ctrl+j", *"API_KEY=hush5")
        await ui.press("ctrl+s")
        await ui.sees("is not on the runtime's PATH")
    server = config(home)["mcp"]["own"]
    assert server["env"] == {"A": "hush4", "API_KEY": "${OWN_API_KEY}"}
    assert server["args"] == ["-y", "--token", "${OWN_TOKEN}"]


async def test_a_broken_file_is_named_and_a_wrong_value_can_be_mended(home):
    async with settings(home, "[agent]\nmax_processes = 'many'\n") as ui:
        await go(ui, "access")
        await form(ui, "enter")
        await put(ui, "agent.max_processes", "64")
        await back(ui, "ctrl+s")
        assert home.card().state == "idle"
        home.configure('routes = "x"')
        await ui.press("slash", *"routes", "enter")
        await ui.sees("laid out wrongly")
        home.configure("[[[")
        await ui.sees("config.toml:2")


async def test_providers_routes_and_pipelines_are_added_changed_and_removed(home, model):
    async with settings(home) as ui:
        await go(ui, "providers", "★ default")
        await ui.press("a")
        await choose(ui, "Other OpenAI")
        await form(ui)
        await back(ui, *"new", "enter", "enter", *model.url, "enter", *"sk-dummy-123456", "enter")
        await ui.sees("new works")
        assert config(home)["providers"]["new"] == {"kind": "openai", "base_url": model.url}
        assert home.call(commands.ListSecrets()) == ["provider:new"]
        await ui.press("home", "down", "x")
        await ui.sees("Remove new?")
        await back(ui, "y")
        assert (list(config(home)["providers"]), home.call(commands.ListSecrets())) == (["local"], [])

        await go(ui, "routes")
        await form(ui, "a")
        await ui.press("(", "enter", *"local:a", "enter")
        await ui.sees("not a regular expression")
        await back(ui, "ctrl+u", "a", "ctrl+s")
        await form(ui, "a")
        await ui.press("b", "enter", *"nope:b", "enter")
        await ui.sees('✗ there is no provider "nope"')
        await back(ui, "ctrl+u", *"local:b", "enter")
        await ui.press("home", "enter")
        await choose(ui, "Move down")
        await back(ui)
        assert [route["match"] for route in config(home)["routes"]] == ["b", "a"]

        await go(ui, "pipelines")
        await form(ui, "a")
        await back(ui, "p", "enter", *"{input}", "enter")
        await form(ui, "home", "e")
        await back(ui, *"two", "enter", *"Check {prev}", "ctrl+s")
        await ui.sees("2. two")
    assert config(home)["pipelines"]["p"] == [
        {"prompt": "{input}"},
        {"name": "two", "prompt": "Check {prev}"},
    ]


async def test_a_server_is_imported_logged_in_to_and_given_to_an_agent(home):
    with Issuer() as issuer:
        async with settings(home, size=(120, 40)) as ui:
            await go(ui, "mcp")
            await ui.press("a")
            await choose(ui, "Import")
            await form(ui)
            ui.app.post_message(events.Paste(json.dumps({"mcpServers": {"jobs": {"url": issuer.url}}})))
            await back(ui, "enter")
            await ui.press("home", "enter")
            await choose(ui, "Log in")
            await form(ui)
            ui.app.post_message(events.Paste(issuer.approve(ui.app.clipboard)))
            await back(ui, "enter")
            await ui.press("t")
            await ui.sees("connected", "whoami")
            await back(ui, "escape")
            await ui.press("enter")
            await choose(ui, "Give it", "work", "Every agent")
            await ui.sees("work/main")
            assert home.call(ListMcpServers(connect=False))[0].used_by == ("work/main",)

            await back(ui)
            await ui.press("a")
            await choose(ui, "Add a local")
            await form(ui)
            await put(ui, "name", "own")
            await put(ui, "command", f"{sys.executable} -m 'a b'")
            await back(ui, "ctrl+s")
    assert config(home)["mcp"]["own"] == {"command": sys.executable, "args": ["-m", "a b"]}


async def test_targets_tokens_looks_and_keys_are_set(home):
    with Site() as site:
        site.page("/hush", "ok")
        async with settings(home) as ui:
            await go(ui, "notifications")
            await form(ui, "a")
            await back(ui, *f"json://127.0.0.1:{site.server_address[1]}/hush", "enter")
            assert config(home)["notify"]["urls"] == ["json://${NOTIFY_JSON_1}"]
            await ui.press("home", "t")
            await ui.sees("✓", "Copy")
            assert "hush" not in ui.text
            await back(ui, "escape")

            await go(ui, "api")
            await form(ui, "a")
            await ui.press(*"dash", "enter")
            await ui.click("○ run")
            await ui.press("enter")
            await ui.sees("only this once")
            await back(ui, "c", "escape")
            assert [(t.name, t.scope) for t in home.call(ListTokens())] == [("dash", "run")]
            assert len(ui.app.clipboard) > 20 and ui.app.clipboard not in ui.text

            await go(ui, "appearance")
            await form(ui, "enter")
            await back(ui, "space", "ctrl+s")
            assert ui.app.link.ui.theme == "light"

            await go(ui, "keys")
            await form(ui, "down", "enter")
            await ui.press("n", "enter")
            await ui.sees("is also the key of")
            await back(ui, "ctrl+u", *"ctrl+y", "enter")
            await ui.sees("ctrl+y")
    assert list(config(home)["ui"]["keys"]["fleet"].values()) == [["ctrl+y"]]


async def test_a_team_its_skills_and_a_schedule_with_a_webhook_are_set_up(home, tmp_path):
    write_skill(tmp_path / "skills" / "tidy")
    async with settings(home, '[schedules.old]\nevery = "1d"  # mine\nprompt = "Go."\n') as ui:
        await go(ui, "agents")
        await ui.press("a")
        await choose(ui, "reviewer")
        await form(ui)
        await back(ui, "enter")
        await ui.press("home", "enter")
        await choose(ui, "Add to", "work")
        await back(ui)
        await go(ui, "team", "reviewer")
        await form(ui, "e")
        await back(ui, "enter", *"Be brief.", "ctrl+s")

        await go(ui, "skills")
        await form(ui, "a")
        await put(ui, "name", "mine")
        await put(ui, "path", str(tmp_path / "skills"))
        await back(ui, "ctrl+s")
        await ui.click("tidy")
        await choose(ui, "Give it", "work", "reviewer")
        await back(ui)
        assert workspace(home)["team"]["reviewer"] == {
            "enabled": True,
            "context": "Be brief.",
            "skills": ["tidy"],
        }

        await go(ui, "schedules", "old")
        await form(ui, "e")
        await back(ui, "ctrl+u", "ctrl+k", *"0 9 * * 1", "ctrl+s")
        await ui.press("enter")
        await choose(ui, "Webhook")
        await ui.sees("/hooks/", "only this once", "Nothing listens yet")
    assert workspace(home)["schedules"]["old"] == {"cron": "0 9 * * 1", "prompt": "Go.", "webhook": True}


async def test_workspaces_are_made_from_a_template_and_from_a_folder_for_a_coding_cli(home, tmp_path):
    (programs := home.user_home / "bin").mkdir()
    (programs / "codex").write_text("#!/bin/sh\nexit 1\n")
    (programs / "codex").chmod(0o755)
    home.env["PATH"] = str(programs)
    del home.env["CLAI_NO_LOCAL_DISCOVERY"]  # with a provider set, only the PATH is searched
    (project := tmp_path / "project").mkdir()
    async with settings(home) as ui:
        await form(ui, "n")
        await ui.press(*"logs", "down", "down", "down", "ctrl+o")
        await choose(ui, "log-watch")
        await ui.sees("Runs:")
        await ui.press("ctrl+s")
        await ui.sees("The log file")
        ui.app.post_message(events.Paste(str(home.user_home)))
        await ui.press("ctrl+s")
        await ui.until(lambda: len(ui.app.screen_stack) == 1)
        assert str(home.user_home) in workspace(home, "logs")["agent"]["read"]

        await form(ui, "n")
        await put(ui, "name", "own")
        await put(ui, "folder", str(project))
        await ui.click("○ codex")
        await ui.press("ctrl+s")
        await ui.until(lambda: len(ui.app.screen_stack) == 1)
        assert (home.card("own").folder, home.card("own").model) == (str(project), "codex:default")


async def test_an_agents_change_to_agents_md_is_read_and_approved(home):
    agent = Puppet(home)
    (agent.folder / "AGENTS.md").write_text("Use tabs.\n")
    commit(agent.folder)
    agent.sh("echo 'Use spaces.' > AGENTS.md")
    async with open_ui(home) as ui:
        await go(ui, "instructions", "waits for your approval")
        await ui.press("enter")
        await ui.sees("+Use spaces.")
        await back(ui, "y")
    assert "Use spaces." in home.call(ShowInstructions("work")).text


async def test_a_long_change_is_approved_only_from_its_end():
    async with drive(still_app(), (80, 24)) as ui:
        answers = []
        ui.app.push_screen(
            Report(ui.app.link, "Change", Text("+x\n" * 25 + "+last"), "", True), answers.append
        )
        await ui.sees("Approve")
        await ui.press("y")
        await ui.sees("+last", "more to read")
        assert not answers
        await ui.press("y")
        await ui.until(lambda: answers == [True])
