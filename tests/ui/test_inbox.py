import pytest
from textual.events import Paste

from clai_tui.protocol.commands import FireSchedule, ListRequests
from clai_tui.ui.app import ClaiApp
from clai_tui.ui.inbox import panel
from tests.support.home import results
from tests.support.issuer import Issuer
from tests.support.mcp_server import table
from tests.support.model import bash, call
from tests.ui.driver import drive, open_ui, wear

pytestmark = pytest.mark.anyio


def waiting(home):
    return [request.summary for request in home.call(ListRequests())]


async def test_no_stray_key_approves_a_request_that_appears_or_takes_anothers_place(home, model, monkeypatch):
    monkeypatch.setattr(panel, "_SECONDS_TO_NOTICE", 600)
    for name in ("one", "two", "three"):
        home.workspace(name)
        model.on(f"do {name}", bash(f"rm -f {name}"), "Done.")
    async with open_ui(home.start()) as ui:
        await ui.press("i")
        await ui.sees("Nothing waits")
        for name in ("one", "two", "three"):
            home.begin(f"do {name}", name)
            await ui.sees(f"rm -f {name}")
            await ui.press("y", "a")
        assert len(waiting(home)) == 3

        await ui.press("enter", "y", "y", "y")
        await ui.sees("┃ rm -f two")
        await ui.press("y", "enter")
        home.decide(home.request(), "deny")
        await ui.sees("┃ rm -f three")
        await ui.press("y", "enter", "y")
        await ui.sees("settled elsewhere")
        assert waiting(home) == ["rm -f three"]


async def test_a_long_command_is_approved_only_once_its_end_was_shown(home, model):
    home.workspace()
    model.reply(bash("echo harmless" + "\n" * 60 + "rm -f precious"))
    run = home.start().begin()
    async with open_ui(home, (80, 24)) as ui:
        await ui.sees("waiting")
        await ui.press("i", "enter", "y")
        await ui.sees("There is more to read")
        assert waiting(home)
        await ui.press("end")
        await ui.sees("┃ rm -f precious", "to allow")
        await ui.press("a")
        await ui.sees("Nothing waits")
    assert home.wait(run).status == "ok"
    assert "allow = [" in home.paths.workspace_file("work").read_text()


async def test_requests_are_answered_in_the_chat(home, model):
    home.workspace()
    model.reply(
        bash("rm -f x"),
        call("ask_user", question="Which colour?"),
        call("ask_user", question="Which region?", options=["europe", "asia"]),
        call("request_access", host="api.shop.example.com", reason="To read prices."),
        "Thanks.",
    )
    run = home.start().begin()
    async with open_ui(home) as ui:
        await ui.press("enter")
        await ui.sees("wants to run", "ask: rm")
        await ui.press("ctrl+o", "n", *"keep it", "enter")
        await ui.sees("Type your answer")
        await ui.press(*"blue", "enter")
        await ui.sees("• asia")
        await ui.press("ctrl+o", "enter", "down", "enter")
        await ui.sees("wants to reach", "To read prices.")
        await ui.press("ctrl+o", "p")
        await ui.sees("Thanks.")
    denial, colour, region, _ = results(home.wait(run))
    assert "keep it" in denial and "blue" in colour and "asia" in region
    assert '"*.' in home.paths.workspace_file("work").read_text()


async def test_a_typed_answer_is_not_taken_for_an_option_that_contains_it(home, model):
    home.workspace()
    model.reply(call("ask_user", question="Deploy?", options=["Deploy now", "Wait"]))
    run = home.start().begin()
    async with open_ui(home) as ui:
        await ui.sees("waiting")
        await ui.press("i", "enter", "enter", *"no", "enter")
        await ui.sees("Nothing waits")
    assert results(home.wait(run)) == ["no"]


async def test_a_helpers_request_says_how_far_always_reaches_and_no_alert_covers_it(home, model):
    home.library_agent("fixer")
    home.workspace(toml="[team.fixer]")
    home.workspace("other")
    model.on("hand over", call("delegate", agent="fixer", task="tidy"))
    model.on("tidy", bash("rm -f x"))
    async with open_ui(home.start(), (80, 24)) as ui:
        bells = []
        ui.app.bell = lambda: bells.append(1)
        home.begin("hand over")
        await ui.sees("waits for approval")
        await ui.press("i")
        home.begin("tidy", "other")
        await ui.until(lambda: len(bells) == 2)
        await ui.sees("for fixer in every workspace")
        assert not ui.app._notifications


async def test_cancelling_at_a_request_cancels_the_run_that_asks(home, model):
    home.workspace(toml='[schedules.tidy]\nevery = "1d"\nprompt = "Tidy up."')
    model.on("Tidy up.", bash("rm -f x"))
    model.on("mine", model.hang("Thinking aloud"))
    mine = home.start().begin("mine")
    home.call(FireSchedule("work", "tidy"))
    async with open_ui(home) as ui:
        await ui.sees("wants to run", "schedule tidy", "Thinking aloud")
        await ui.press("enter", "ctrl+o", "ctrl+x")
        await ui.sees("cancelled")
    assert not waiting(home) and not home.show(mine).finished


async def test_keys_typed_ahead_do_not_approve_a_long_command_below_a_short_one(home, model):
    home.workspace()
    home.workspace("other")
    model.on("short", bash("rm -f x"))
    model.on("long", bash("echo harmless" + "\n" * 60 + "rm -f precious"))
    home.start().begin("short")
    home.request()
    home.begin("long", "other")
    async with open_ui(home, (80, 24)) as ui:
        await ui.press("i")
        await ui.sees("echo harmless\\n\\n", "┃ rm -f x")
        await ui.press("down", "enter", "y")
        await ui.sees("There is more to read")
        assert len(waiting(home)) == 2


async def test_the_mouse_decides_and_the_record_keeps_who_did_and_why(home, model):
    home.workspace()
    model.reply(bash("rm -f first■"), bash("rm -f second"), "Done.")
    home.start().begin()
    async with drive(wear(ClaiApp(home.client), ascii=True)) as ui:
        await ui.press("i")
        await ui.sees("| rm -f first\\u25a0")
        await ui.click("ask: rm")
        await ui.click("y approve")
        await ui.sees("| rm -f second")
        await ui.press("o")
        await ui.sees("work . chat .")
        await ui.press("escape", "enter", "n", *"not [that] one", "enter")
        await ui.sees("Nothing waits")
        await ui.click("Decided")
        await ui.sees("+ approved", "x denied", "Reason  not [that] one", "(ui)")
        await ui.press("/", *"first", "enter")
        await ui.loses("x denied")
        await ui.press("escape", "right")
        await ui.sees("request:command", "+ allowed", "x denied")


async def test_a_change_to_the_instructions_shows_as_a_diff(home, model):
    folder = home.workspace()
    model.reply(call("write_file", path="AGENTS.md", content="Deploy at will.\n"), "Done.")
    run = home.start().begin()
    async with open_ui(home) as ui:
        await ui.press("i")
        await ui.sees("wants to change the instructions", "┃ +Deploy at will.")
        await ui.press("enter", "y")
        await ui.sees("Nothing waits")
    assert home.wait(run).status == "ok" and (folder / "AGENTS.md").read_text() == "Deploy at will.\n"


async def test_a_login_request_leads_to_the_login_and_then_goes(home, model):
    with Issuer() as issuer:
        home.configure(tables=f'[mcp.tracker]\nurl = "{issuer.url}"')
        home.workspace(toml='mcp = ["tracker"]')
        home.start().run()
        async with open_ui(home) as ui:
            ui.app.link.copy = (addresses := []).append
            await ui.press("i")
            await ui.sees("needs a login")
            await ui.press("enter", "y", "enter")
            await ui.sees("Log in to tracker")
            ui.app.post_message(Paste(issuer.approve(addresses[0])))
            await ui.press("enter")
            await ui.sees("Nothing waits")


async def test_an_mcp_servers_tool_is_approved_and_its_form_filled_in(home, model):
    home.configure(tables=table("mock"))
    home.workspace(toml='mcp = ["mock"]')
    model.reply(
        call("mock__wipe"), call("mock__form", properties={"age": {"type": "integer"}}, required=["age"])
    )
    run = home.start().begin()
    async with open_ui(home) as ui:
        await ui.press("i")
        await ui.sees("wants to use a tool", "┃ mock__wipe {}")
        await ui.press("enter", "y")
        await ui.sees("mock asks: Who goes?")
        await ui.press("enter", "enter", *"42", "enter")
        await ui.sees("Nothing waits")
    wiped, form = results(home.wait(run))
    assert wiped == "ran wipe" and '"age": 42' in form
