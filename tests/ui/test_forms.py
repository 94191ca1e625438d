import pytest

from clai_tui.protocol.commands import ListProviders, ListSchedules, ListSecrets
from tests.support.model import http_error
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio


async def test_a_form_names_what_is_wrong_and_stays_open(home):
    home.workspace(toml='[schedules.old]\nevery = "1d"\nprompt = "Keep me."')
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("n", *"a/b", "ctrl+s")
        await ui.sees("New workspace", '"a/b"')
        await ui.press("escape", "g", *"/no/such", "ctrl+s")
        await ui.until(lambda: ui.text.count("/no/such does not exist") == 2)
        await ui.press("escape", "s", *"old", "enter", *"5s", "ctrl+s")
        await ui.sees("Fill in: Prompt", "an interval must be")
        await ui.press("x", "ctrl+s")
        await ui.sees('There is a schedule "old" already.')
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
            assert ("schedules_paused = true" in home.paths.config_file.read_text()) == paused
