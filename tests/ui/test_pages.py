from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.protocol.caps import GetCaps
from clai_tui.protocol.commands import ListRuns, ListSchedules
from clai_tui.ui import painting
from clai_tui.ui.pages.charts import bar, day_chart
from tests.support.home import PATIENCE
from tests.support.model import bash
from tests.ui.driver import drive, open_ui
from tests.ui.still_pages import still_pages

pytestmark = pytest.mark.anyio

PIPELINE = """
[[pipelines.article]]
name = "outline"
prompt = "Outline {input}"
[[pipelines.article]]
name = "draft"
prompt = "Draft {prev}"
[[pipelines.article]]
name = "review"
prompt = "Review {prev}"
"""


def daily(name, prompt):
    return f'[schedules.{name}]\nevery = "1d"\nprompt = "{prompt}"\n'


async def test_schedules_of_every_workspace_are_found_run_paused_edited_and_removed(home, model):
    home.workspace("api", daily("errors", "Count errors"))
    home.workspace("certs", daily("expiry", "Check [/dates]"))
    model.on("Check", "None expires soon.")
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("2")
        await ui.sees("api/errors", "certs/expiry", "never ran", "2 schedules")
        await ui.press("/", *"cert", "enter")
        await ui.sees("Check [/dates]", "It has not run yet")
        assert "api/errors" not in ui.text
        await ui.press("R")
        await ui.sees("None expires soon.", "✓ ok")
        await ui.press("enter", "enter")
        await ui.sees("certs · schedule expiry")
        await ui.press("escape", "escape", "p")
        await ui.sees("1 paused")
        assert [s.enabled for s in home.call(ListSchedules())] == [True, False]

        await ui.press("escape")
        await ui.click("api/errors")
        await ui.sees("Count errors")
        await ui.press("e")
        await ui.sees("next/save")
        await ui.press("escape", "x")
        await ui.sees("Remove the schedule errors?")
        await ui.press("y")
        await ui.sees("1 schedule ")
        assert [s.name for s in home.call(ListSchedules())] == ["expiry"]
        await ui.press("a", *"api", "enter")
        await ui.sees("Add a schedule to api")


async def test_usage_is_told_by_each_key_and_against_a_cap_that_was_raised(home, model):
    home.configure(provider="prices = { input = 100, output = 100 }")
    home.workspace(toml="[budget]\nday_usd = 0.01")
    home.workspace("idle")
    model.reply(bash("ls"), "Done.")
    run = home.start().begin()
    home.decide(home.request(), "answer", text="900")
    cost = f"${home.wait(run).usage.cost_usd:,.2f}"
    caps = {(cap.workspace, cap.key): cap for cap in home.call(GetCaps()).caps}
    assert set(caps) == {(None, "day_usd"), (None, "day_tokens"), ("work", "day_usd")}
    assert caps[None, "day_usd"].spent == 0  # a default cap leaves chats out
    async with open_ui(home) as ui:
        await ui.press("3")
        await ui.sees("By workspace, in the last 30 days", cost, "█", "of $50.00")
        await ui.press("enter")
        await ui.sees("Cost a day · work", "work (chat)", f"{cost} of $900.00")
        await ui.click("Model")
        await ui.click("Today ")
        await ui.sees("By model, today", "local:scripted", cost)
        await ui.press("escape", "left", "m")
        await ui.sees("all work, raised", "Tokens a day · the fleet")


async def test_a_pipeline_is_started_followed_step_by_step_and_cancelled(home, model):
    home.configure(tables=PIPELINE)
    home.workspace()
    model.on("Outline logs", "Three points.")
    model.on("Draft Three points.", model.hang("First of all"))
    async with open_ui(home.start()) as ui:
        await ui.press("4")
        await ui.sees("outline → draft → review", "No pipeline has run yet")
        await ui.press("enter", "enter", *"logs", "enter")
        await ui.sees("work/article", "2/3 ✓●○", "Three points.", "to come", "1 running")
        await ui.press("enter", "down", "enter")
        await ui.sees("step draft", "First of all")
        await ui.press("escape", "ctrl+x")
        await ui.sees("Cancel article in work?")
        await ui.press("y")
        await ui.sees("2/3 ✓□○", "not run")
        await ui.click("3 Usage")
        await ui.sees("no price", "have no known price", "Tokens a day")
        await ui.press("escape")
        await ui.until(lambda: len(ui.app.screen_stack) == 1)
    assert home.call(ListRuns())[0].status == "cancelled"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=365), st.integers(30, 200), st.integers(2, 18))
def test_a_chart_fills_its_space_and_no_more(values, width, height):
    days = [(date(2030, 1, 1) + timedelta(days=n), value) for n, value in enumerate(values)]
    lines = day_chart(days, "${:,.2f}".format, width, height, ascii=False).plain.split("\n")
    assert len(lines) == height and max(map(len, lines)) <= width
    assert ("█" in lines[0]) == any(values) or max(values) < 1e-300


def test_the_smallest_amount_shows_and_nothing_does_not():
    assert [bar(share, 4, ascii=True).plain for share in (0, 1e-9, 0.5, 1)] == ["", "|", "##", "####"]


async def test_a_page_is_painted_with_its_contents_and_not_before(monkeypatch):
    monkeypatch.setattr(painting, "_LONGEST_HOLD_SECONDS", PATIENCE)
    async with drive(still_pages()) as ui:
        await ui.sees("Web API")
        painted = []
        monkeypatch.setattr(ui.app, "_display", lambda _, update: update and painted.append(ui.text))
        await ui.press("2")
        await ui.until(lambda: any("refused the key" in text for text in painted if "Schedules" in text))
    assert not any("Reading…" in text for text in painted)
