import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.protocol.tasks import ListTasks
from clai_tui.ui.drawer.code import code_entries
from clai_tui.ui.drawer.table import Table
from clai_tui.ui.link import in_thread
from tests.support.model import call, http_error
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio
SMALL = (80, 24)


def first_tab(home, name):
    home.configure(tables=f'[ui]\ndrawer_tab = "{name}"')
    return home.workspace()


async def test_the_tree_unfolds_scrolls_searches_and_previews(home):
    folder = first_tab(home, "artifacts")
    (folder / "logs").mkdir()
    for number in range(1200):
        (folder / f"logs/{number:04}.log").touch()
    (folder / "[b +.csv").write_bytes(b'\xef\xbb\xbfname;n\r\n"[red]a;b";7\r\n')
    (folder / "one-line.txt").write_text("\x1b[2Jx" * 200_000 + "THE END")
    async with open_ui(home.start(), SMALL) as ui:
        await ui.press("d")
        await ui.sees("▸ logs/", "[b +.csv")
        await ui.press("enter")
        await ui.sees("▾ logs/", "0000.log")
        await ui.press("end")
        await ui.sees("1199.log", "one-line.txt")
        (folder / "logs/0000.log").unlink()  # the selection stays on its file
        ui.app.screen.drawer.tab.expire()
        await ui.press("enter")
        await ui.sees("part 1 of 8")
        await ui.press("N")
        await ui.sees("part 8 of 8")
        await ui.press("end")
        await ui.sees("THE END")
        await ui.press("escape", "up", "enter")
        await ui.sees("[red]a;b │ 7", "1 row")
        await ui.press("s")
        await ui.sees('"[red]a;b";7')
        await ui.press("c")
        await ui.until(lambda: ui.app.clipboard == 'name;n\n"[red]a;b";7\n')
        await ui.press("escape", "slash", *"0600")
        await ui.sees("1 file", "0600.log  logs")
        await ui.press("enter", "escape")
        await ui.sees("0600.log", "0599.log")
        await ui.press("backspace")
        await ui.sees("▸ logs/")


async def test_a_file_is_imported_edited_and_deleted_and_no_edit_is_lost(home, monkeypatch):
    folder = first_tab(home, "artifacts")
    (source := home.root / "plan.md").write_bytes(b"# Plan\r\n")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 22")
    async with open_ui(home.start(), SMALL) as ui:
        await ui.press("d")
        await ui.sees("No files yet")
        await ui.press("a")
        await ui.sees("Import a file")
        ui.app.focused.value = str(source)
        await ui.press("enter", *"docs/", "enter")
        await ui.sees("▾ docs/", "plan.md")
        monkeypatch.setenv("EDITOR", "echo mine >>")
        await ui.press("e")
        await ui.sees("Saved docs/plan.md")
        assert (folder / "docs/plan.md").read_bytes() == b"# Plan\r\nmine\n"
        monkeypatch.setenv("EDITOR", f"echo theirs > {folder}/docs/plan.md; echo again >>")
        await ui.press("e")
        await ui.sees("meanwhile")
        assert sorted(f.read_text() for f in folder.glob("docs/*")) == ["# Plan\nmine\nagain\n", "theirs\n"]
        await ui.press("o")
        await ui.sees("ssh -N -L", "http://127.0.0.1:")
        await ui.press("x", "delete")
        await ui.sees("Delete the file?")
        await ui.press("enter", "delete")
        await ui.sees("Delete the file?")
        assert (folder / "docs/plan.md").exists()
        await ui.press("y")
        await ui.sees("Moved to")
    assert [file.read_text() for file in home.paths.trash.rglob("plan.md")] == ["theirs\n"]


async def test_what_a_run_changed_is_marked_shown_undone_and_brought_back(home, model):
    folder = first_tab(home, "artifacts")
    model.reply(call("write_file", path="out/new.txt", content="[fresh\n"), "Written.")
    home.start().run()
    async with open_ui(home, SMALL) as ui:
        await ui.press("d")
        await ui.sees("Last run: +", "out/")
        await ui.press("left", "left", "left")
        await ui.sees("Written.")
        await ui.press("v")
        await ui.sees("── out/new.txt", "+[fresh")
        await ui.press("u")
        await ui.sees("+ out/new.txt", "left alone")
        await ui.press("y")
        await ui.sees("Put back")
        assert not (folder / "out/new.txt").exists()
        await ui.press("u")
        await ui.sees("- out/new.txt")
        await ui.press("y")
        await ui.until((folder / "out/new.txt").exists)


async def test_tasks_are_reviewed_reopened_messaged_followed_and_stopped(home, model):
    home.configure(tables='[ui]\ndrawer_tabs = ["tasks", "runs"]\ndrawer_tab = "agents"')
    home.library_agent("helper")
    home.workspace(toml="[team.helper]")
    model.on("lead", call("delegate", agent="helper", task="count"), "done")
    model.on("count", http_error(400, "no luck"))
    model.on("retry", model.hang("Counting again"))
    home.start().run("lead")
    async with open_ui(home, SMALL) as ui:
        await ui.press("d")
        await ui.sees("Tasks  Runs", "to review")
        assert "Agents" not in ui.text
        await ui.press("a")
        await ui.loses("to review")
        await ui.press("o")
        await ui.sees("Reopen the task")
        await ui.press(*"retry", "enter")
        await ui.sees("● running")
        await ui.press("home", "r")
        await ui.sees("Write to helper")
        await ui.press(*"hurry", "enter")
        await ui.loses("Write to helper")
        await ui.press("enter")
        await ui.sees("Counting again")
        await ui.press("escape", "ctrl+x")
        await ui.sees("cancelled")
    assert (await in_thread(lambda: home.call(ListTasks())))[0].status == "cancelled"


async def test_memories_are_added_found_read_edited_and_deleted(home, monkeypatch):
    folder = first_tab(home, "memories")
    monkeypatch.setenv("VISUAL", "echo Never on Fridays. >>")
    async with open_ui(home.start(), SMALL) as ui:
        await ui.press("d")
        await ui.sees("No notes yet")
        for number, fact in enumerate(("Deploy on Tuesdays", "Cats purr"), 1):
            await ui.press("a")
            await ui.sees("Add a fact")
            ui.app.focused.value = fact
            await ui.press("enter")
            await ui.sees(f"{number} note")
        await ui.press("slash", *"deploy")
        await ui.sees("1 note recalled")
        await ui.press("enter", "e")
        await ui.sees("Saved")
        await ui.press("enter")
        await ui.sees("Never on Fridays.", "s source")
        await ui.press("escape", "delete")
        await ui.sees("Delete this note")
        await ui.press("y")
        await ui.sees("Nothing is recalled")
    assert any(
        "Fridays" in file.read_text()
        for file in (folder / "memory/.history").glob("**/*/*.md")
        if file.is_file()
    )


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.text('a1",;\n界[', min_size=1), min_size=2, max_size=2), max_size=5),
    st.sampled_from(",;\t"),
)
def test_a_table_has_every_record_within_the_width(records, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
        [["x,y", "z"], *records] if delimiter == "," else [["x", "z"], *records]
    )
    table = Table(text.getvalue())
    assert (table.records, table.columns) == (len(records), 2)
    assert all(table.draw_row(12, number, 0).cell_len <= 12 for number in range(len(records) + 1))


@settings(max_examples=40)
@given(st.text('a "#\n界\\[', min_size=1, max_size=200))
def test_highlighted_code_loses_no_character(text):
    entries = code_entries(text, numbered=False, highlight_as="a.py")
    wide, narrow = ("\n".join(e.draw(width, *e.arguments).plain for e in entries) for width in (999, 6))
    assert wide == text.removesuffix("\n") and narrow.replace("\n", "") == text.replace("\n", "")
