import os
import stat
from contextlib import closing

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from textual import events

from clai_tui.protocol.chats import ExportChat, ListChats
from clai_tui.protocol.commands import ListRuns
from clai_tui.ui.chat.attachments import read_all
from clai_tui.ui.chat.keeping import Keeper
from clai_tui.ui.link import in_thread
from clai_tui.ui.pasting import WholePasteParser
from tests.support.mcp_server import table
from tests.support.model import asked, call
from tests.support.tmux import Terminal
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


async def enter(ui, text):
    ui.app.post_message(events.Paste(text))
    await ui.press("enter")


def written(ui):
    return ui.app.screen_stack[0].chat.composer.text


async def test_a_shell_command_passes_the_gate_and_the_model_sees_what_it_printed(home, model):
    folder = home.workspace(toml='[agent]\nask = ["touch"]\nblock = ["mkdir"]')
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"!e")
        await ui.sees("Shell command")
        await enter(ui, "cho $((6 * 7))th")
        await ui.sees("│ 42th", "✓ ok")
        await enter(ui, "!exit $((1 + 2))")
        await ui.until(lambda: "exit 3" in ui.text and "running" not in ui.text)
        assert not home.card().needs_attention
        await enter(ui, "!mkdir refused")
        await ui.sees("denied")
        await enter(ui, "!touch made")
        await ui.sees("to answer")
        assert not (folder / "made").exists()
        await ui.press("ctrl+o", "y")
        await ui.sees("1 file changed: made")
        assert not model.prompts and not (folder / "refused").exists()
        await enter(ui, "![what](was) that?")
        await ui.until(lambda: model.prompts)
    seen = "\n".join(model.prompts[0].texts("user"))
    assert "> $ echo $((6 * 7))th\n> 42th" in seen and "mkdir" not in seen and seen.endswith("that?")
    assert home.call(ExportChat(workspace="work")).count("42th") == 1


async def test_drafts_and_history_outlive_the_ui_and_the_runtime(home):
    home.workspace()
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"first", "enter")
        await ui.sees("✓ ok")
        await ui.press(*"half", "ctrl+j", *"done")
    await in_thread(lambda: home.clai("stop"))
    home.exit_code()
    async with open_ui(home.start()) as ui:
        await ui.press("enter")
        await ui.until(lambda: written(ui) == "half\ndone")
        await ui.press("up", "up")
        assert written(ui) == "first"
        await ui.press("down")
        assert written(ui) == "half\ndone"
    kept = list((home.paths.state / "composer").rglob("*"))
    assert kept and not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in kept)


def test_two_uis_keep_their_own_drafts_and_share_their_history(tmp_path):
    first, second = Keeper(tmp_path), Keeper(tmp_path)
    for keeper, text in ((first, "one"), (second, "two")):
        assert not keeper.draft("work").text
        keeper.draft("work").text = text
        keeper.save("work")
        keeper.remember("work", f"sent by {text}")
    with (tmp_path / "composer" / "work.history").open("ab") as history:
        history.write(b'\n"cut short by a cra\xc3')
    first.close()
    second.close()
    with closing(Keeper(tmp_path)) as third, closing(Keeper(tmp_path)) as fourth:
        draft, (*sent, other_draft) = third.draft("work").text, third.history("work")
        assert {draft, other_draft} == {"one", "two"} and sent == ["sent by one", "sent by two"]
        assert not fourth.draft("work").text
        for number in range(40):
            third.remember("work", f"{number}" + "x" * 100_000)
        assert fourth.history("work")[-1].startswith("39x") and len(fourth.history("work")) < 22


async def test_files_complete_and_images_are_attached_by_path(home, model, monkeypatch):
    folder = home.workspace()
    (folder / "src").mkdir()
    (folder / "src" / "billing report.py").touch()
    (folder / "chart.png").write_bytes(PNG)
    (home.root / "shot.png").write_bytes(PNG + b"1")
    (home.root / "fake.png").write_text("words")
    monkeypatch.setenv("EDITOR", "sed -i s/Read/Study/")
    async with open_ui(home.start()) as ui:
        await ui.press("enter")
        await enter(ui, f"/attach {home.root}/fake.png")
        await ui.until(lambda: written(ui).endswith("fake.png") and ui.app._notifications)
        assert "is not a PNG" in next(iter(ui.app._notifications)).message
        await ui.press(*["backspace"] * len("fake.png"), *"sh", "tab")
        await ui.until(lambda: written(ui).endswith("shot.png"))
        await ui.press("enter")
        await ui.sees("With shot.png")
        await ui.press(*"Read @bill")
        await ui.sees("› src/billing report.py")
        await ui.press("enter", *"@cha", "tab")
        await ui.until(lambda: written(ui) == 'Read @"src/billing report.py" @chart.png ')
        await ui.press("ctrl+g")
        await ui.until(lambda: written(ui).startswith("Study"))
        await ui.press("enter")
        await ui.sees("(image)", "✓ ok")
        await ui.loses("With shot.png")
    [prompt] = home.show(home.call(ListRuns())[0]).messages[:1]
    assert [part.data for part in prompt.parts[1:]] == [PNG + b"1", PNG]
    assert asked(model.prompts[0]).startswith('Study @"src/billing')


def test_a_mention_attaches_nothing_from_outside_the_workspace(home):
    folder = home.workspace()
    (folder.parent / "private.png").write_bytes(PNG)
    (folder / "link.png").symlink_to(folder.parent / "private.png")
    os.mkfifo(folder / "pipe.png")
    (folder / "own.png").write_bytes(PNG + b"1")
    text = "@link.png @../private.png @pipe.png @gone.png me@own.png and @own.png, please"
    assert [image.data for image in read_all(home.start().client, "work", [], text)] == [PNG + b"1"]


async def test_slash_commands_choose_a_model_summarise_and_clear_without_losing_anything(home, model):
    home.configure(
        provider="context_window = 50000", tables='[[routes]]\nmatch = "tax"\nmodel = "local:safe"'
    )
    home.workspace()
    model.reply("About taxes.", "About bees.", "They spoke of bees.", "Afresh.")
    async with open_ui(home.start(), (100, 40)) as ui:
        await ui.press("enter")
        await ui.sees("New chat")
        await enter(ui, "my tax")
        await ui.sees("local:safe (route 1: tax)", "To: my tax", "of 50k", " tok ")
        await enter(ui, "/modle")
        await ui.sees("There is no command /modle")
        assert written(ui) == "/modle"
        await ui.press("backspace", "backspace")
        await ui.sees("› /model [MODEL]")
        await ui.press("tab")
        await enter(ui, "local:big")
        await enter(ui, "/etc/bees")
        await ui.sees("local:big (chosen)", "About bees.", "local:big (/model)")
        await ui.press(*"/comp")
        await ui.sees("› /compact")
        await ui.press("enter")
        await ui.sees("▸ summary They spoke of bees.")
        await enter(ui, "/clear")
        await ui.sees("Nothing is lost", "New chat")
        await enter(ui, "hello")
        await ui.sees("New chat: hello", "Afresh.")
        assert "About bees." not in ui.text
        await ui.press("pageup")
        await ui.sees("About bees.")
    assert [chat.title for chat in home.call(ListChats("work"))] == ["hello", "my tax"]
    assert not model.prompts[-1].texts("assistant")


async def test_an_edit_shows_its_diff_and_can_be_undone(home, model):
    (file := home.workspace() / "notes.txt").write_text("keep\nold line\n")
    model.reply(call("edit_file", path="notes.txt", old="keep\nold line", new="keep\nnew line"), "Edited.")
    async with open_ui(home.start()) as ui:
        await ui.press("enter", *"go", "enter")
        await ui.sees("1 file changed: notes.txt")
        await ui.click("edit_file")
        await ui.sees("│ -old line", "│ +new line")
        await ui.click("1 file changed")
        await ui.sees("Changes of", "+new line")
        await ui.press("escape", "shift+tab")
        await enter(ui, "/undo")
        await ui.until(lambda: ui.app.screen.is_modal)
        await ui.press("y")
        await ui.until(lambda: file.read_text() == "keep\nold line\n")


async def test_commands_lead_to_an_mcp_prompt_the_settings_the_help_and_a_fork(home, model):
    home.configure(tables=table("mock"))
    home.workspace()
    async with open_ui(home.start()) as ui:
        await ui.press("enter")
        await enter(ui, "/prompt mock")
        await ui.sees("greet")
        await ui.press("enter")
        await ui.sees("who")
        await enter(ui, "you")
        await ui.until(lambda: written(ui) == "Hello you")
        assert not model.prompts
        await ui.press("ctrl+u")
        for command, shown in (
            ("/settings", "Providers"),
            ("/help", "New line; so is"),
            ("/fork", "no history"),
        ):
            ui.app.link.go("chat")
            await ui.sees("enter send")
            await enter(ui, command)
            await ui.sees(shown)


LINE_ENDS = ["\n", "\r", "\r\n", "\x1b[13u", "\x1b[106;5u", "\x1b[27;5;106~", "\x1b[109;5u\x1b[106;5u"]


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINE_ENDS), min_size=1, max_size=4), st.integers(1, 30))
def test_a_paste_is_one_event_however_its_lines_end_and_its_bytes_arrive(ends, size):
    typed = "a\x1b[200~" + "".join(f"\x1b[31mline{end}" for end in ends) + "\x1b[201~b"
    parser = WholePasteParser()
    found = [event for at in range(0, len(typed), size) for event in parser.feed(typed[at : at + size])]
    assert [getattr(event, "key", None) or event.text for event in found] == ["a", "line\n" * len(ends), "b"]


def test_new_lines_need_no_extended_keys_and_a_paste_is_never_sent(home, model):
    home.workspace()
    editor = home.root / "editor"
    editor.write_text('printf "\\nedited\\n" >> "$1"')
    home.env["EDITOR"] = f"sh {editor}"
    with Terminal(home, size=(80, 24)) as terminal:
        terminal.sees("work")
        terminal.press("Enter")
        terminal.sees("ctrl+j new line")
        terminal.type("one\ntwo\\\r\x1b[200~three\x1b[13ufour\x1b[27;5;106~\x1b[1mfive\rsix\x1b[201~")
        terminal.sees("six")
        terminal.press("C-g")
        terminal.sees("edited")
        assert not model.prompts
        terminal.press("Enter")
        terminal.sees("✓ ok")
    assert [asked(prompt) for prompt in model.prompts] == ["one\ntwo\nthree\nfour\nfive\nsix\nedited"]
