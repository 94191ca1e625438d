"""The table of keys, and what is made from it."""

import re
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual._xterm_parser import XTermParser

from clai_tui.ui.actions import ACTIONS, BY_ID, key_name
from clai_tui.ui.actions.action import slug
from clai_tui.ui.actions.manual import manual
from clai_tui.ui.actions.rebinding import read_keys
from tests.ui.driver import drive, wear
from tests.ui.still_fleet import still_app

pytestmark = pytest.mark.anyio

PREFIXES = {"ctrl+b", "ctrl+a"}


def plain_terminal_keys():
    """What Textual makes of the bytes that a terminal with no extensions can send."""
    sequences = [chr(code) for code in range(128) if code != 27]
    sequences += [f"\x1b[{end}" for end in "ABCDHFZ"] + [f"\x1bO{end}" for end in "PQRS"]
    sequences += [f"\x1b[{number}~" for number in (2, 3, 5, 6, 15, 17, 18, 19, 20, 21, 23, 24)]
    events = [event for sequence in sequences for event in XTermParser().feed(sequence)]
    return {"escape", *(event.key for event in events)}


def test_no_default_key_is_a_multiplexers_prefix_or_needs_an_extended_protocol():
    plain = plain_terminal_keys()
    assert "shift+enter" not in plain
    assert [id for id, action in BY_ID.items() if PREFIXES & set(action.keys.split(","))] == []
    assert [id for id, action in BY_ID.items() if action.keys.split(",")[0] not in plain] == []


def test_the_fleet_hides_no_key_of_the_main_screen():
    def keys(*scopes):
        return {key for scope in scopes for action in ACTIONS[scope] for key in action.keys.split(",")}

    assert keys("Fleet") & keys("Main screen", "Anywhere") <= {"escape"}


def test_every_action_has_a_name_of_its_own_in_the_settings():
    names = [(slug(scope), action.setting) for scope, actions in ACTIONS.items() for action in actions]
    assert [name for name in names if names.count(name) > 1] == []


def test_the_page_of_keys_is_the_table():
    page = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    assert page == manual(), "run: python -m clai_tui.ui.actions.manual > docs/keys.md"


@pytest.mark.parametrize(
    ("written", "key"),
    [("Ctrl+T", "ctrl+t"), ("shift+b", "B"), ("+", "plus"), ("F12", "f12"), ("ctrl + Del", "ctrl+delete")],
)
def test_a_key_is_read_as_people_write_it(written, key):
    assert read_keys({"main_screen": {"inbox": written}}) == ({"Main screen.inbox": [key]}, [])


def test_punctuation_is_shown_as_itself():
    for character in string.punctuation:
        [[key]] = read_keys({"help": {"page_up": character}})[0].values()
        assert key_name(key) == character


@settings(max_examples=150, derandomize=True)
@given(st.text(max_size=8) | st.from_regex(r"((ctrl|alt|shift|x)\+){0,3}.{0,2}", fullmatch=True))
def test_any_text_is_one_key_or_a_mistake(written):
    rebound, mistakes = read_keys({"help": {"page_up": written}})
    assert mistakes or re.fullmatch(r"[^,\s]+", *rebound["Help.page_up"])


def test_check_gives_the_line_of_each_bad_key_and_the_agents_work_on(home):
    lines = {
        'inbx = "I"': 'did you mean "inbox"',
        'quit = "control-q"': "is not a key",
        'drawer = "n"': "also the key of main_screen.new_workspace",
        'help = "ctrl+i"': "as tab",
        "[ui.keys.flet]": 'did you mean "fleet"',
    }
    home.configure(tables="\n".join(["[ui.keys.main_screen]", *lines]))
    written = home.paths.config_file.read_text().splitlines()
    errors = {written[error["line"] - 1]: error["message"] for error in home.json("check", code=2)}
    assert errors.keys() == lines.keys()
    assert all(words in errors[line] for line, words in lines.items())
    home.workspace()
    home.start()
    assert home.run().status == "ok"

    home.configure(tables='[ui]\ntheme = "ligth"')
    [error] = home.json("check", code=2)
    assert home.paths.config_file.read_text().splitlines()[error["line"] - 1] == 'theme = "ligth"'
    assert 'did you mean "light"' in error["message"]


async def test_rebound_keys_work_and_show_in_the_footer_and_the_help():
    keys = {"main_screen": {"help": ["d", "ctrl+t"], "drawer": "?", "inbox": []}}
    async with drive(wear(still_app(), keys=keys)) as ui:
        await ui.sees("? drawer", "d help", "Message the agent")
        assert " inbox" not in ui.text.splitlines()[-1]
        await ui.press("i", "f2")
        assert len(ui.app.screen_stack) == 1
        await ui.press("d")
        await ui.sees("d ctrl+t", "Card above")
        await ui.press("escape", "enter", *"did")
        await ui.sees(" did ", "ctrl+t help")
        await ui.press("ctrl+t")
        await ui.sees("─ Keys ")


async def test_a_bad_binding_leaves_the_default_keys_and_says_so():
    async with drive(wear(still_app(), keys={"main_screen": {"inbox": "B", "quit": "nope"}})) as ui:
        await ui.sees("The default keys apply", "i inbox")


async def test_a_click_on_the_footer_runs_its_action():
    async with drive(still_app(), (80, 24)) as ui:
        await ui.click("? help")
        await ui.sees("─ Keys ")
        await ui.click("esc close")
        await ui.loses("─ Keys ")
        await ui.click("enter chat")
        await ui.sees("Message the agent")


async def test_the_palette_runs_commands_and_jumps_to_workspaces():
    async with drive(still_app(), (80, 24)) as ui:
        await ui.press(":", *"[/zz")
        await ui.sees("Nothing matches")
        await ui.press("enter", "escape", ":", *"certs", "enter", *"xq typed ahead")
        await ui.sees("xq typed ahead")
        assert ui.app.screen.grid.selected == "certs"
        await ui.press("ctrl+p", *"show keys", "enter")  # its own key, `?`, is text here
        await ui.sees("─ Keys ")
        await ui.press(":", *"翻訳", "enter")
        await ui.sees("─ 翻訳 [b] ", "Message the agent")
        assert len(ui.app.screen_stack) == 1
