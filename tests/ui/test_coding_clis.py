import pytest

from clai_tui.protocol import commands
from tests.providers.cli.test_lifecycle import StandIn
from tests.support.model import http_error
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio


@pytest.fixture
def installed(home, model):
    cli = StandIn(home, model)
    cli.program.write_text(cli.program.read_text().replace("exec", f"ANTHROPIC_BASE_URL={cli.url} exec", 1))
    home.env["PATH"] = str(cli.program.parent)
    del home.env["CLAI_NO_LOCAL_DISCOVERY"]
    home.workspace()
    return home.start()


async def test_an_installed_cli_is_offered_and_kept_only_once_it_answers(installed, model):
    model.reply(http_error(401))

    def providers():
        return [provider.name for provider in installed.call(commands.ListProviders())]

    async with open_ui(installed, (120, 30)) as ui:
        for outcome, kept in (("not logged in", ["local"]), ("claude:default", ["local", "claude"])):
            await ui.press("m")
            await ui.sees("Claude Code", "installed at")
            await ui.press(*"claude c", "enter")
            await ui.sees("Default model", "sonnet")
            await ui.press("enter")
            await ui.sees(outcome)
            await ui.until(lambda kept=kept: providers() == kept)
    assert installed.call(commands.GetStatus()).default_model == "claude:default"


async def test_a_new_workspace_can_run_on_an_installed_cli(installed):
    async with open_ui(installed, (80, 24)) as ui:
        await ui.press("n")
        await ui.sees("New workspace")
        await ui.press(*"web", *["tab"] * 5, "right")
        await ui.sees("Run by", "claude")
        await ui.press("ctrl+s")
        await ui.until(lambda: installed.card("web"))
    assert installed.run(workspace="web").model == "claude:default"
