import queue
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace
from textual import events

from benchmarks.chat_ui import lengthen
from clai_tui.demo.scripted_model import Raw, chunk
from clai_tui.protocol import chats
from clai_tui.protocol.commands import FireSchedule, ListRuns
from clai_tui.protocol.messages import Thinking, ToolResult
from clai_tui.protocol.runs import Report
from clai_tui.protocol.tasks import WAKE_PROMPT
from tests.support.model import asked, bash, call
from tests.ui import still_fleet as still
from tests.ui.driver import drive, open_ui
from tests.ui.test_composer import enter

pytestmark = pytest.mark.anyio
MARKUP = "[/ [/tmp/x] [b + [a=1,b=2]"
ESCAPES = "\x1b[2J\x1b]0;title\x07\x1b]52;c;aGk=\x07\r\x00\x9b\x85"


async def test_chats_are_searched_switched_renamed_exported_and_deleted(home, model):
    home.workspace(toml='[schedules.sum]\nevery = "1d"\ncommand = "echo $((6 * 7))th"')
    model.reply("Bees make honey.", "Wasps do not.", "Still bees.")
    bees = home.start().run("bees?")
    home.run("wasps?", new_chat=True)
    home.wait(home.call(FireSchedule("work", "sum")))
    async with open_ui(home, (100, 40)) as ui:
        await ui.press("enter")
        await ui.sees("New chat: bees?", "New chat: wasps?", "To: wasps?")
        await ui.press("ctrl+l")
        await ui.sees("● wasps?", "current")
        await ui.press("/", *"honey")
        await ui.sees("Bees make honey.")
        await ui.press("enter", "o")
        await ui.sees(bees.id, "Bees make honey.")
        await ui.press("escape", "escape", "r")
        await ui.sees("Rename the chat")
        await enter(ui, MARKUP)
        await ui.loses("Rename the chat")
        await ui.sees(MARKUP)
        await ui.press("enter")
        await ui.sees(f"To: {MARKUP}", "one chat", "Bees make honey.", "schedule sum", "42th")
        assert "Wasps" not in ui.text
        await enter(ui, "more")
        await ui.sees("Still bees.")
        await enter(ui, f"/export {home.root}/bees.md")
        await ui.sees("Saved as")
        await enter(ui, "/all")
        await ui.sees(f"Back in {MARKUP}", "Wasps do not.")
        home.call(chats.SwitchChat("wasps?"))  # as another UI would
        await ui.sees("To: wasps?")
        await ui.press("ctrl+l")
        await ui.sees("● wasps?")
        await ui.press("delete")
        await ui.sees("goes for good")
        await ui.press("y")
        await ui.loses("wasps?")
        await ui.press("escape")
        await ui.sees("Still bees.", "─ New chat ─")
        assert "Wasps" not in ui.text
    assert model.prompts[-1].texts("assistant") == ["Bees make honey."]
    assert "Still bees." in (home.root / "bees.md").read_text()
    used = sum(run.usage.unpriced_tokens for run in home.call(ListRuns()))
    assert home.call(chats.ShowChat(bees.chat)).unpriced_tokens == used > 0


async def test_a_queued_message_is_edited_or_withdrawn(home, model):
    folder = home.workspace()
    model.reply(bash("until [ -e go ]; do sleep 0.05; done"), "Done.")
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"go", "enter")
        await ui.sees("bash until")
        await enter(ui, "also ths")
        await enter(ui, "never mind")
        await ui.until(lambda: ui.text.count("Queued. ctrl+t") == 2)
        await enter(ui, "/withdraw")
        await ui.sees("Never sent: never mind")
        await ui.press("ctrl+t")
        await ui.sees("Edit the queued message")
        await ui.press("end", "backspace", *"is", "ctrl+s")
        await ui.sees("┃ also this")
        (folder / "go").touch()
        await ui.sees("Done.")
        await ui.loses("Queued")
        await ui.until(lambda: len(model.prompts) == 2)
    assert [asked(prompt) for prompt in model.prompts] == ["go", "also this"]


async def test_a_pipeline_streams_step_by_step(home, model):
    step = '[[pipelines.post]]\nname = "{}"\nprompt = "{}"\n'
    home.configure(tables=step.format("draft", "Write {input}") + step.format("polish", "Polish {prev}"))
    home.workspace()
    model.reply("A rough text.", model.hang("A fine text"))
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"/pipeline p")
        await ui.sees("draft → polish")
        await ui.press("tab", *"bees", "enter")
        await ui.sees("▸ Step 1 of 2: draft", "▾ Step 2 of 2: polish", "A fine text", "● running")
        await ui.click("Step 1 of 2")
        await ui.sees("A rough text.")
        model.released.set()
        await ui.loses("● running")
        assert ui.text.count("A fine text") <= 2  # here, and on its card
        await ui.press("o")
        await ui.sees("step draft", "Write bees")


async def test_a_background_task_is_watched_live_and_its_result_arrives(home, model):
    home.library_agent("scout")
    home.workspace(toml="[team.scout]")
    model.on("Send", call("delegate", agent="scout", task="Look around", background=True), "Sent.")
    model.on("Look around", model.hang("Three hives"))
    async with open_ui(home.start(), (100, 40)) as ui:
        await ui.press("enter", *"Send", "enter")
        await ui.sees("in the background: running", "Sent.")
        await ui.click("delegate")
        await ui.click("Open the helper's transcript")
        await ui.sees("task for scout", "Three hives")
        await ui.press("escape")
        model.released.set()
        await ui.sees("in the background: ok", "▸ task result")
        assert WAKE_PROMPT not in ui.text


async def test_text_is_found_in_folded_output_and_older_pages_then_selected_and_copied(home, model):
    home.workspace()
    model.reply(bash("echo need''le in a stack"), "Looked.\n\n```sh\nmake  honey\n```")
    first = home.start().run("first")
    lengthen(home.paths.database, replace(first, finished_at=datetime.now(UTC)), 500)
    lengthen(home.paths.database, replace(first, id="last", finished_at=datetime.now(UTC)), 2, "needle")
    async with open_ui(home, (80, 24)) as ui:
        await ui.press("enter", "ctrl+f", *"NEEDLE")
        await ui.sees("needle0.")
        await ui.press("up", "up")
        await ui.sees("│ needle in a stack")
        await ui.press("enter", "v", "c")
        assert ui.app.clipboard == "needle in a stack"
        await ui.press("n")
        await ui.sees("No earlier match")
        ui.app.clear_notifications()
        await ui.sees("make  honey")
        y, row = next((y, row) for y, row in enumerate(ui.text.splitlines()) if "make  honey" in row)
        await ui.pilot.mouse_down(offset=(row.index("make"), y))
        await ui.pilot.hover(offset=(row.index("honey") + 2, y))
        await ui.pilot.mouse_up(offset=(row.index("honey") + 2, y))
        assert ui.app.clipboard == "make  hon"
        await ui.press("escape", "shift+tab")
        await enter(ui, "/copy code")
        await ui.until(lambda: ui.app.clipboard == "make  honey\n")


async def test_typing_goes_on_while_a_long_transcript_streams_and_only_a_window_of_it_is_held(home, model):
    home.workspace()
    pieces = queue.Queue()
    model.reply("First.", Raw(chunk({"content": piece}) for piece in iter(pieces.get, None)))
    lengthen(home.paths.database, home.start().run(), 5000)
    home.begin("stream", new_chat=True)
    async with open_ui(home) as ui:
        await ui.press("enter")
        for letter in "typed":
            pieces.put(f"<{letter}>")
            await ui.press(letter)
        await ui.sees("<t><y><p><e><d>", " typed ")
        pieces.put(None)
        assert ui.app.screen.chat.transcript.timeline.size <= 1000 and len(ui.app.screen.query("*")) < 100


@pytest.mark.parametrize("outside", [MARKUP, f"start{ESCAPES}end" + " x" * 10_000], ids=["markup", "escapes"])
async def test_outside_text_stays_text_in_every_part_of_a_transcript(outside):
    shown = MARKUP if outside == MARKUP else "start"
    run = still.run(
        "errors", title=outside, model=outside, model_rule=outside, report=Report("done", outside)
    )
    messages = [
        still.message(1, "user", outside),
        still.message(2, "assistant", Thinking(outside), still.call("c1", outside, command=outside)),
        still.message(3, "tool", ToolResult("c1", outside)),
        still.message(4, "assistant", still.call("c2", "edit_file", path=outside, old="a", new=outside)),
        still.message(5, "notice", outside),
        still.message(6, "assistant", f"{outside}\n\n| a |\n|---|\n| {outside} |\n\n```{outside}\n{outside}"),
    ]
    cards = [still.card("api", title=outside, model=outside)]
    async with drive(still.still_app(cards=cards, inbox=[], messages=messages, runs=[run]), (100, 60)) as ui:
        await ui.press("enter")
        await ui.sees("─ New chat ─")
        transcript = ui.app.screen.chat.transcript
        transcript.action_find(shown)  # opens all that is folded
        await ui.until(lambda: transcript.sought)
        lines = [strip.text for index in range(len(transcript.entries)) for strip in transcript._lines(index)]
        assert sum(shown in line for line in lines) >= 12
        await ui.press("escape", "shift+tab")
        ui.app.post_message(events.Paste(outside[:200]))
        await ui.until(lambda: shown in ui.app.screen.chat.composer.text)
        assert all(line.isprintable() for line in [*lines, *ui.text.split("\n")])
        assert not any("title" in line or "aGk=" in line for line in lines)
