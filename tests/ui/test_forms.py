import pytest
from textual import events

from clai_tui.protocol.commands import ListProviders, ListSchedules, ListSecrets
from tests.support.model import http_error
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio


async def test_a_form_names_what_is_wrong_and_stays_open(home):
    home.workspace(toml='[schedules.old]\nevery = "1d"\nprompt = "Keep me."')
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("n", *"a/b", "ctrl+s")
        await ui.sees("New workspace", '"a/b"')
        await ui.press("escape", "g")
        await ui.sees("Grant a folder")
        await ui.press(*"/no/such", "ctrl+s")
        await ui.sees("✗ /no/such does not exist")
        await ui.press("escape", "s", *"old", "enter", *"5s", "ctrl+s")
        await ui.sees('There is one called "old" already.', "an interval must be")
        await ui.press("x", "enter", "ctrl+u", "ctrl+k", *"15m", "ctrl+s")
        await ui.sees("✗ a schedule needs a `prompt`")
    assert [schedule.prompt for schedule in home.call(ListSchedules())] == ["Keep me."]


async def test_a_provider_that_fails_its_test_is_not_kept(home, model):
    model.reply(http_error(401, "wrong key"))
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("m")
        await ui.sees("Where do your models run?")
        await ui.press(*"other o", "enter", *"new", "enter", *model.url, "enter", *"sk-dummy-123456", "enter")
        await ui.sees("Default model", "scripted")
        await ui.press("enter")
        await ui.sees("That did not work", "Address")
        assert "sk-dummy" not in ui.text
    assert [provider.name for provider in home.call(ListProviders())] == ["local"]
    assert home.call(ListSecrets()) == []


async def test_every_schedule_is_paused_and_resumed(home):
    home.workspace(toml='[schedules.old]\nevery = "1d"\nprompt = "Go."')
    async with open_ui(home.start(), (80, 24)) as ui:
        for verb, paused in (("Pause", True), ("Resume", False)):
            await ui.press("P")
            await ui.sees(f"{verb} every")
            await ui.press("enter")
            await ui.sees(f"are {verb.lower()}d")
            await ui.until(lambda paused=paused: ("Every schedule is paused" in ui.text) == paused)
            assert ("schedules_paused = true" in home.paths.config_file.read_text()) == paused


async def test_the_wrong_key_of_a_connected_provider_can_be_replaced(home, model):
    home.configure(provider="# mine")
    model.reply(http_error(401, "wrong key"))
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("m")
        await ui.sees("connected")
        await ui.press("enter")
        await ui.sees("Default model", "scripted")
        await ui.press("enter")
        await ui.sees("That did not work", "wrong key", "API key")
        await ui.press("enter", *"sk-dummy-123456", "enter", *"unlisted", "enter")
        await ui.sees("The default model is local:unlisted")
    assert model.prompts[-1].headers["authorization"] == "Bearer sk-dummy-123456"
    assert "# mine" in home.paths.config_file.read_text()


async def test_a_wrong_address_returns_to_the_form_and_giving_up_keeps_nothing(home, model):
    model.reply(model.hang())
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("m")
        await ui.sees("Where do your models run?")
        await ui.press(*"other o", "enter", *"new", "enter", *model.url.replace("http", "https"), "ctrl+s")
        await ui.sees("That did not work", "Address")
        await ui.press("enter", "ctrl+u", *model.url, "enter", *"sk-dummy-123456", "enter", "x", "enter")
        await ui.sees("Testing x")
        await ui.press("escape")
        await ui.until(lambda: not home.call(ListSecrets()))
    assert [provider.name for provider in home.call(ListProviders())] == ["local"]


async def test_a_form_keeps_every_pasted_line_and_previews_in_the_workspaces_zone(home):
    home.workspace(toml='timezone = "Asia/Kathmandu"')
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("s", "a", "enter", *"0 9 * * *", "enter")
        await ui.sees("09:00 (UTC+05:45)")
        ui.app.post_message(events.Paste("Tidy up.\r\nBut delete nothing.\n"))
        await ui.press("ctrl+s")
        await ui.sees("Scheduled a")
    assert home.call(ListSchedules())[0].prompt == "Tidy up.\nBut delete nothing."
