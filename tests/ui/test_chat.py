import queue

import pytest

from clai_tui.demo.scripted_model import Raw, Say, chunk
from clai_tui.protocol.commands import FireSchedule, ListRuns
from clai_tui.ui.chat import markdown
from clai_tui.ui.link import in_thread
from tests.support.model import bash
from tests.ui.driver import drive, open_ui
from tests.ui.still_fleet import message, still_app

pytestmark = pytest.mark.anyio


@pytest.fixture
def parsed(monkeypatch):
    """Each piece of Markdown that is parsed."""
    sources, parse = [], markdown._Markdown
    monkeypatch.setattr(markdown, "_Markdown", lambda text, *rest: sources.append(text) or parse(text, *rest))
    return sources


async def test_a_reply_streams_is_followed_only_at_the_bottom_and_can_be_cancelled(home, model, parsed):
    home.workspace()
    pieces = queue.Queue()
    model.reply(Raw(chunk({"content": piece}) for piece in iter(pieces.get, None)))
    async with open_ui(home.start(), (80, 24)) as ui:
        await ui.press("enter", *"go", "enter")
        pieces.put("".join(f"Paragraph {n}.\n\n" for n in range(2000)))
        await ui.sees("Paragraph 1999.")
        await ui.press("pageup")
        await ui.sees("more below")
        before = ui.text
        pieces.put("The **end**")
        transcript = ui.app.screen.chat.transcript
        await ui.until(lambda: "end" in transcript.entries[-1].arguments[0].source)
        assert ui.text == before
        await ui.press("pagedown", "pagedown")
        await ui.sees("The end")
        await ui.press("ctrl+x")
        await ui.sees("The end", "(interrupted)")
        pieces.put(None)
    assert home.call(ListRuns())[0].status == "cancelled"
    assert sum(map(len, parsed)) < 5000


async def test_only_messages_in_view_are_parsed(parsed):
    messages = [message(n, "assistant", f"Reply {n}") for n in range(5000)]
    async with drive(still_app(messages=messages)) as ui:
        await ui.sees("Reply 4999")
    assert len(parsed) < 50


async def test_output_is_live_then_folds_and_expands(home, model):
    folder = home.workspace()
    wait = "echo $((6 * 7))th; until [ -e go ]; do sleep 0.05; done"
    model.reply(Say(thinking="Ponder\n" * 100 + "deeply", calls=bash(wait).calls), "Done.")
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"go", "enter")
        await ui.sees("▸ thinking", "│ 42th")
        (folder / "go").touch()
        await ui.sees("Done.", "1 file changed")
        assert "42th" not in ui.text and "deeply" not in ui.text
        await ui.press("tab", "up", "enter")
        await ui.sees("▾ ✓ bash", "│ 42th")
        await ui.press("up", "enter", "end")
        await ui.sees("│ deeply")


async def test_older_messages_are_paged_in(home):
    home.workspace()
    home.start()
    for number in range(105):
        home.run(f"prompt {number}.", new_chat=True)
    async with open_ui(home) as ui:
        await ui.sees("prompt 104.")
        assert ui.app.screen.chat.transcript.timeline.more
        await ui.press("enter", "tab")
        for _ in range(200):
            if "prompt 0." not in ui.text:
                await ui.press("home")
        await ui.sees("prompt 0.", "prompt 1.")


async def test_a_schedule_is_fired_paused_replied_to_and_removed(home, model):
    home.workspace(toml='[schedules.nightly]\nevery = "1d"\nprompt = "Count the sheep."')
    model.reply("Nine sheep.", "Yes, nine.", "Quite.", "Fresh.")
    async with open_ui(home.start()) as ui:
        await ui.press("d", "left", "left", "left")
        await ui.sees("Every day")
        await ui.press("R", "p")
        await ui.sees("Nine sheep.", "paused", "✓ ok")
        await ui.press("delete", "down", "enter")
        await ui.sees("No schedules yet")
        await ui.press("escape", "enter", "ctrl+r")
        await ui.sees("Reply to schedule nightly")
        await ui.press(*"sure?", "enter")
        await ui.sees("Yes, nine.")
        await ui.press(*"really?", "enter")
        await ui.sees("Quite.", "Reply to schedule nightly")
        await ui.press("ctrl+n", *"hi", "enter")
        await ui.sees("Fresh.")
        assert "Reply to" not in ui.text
    remembered = [prompt.texts("assistant") for prompt in model.prompts]
    assert remembered == [[], ["Nine sheep."], ["Nine sheep.", "Yes, nine."], []]


async def test_a_schedule_with_no_model_shows_what_it_printed(home):
    home.workspace(toml='[schedules.sum]\nevery = "1d"\ncommand = "echo $((6 * 7))th"')
    home.start().call(FireSchedule("work", "sum"))
    async with open_ui(home) as ui:
        await ui.sees("schedule sum", "✓ bash echo", "│ 42th")


async def test_a_chat_is_read_however_it_is_entered_and_says_when_it_cannot_be(home):
    home.workspace()
    home.start().run()
    async with open_ui(home, (80, 24)) as ui:
        await ui.sees("◆")
        await ui.press("tab")
        await ui.until(lambda: not home.card().unread)
        await ui.press("escape")
        await in_thread(lambda: home.clai("stop"))
        await ui.sees("Waiting to reconnect")
        await ui.press("enter")
        await ui.sees("│ The runtime is not running.")
        await ui.press("f2")
        await ui.sees("Inbox", "The runtime")
        assert "Nothing waits" not in ui.text
