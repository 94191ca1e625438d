"""The rarer jobs: each kind of request, the settings' own files, secrets, webhooks and servers."""

import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.moving import RenameWorkspace
from clai_tui.protocol.skills import ShowInstructions
from clai_tui.protocol.webhooks import OpenWebhook
from clai_tui.ui.chat.keeping import Keeper
from clai_tui.ui.inbox import panel
from tests.runtime.skills.test_git_sources import served  # noqa: F401
from tests.support import mcp_server
from tests.support.agent import Puppet
from tests.support.issuer import Issuer
from tests.support.model import call
from tests.ui.driver import open_ui
from tests.ui.test_settings import back, choose, config, form, go, put, settings, workspace

pytestmark = pytest.mark.anyio


async def decide(ui, home, heading, *keys):
    await ui.sees(heading)
    request = home.request()
    await ui.press("enter", *keys)
    await ui.until(lambda: request not in home.call(commands.ListRequests()), "the decision")
    await ui.loses(heading)


async def test_a_cap_a_schedule_a_policy_and_instructions_are_decided_in_the_inbox(home, model, monkeypatch):
    monkeypatch.setattr(panel, "_SECONDS_TO_NOTICE", 0)
    agent = Puppet(home)
    (agent.folder / "rules.md").write_text("Be kind.")
    (agent.folder / "AGENTS.md").symlink_to("rules.md")
    home.workspace("capped", "[budget]\nrun_tokens = 1")
    model.on("spend", call("glob", pattern="*"), "Spent.")
    model.on("plan", call("create_schedule", name="news", every="15m", prompt="Read"), "Planned.")
    (adopted := home.root / "project/.clai").mkdir(parents=True)
    (adopted / "workspace.toml").write_text(f'[agent]\nread = ["{home.user_home}"]')
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("i")
        run = home.begin("spend", "capped")
        await decide(ui, home, "has reached a cap", "enter", *"900000", "enter")
        assert home.wait(run).output == "Spent."

        run = home.begin("plan")
        await decide(ui, home, "wants to change a schedule", "y")
        assert home.wait(run).status == "ok" and "news" in workspace(home)["schedules"]

        home.call(commands.CreateWorkspace("project", str(adopted.parent)))
        await decide(ui, home, "project has settings to confirm", "y")
        assert home.call(commands.ListAgents("project"))[0].read

        agent.sh("echo Be brief. > rules.md")
        await decide(ui, home, "has a change to confirm", "y")
        assert home.call(ShowInstructions("work")).text.strip() == "Be brief."


async def test_a_syntax_error_is_mended_and_instructions_are_written_in_the_editor(home, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    async with settings(home, "title = ") as ui:
        monkeypatch.setenv("EDITOR", "echo 'title = \"Mended\"' >")
        await ui.press("e")
        await ui.sees("E file")
        await back(ui, "E")
        assert workspace(home) == {"title": "Mended"}

        for words, keys in (("First.", ["enter"]), ("Second.", ["e"])):
            monkeypatch.setenv("EDITOR", f"echo {words} >")
            await go(ui, "instructions", "In effect")
            await ui.press(*keys)
            await ui.until(lambda words=words: words in ui.text)
            await back(ui, "y")
            assert home.call(ShowInstructions("work")).text.strip() == words


async def test_secrets_a_backup_the_index_and_a_key_among_a_clis_variables(home):
    home.configure(tables='[providers.own]\nkind = "command"\ncommand = "true"\n')
    async with settings(home) as ui:
        await go(ui, "secrets")
        await form(ui, "a")
        await back(ui, *"OWN_TOKEN", "enter", *"dummy-one", "enter")
        await form(ui, "home", "e")
        await back(ui, *"dummy-two", "enter")

        await go(ui, "providers", "own")
        await form(ui, "down", "e")
        await put(ui, "env", "TOKEN=dummy-three\nCOLOUR=red")
        await back(ui, "ctrl+s")
        assert config(home)["providers"]["own"]["env"] == {"TOKEN": "${OWN_TOKEN_2}", "COLOUR": "red"}

        await go(ui, "secrets", "OWN_TOKEN_2")
        await ui.press("x")
        await ui.sees("Delete OWN_TOKEN?")
        await back(ui, "y")
        assert home.call(commands.ListSecrets()) == ["OWN_TOKEN_2"]

        await go(ui, "memory", "Index")
        await ui.press("end", "enter")
        await ui.sees("Rebuild the index?")
        await ui.press("y")
        await ui.sees("Notes in the index")

        await go(ui, "doctor")
        await ui.press("end", "enter")
        await ui.sees("─ Backup")
    assert list((home.paths.state / "backups").glob("*.db"))


async def test_a_schedule_is_added_from_its_page_and_its_webhook_is_rotated_and_closed(home):
    async with settings(home) as ui:
        await ui.press("2", "a")
        await choose(ui, "work")
        await form(ui)
        await ui.press(*"job", "enter", *"1h", "enter", *"Go.", "ctrl+s")
        await ui.sees("work/job", "Every hour")
        await form(ui, "e")
        await ui.press("ctrl+u", *"2h", "ctrl+s")
        await ui.sees("Every 2 hours")
        await ui.press("escape")

        await go(ui, "schedules", "job")
        await ui.press("enter")
        await choose(ui, "Webhook: open")
        await ui.sees("shown only this once")
        await ui.press("c")
        first = ui.app.clipboard
        await back(ui, "escape")
        await ui.press("enter")
        await choose(ui, "Replace the secret")
        await ui.press("y")
        await ui.sees("shown only this once")
        await ui.press("c")
        assert ui.app.clipboard != first
        await back(ui, "escape")
        await ui.press("enter")
        await choose(ui, "Close its webhook")
        await ui.press("y")
        await ui.sees("Closed the webhook")
    assert home.call(OpenWebhook("work", "job")).secret


async def test_a_server_is_installed_its_log_read_and_taken_away(home):
    with Issuer() as issuer:
        home.configure(tables=f'[mcp.far]\nurl = "{issuer.url}/mcp"\n')
        async with settings(home, '[agent]\nmcp = ["far"]') as ui:
            await go(ui, "mcp", "far")
            for verb, shown in (("Read its log", "Log of far"), ("Log out", "Logged out of far")):
                await ui.press("enter")
                await choose(ui, verb)
                await ui.sees(shown)
                await back(ui, *["escape"] * (verb != "Log out"))
            await ui.press("enter")
            await choose(ui, "Take it from", "work/main")
            await ui.sees("Took far from work/main")
            await back(ui)
            assert not workspace(home)["agent"].get("mcp")

            await ui.press("a")
            await choose(ui, "Install from", "filesystem")
            await form(ui)
            await ui.press("enter", *str(home.user_home), "enter")
            await ui.until(lambda: "filesystem" in config(home)["mcp"])


async def test_a_tool_is_called_and_a_resource_read(home):
    home.configure(tables=mcp_server.table())
    async with settings(home) as ui:
        await go(ui, "mcp", "mock")
        await ui.press("enter")
        await choose(ui, "Call a tool", "mock__echo")
        await form(ui)
        await put(ui, "arguments", "[1]")
        await ui.press("ctrl+s")
        await ui.sees("must be a JSON object")
        await put(ui, "arguments", '{"text": "[bold]hello"}')
        await ui.press("ctrl+s")
        await ui.sees("From mock__echo", "[bold]hello")
        await back(ui, "escape")

        await ui.press("enter")
        await choose(ui, "Read a resource", "mock")
        await form(ui)
        await ui.press("ctrl+s")
        await ui.sees("From mock://note", "the note")


async def test_skills_come_from_a_git_repository(home, served):  # noqa: F811
    async with settings(home) as ui:
        await go(ui, "skills")
        await form(ui, "a")
        await put(ui, "name", "ops")
        await put(ui, "git", f"{served[1]}/smart/ops")
        await back(ui, "ctrl+s")
        await ui.sees("1 skill", "deploy")


async def test_keys_typed_ahead_reach_the_workspace_just_selected(home):
    home.workspace("a")
    async with settings(home, size=(120, 40)) as ui:
        await ui.sees("Message the agent")
        await ui.press("down", "enter", *"hi", "enter")
        await ui.until(lambda: home.call(commands.ListRuns()))
    assert [run.workspace for run in home.call(commands.ListRuns())] == ["work"]


async def test_what_was_typed_follows_a_rename_and_goes_with_its_workspace(home):
    home.workspace()
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"sent", "enter", *"unsent", "escape")
        await ui.until(
            lambda: home.card().state == "ok" and list(home.paths.state.glob("composer/*/work.json"))
        )
        await ui.until(lambda: "unsent" in next(home.paths.state.glob("composer/*/work.json")).read_text())
        home.call(RenameWorkspace("work", "other"))
        await ui.sees("┏ ", " other ", "unsent")
        assert Keeper(home.paths.state).history("other") == ["sent"]
        home.call(commands.RemoveWorkspace("other"))
        await ui.sees("0 workspaces")
        home.call(commands.CreateWorkspace("other"))
        await ui.sees("Message the agent")
    assert not [file for file in home.paths.state.glob("composer/**/*") if file.is_file()]


def test_drafts_are_kept_for_another_hosts_workspace(tmp_path):
    keeper = Keeper(tmp_path)
    keeper.draft("box/web").text = "unsent"
    keeper.save("box/web")
    keeper.remember("box/web", "sent")
    keeper.close()
    later = Keeper(tmp_path)
    assert (later.draft("box/web").text, later.history("box/web")) == ("unsent", ["sent"])
    later.close()


async def test_only_the_last_alert_covers_the_fleet_and_an_empty_list_can_be_paged(home):
    async with settings(home) as ui:
        for name in ("first", "second"):
            ui.app.notify(f"The {name} alert", severity="warning")
        await ui.sees("The second alert")
        assert "The first alert" not in ui.text
        await go(ui, "secrets")
        ui.app.screen._list.show({})
        await ui.press("pagedown", "pageup")
        assert ui.app.is_running


async def test_a_fault_is_reported_without_what_was_typed(home, capsys):
    def fail(typed="sk-" + "dummy"):
        raise RuntimeError("It broke.")

    async def use():
        async with settings(home) as ui:
            ui.app.call_later(fail)
            await ui.until(lambda: not ui.app.is_running)

    with pytest.raises(RuntimeError):
        await use()
    report = capsys.readouterr().err
    assert "It broke." in report and "keep working" in report and "sk-dummy" not in report
