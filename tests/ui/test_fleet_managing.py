import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.overview import GetAbsence
from clai_tui.ui.fleet import absence
from tests.support.model import call, http_error
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio
NARROW = (100, 30)
NIGHTLY = '[schedules.nightly]\ncron = "0 3 1 1 *"\nprompt = "Look."\n'
WEEKLY = '[schedules.weekly]\ncron = "0 4 1 1 *"\nprompt = "Sum up."\nenabled = false\n'


def fire(home, model, status, summary):
    model.reply(call("report", status=status, summary=summary), "Done.")
    return home.wait(home.call(commands.FireSchedule("work", "nightly")))


async def test_a_workspace_is_starred_renamed_forked_moved_deleted_and_restored_by_keys(home):
    home.workspace("aaa")
    (home.workspace("work") / "notes.md").write_text("kept")
    async with open_ui(home.start(), NARROW) as ui, open_ui(home, NARROW) as other:
        await ui.press("right", "*")
        await other.sees("★ work")
        assert other.text.index("work ─") < other.text.index("aaa")

        await ui.press("r", *"aaa", "enter")
        await ui.sees("there is already a workspace")
        await ui.press("ctrl+u", *"web", "enter")
        await ui.sees("┏ ★ web")

        await ui.press("f")
        await ui.sees("Fork web")
        await ui.press("enter")
        await ui.sees("┏ web-copy")

        await ui.press("E")
        await ui.sees("Export web-copy")
        await ui.press(*str(archive := home.root / "web.tgz"), "enter")
        await ui.sees("Exported")
        await ui.press("I")
        await ui.sees("Import a workspace")
        await ui.press(*str(archive), "enter", *"twin", "enter")
        await ui.sees("┏ twin")

        await ui.press("x")
        await ui.sees("Delete twin?")
        await ui.press("y")
        await other.until(lambda: not home.card("twin"))
        await ui.press("X")
        await ui.sees("Restore from the trash")
        await ui.press("enter")
        await ui.sees("┏ twin")
    assert (home.paths.workspaces / "twin" / "notes.md").read_text() == "kept"


async def test_schedules_are_run_and_paused_and_a_flag_is_cleared(home, model):
    home.workspace(toml=NIGHTLY + WEEKLY)
    model.reply(http_error(400))
    async with open_ui(home.start(), NARROW) as ui:
        await ui.sees("nothing needs you")
        await ui.press("p")
        await ui.sees("Pause all of them", "Resume weekly")
        await ui.press(*"nightly", "enter")
        await ui.sees("2 paused")
        await ui.press("p")
        await ui.sees("Resume nightly")
        await ui.press(*"nightly", "enter")
        await ui.sees("1 paused")

        await ui.press("R")
        await ui.sees("Run now in work")
        await ui.press("enter")
        await ui.sees("1 flagged", "◆ work")
        await ui.press("c")
        await ui.sees("nothing needs you")
    assert [each.enabled for each in home.call(commands.ListSchedules("work"))] == [True, False]


async def test_since_you_left_shows_on_attach_and_takes_no_key(home, model):
    home.workspace(toml=NIGHTLY)
    home.start()
    fire(home, model, "quiet", "Fine.")
    fire(home, model, "alert", "The disk is full.")
    async with open_ui(home, NARROW) as ui:
        await ui.sees("Since you left", "2 runs  ! 1 alert  · 1 quiet")
    async with open_ui(home, NARROW) as ui:  # looking without a key is no return
        await ui.sees("2 runs")
        await ui.press("enter")
        await ui.sees("Report: alert")
        await ui.press("escape", "w")
        await ui.sees("! alert work", "The disk is full.", "2 runs")
        await ui.press("enter")
        await ui.sees("Report: alert")
        assert "Since you left" not in ui.text
    assert not home.call(GetAbsence()).outcomes


async def test_a_terminal_that_nobody_types_in_keeps_its_summary_current(home, model, monkeypatch):
    monkeypatch.setattr(absence, "_SECONDS_BETWEEN_LOOKS", 0)
    home.workspace(toml=NIGHTLY)
    fire(home.start(), model, "quiet", "Fine.")
    async with open_ui(home, NARROW) as ui:
        await ui.sees("1 run ")
        fire(home, model, "quiet", "Fine.")
        await ui.sees("2 runs")


async def test_a_problem_is_read_in_full_and_mended_in_the_editor(home, monkeypatch):
    home.workspace(toml="nonsense = 1")
    async with open_ui(home.start(), (80, 24)) as ui:

        async def mend(file):
            file.write_text("")

        monkeypatch.setattr(ui.app.link, "edit", mend)
        await ui.click("work is stopped")
        await ui.sees("→ edit workspace.toml")
        await ui.press("enter")
        await ui.sees("nothing needs you")
        await ui.press("!")
        await ui.sees("Nothing is wrong.")
