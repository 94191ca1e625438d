import pytest

from clai_tui.ui.fleet import canvas
from tests.support.model import call
from tests.ui.driver import drive, open_ui
from tests.ui.still_fleet import card, message, minutes, request, run, still_app

pytestmark = pytest.mark.anyio


async def test_the_selection_stays_on_its_card_when_another_comes_to_need_attention(home, model):
    for name in ("aaa", "bbb", "ccc"):
        home.workspace(name)
    async with open_ui(home.start(), (60, 24)) as ui:
        await ui.press("down")
        model.reply(call("ask_user", question="Which one?"))
        home.begin(workspace="ccc")
        await ui.sees("? waiting", "1 in inbox")
        assert ui.text.index("ccc") < ui.text.index("aaa") < ui.text.index("┏ bbb")
        home.paths.workspace_file("aaa").write_text("nonsense = 1")
        await ui.sees("≠ broken", "│ workspace.toml:1", "▲ aaa is stopped")


async def test_only_cards_in_view_are_drawn(monkeypatch):
    drawn, draw = set(), canvas.draw_card
    monkeypatch.setattr(canvas, "draw_card", lambda card, *rest: drawn.add(card.name) or draw(card, *rest))
    async with drive(still_app(cards=[card(f"w{n:04}") for n in range(1000)]), (80, 24)) as ui:
        await ui.press("end")
        await ui.sees("┏ w0999")
    assert len(drawn) <= 24


@pytest.mark.parametrize("size", [(200, 60), (20, 6)])
async def test_outside_text_stays_text_at_any_size(size):
    text = "[/ [/tmp/x] [b + [a=1,b=2] <tag> \x1b[2J\x00\x9b"
    app = still_app(
        cards=[card("api", "waiting", text, title=text, model=text)],
        inbox=[request(workspace="api", agent=text, summary=text, detail=text, rule=text, options=(text,))],
        messages=[
            message(1, "user", text),
            message(2, "assistant", text + "語" * 20_000),
            message(3, "notice", text),
        ],
        runs=[run("errors", status="failed", error=text, schedule=text, trigger="schedule")],
    )
    async with drive(app, size) as ui:
        app.link.tell(text)
        for keys in (["enter"], ["ctrl+r"], ["tab", "home"], ["d"], ["i"], ["enter"]):
            await ui.press(*keys)
            await ui.pilot.pause()
            assert not set("\x1b\x00\x9b") & set(ui.text)
        if size[0] > 20:
            await ui.sees(r"┃ [/ [/tmp/x] [b + [a=1,b=2] <tag> \x1b[2J\x00\x9b")
            await ui.press("escape", "escape")
            await ui.sees("│ [/ [/tmp/x] [b + [a=1,b=2] <tag>")


async def test_the_header_says_when_all_work_is_switched_off(home):
    async with open_ui(home.start()) as ui:
        home.configure("enabled = false")
        await ui.sees("Nothing runs until")


async def test_a_broken_config_is_not_taken_for_a_first_start(home):
    home.paths.config_file.write_text("default_model = [")
    async with open_ui(home.start(), (80, 24)) as ui:
        # The line wraps wherever the temporary folder's length makes it.
        await ui.until(lambda: "config.toml:1" in "".join(ui.text.split()), "the error's file and line")
        await ui.press("i")
        await ui.sees("Nothing waits")


async def test_a_right_click_offers_the_cards_commands_and_the_header_leads_to_the_flagged():
    async with drive(still_app(cards=[card("api", "alert"), card("web")], inbox=[]), (80, 24)) as ui:
        await ui.pilot.click(offset=(50, 2), button=3)
        await ui.sees("Commands and places")
        await ui.press(*"rename", "enter")
        await ui.sees("Rename web")
        await ui.press("escape")
        await ui.click("1 flagged")
        await ui.sees("┏ api")


async def test_a_card_of_another_machine_names_it_and_says_when_it_is_stale():
    remote = card("box/api", "ok", "Fine.", title="Web API", stale_since=minutes(-5))
    async with drive(still_app(cards=[remote], inbox=[]), (80, 24)) as ui:
        await ui.sees("box/Web API", "stale since 14:05")


async def test_the_order_is_attention_then_scheduled_then_starred_and_a_key_visits_the_flagged():
    cards = [
        card("a"),
        card("b", starred=True),
        card("c", schedules=1),
        card("d", "failed"),
        card("e", "alert"),
    ]
    async with drive(still_app(cards=cards, inbox=[]), (80, 24)) as ui:
        await ui.press("v")
        await ui.sees("WORKSPACE")
        rows = [line[2:20].split()[-1] for line in ui.text.splitlines()[2:7]]
        assert rows == ["d", "e", "c", "b", "a"]
        for name in "ede":
            await ui.press("a")
            await ui.sees(f"▶   {name}")
        await ui.click("★ b")
        await ui.sees("▶ ★ b")


async def test_a_filter_takes_letters_as_text_and_gives_way_to_a_card_that_it_hides():
    cards = [card("api", "alert"), card("box/quiz"), card("docs", title="Quick guide"), card("mail", "quiet")]
    async with drive(still_app(cards=cards, inbox=[]), (80, 24)) as ui:
        await ui.press("/", *"QUIx?")
        await ui.sees("Nothing matches", "enter keep")
        assert "a next" not in ui.text
        await ui.press("backspace", "backspace", "right", "enter")
        await ui.sees("2 of 4", "box/quiz", "┏ Quick guide")
        await ui.press("escape")
        await ui.sees("mail", "┏ Quick guide")
        await ui.press("/", *"quiet", "enter")
        await ui.sees("1 of 4", "┏ mail")
        await ui.press("a")
        await ui.sees("┏ api", "mail")
