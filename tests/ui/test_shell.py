"""Themes and ASCII mode, and several UIs on one runtime."""

import gc
import weakref

import pytest
from rich.cells import cell_len
from textual.color import Color

from clai_tui.config.models.ui import THEMES
from clai_tui.ui.app import ClaiApp
from clai_tui.ui.confirm import Confirm
from clai_tui.ui.filters import spell_out_symbols, to_ascii
from clai_tui.ui.look import MARKS, roles
from clai_tui.ui.themes import theme_named
from tests.ui.driver import drive, open_ui, wear
from tests.ui.still_fleet import still_app

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _in_colour(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("TMUX", raising=False)  # or a copy would fill the developer's buffer


def styles(ui):
    strips = ui.app.screen._compositor.render_strips()
    return {segment.style for strip in strips for segment in strip if segment.style and segment.text.strip()}


def colours(ui):
    return {colour for style in styles(ui) for colour in (style.color, style.bgcolor) if colour}


async def test_ascii_mode_leaves_only_the_users_own_letters_and_moves_nothing():
    async with drive(wear(still_app(), ascii=True), (200, 60)) as ui:
        await ui.sees("Report: alert", "翻訳")
        await ui.press("enter", *"déjà")
        await ui.sees("déjà")
        for keys in ([], ["ctrl+p"], ["escape", "f1"], ["escape", "f2"]):
            await ui.press(*keys)
            assert {character for character in ui.text if not character.isascii()} <= set("翻訳éà")
            assert {cell_len(line) for line in ui.text.splitlines()} == {200}


@pytest.mark.parametrize(
    "text", ["他说：“约翰·史密斯……”", "« déjà vu » – ça va", "⚠️ ❤️ ✅ 🎉", "Привет — мир"]
)
def test_ascii_mode_keeps_peoples_own_writing(text):
    assert to_ascii(f"│ {text} ▸") == f"| {text} >"


def test_a_spelled_out_symbol_cannot_pass_for_shell_syntax():
    assert to_ascii(spell_out_symbols("echo “é ■")) == r"echo \u201cé \u25a0"


async def test_the_palette_reaches_every_page_and_each_is_drawn_in_ascii(home):
    home.workspace()
    home.start()
    home.run()
    async with drive(wear(ClaiApp(home.client), ascii=True)) as ui:
        for typed, text in {
            "usage": "Usage",
            "schedules": "Schedules",
            "appearance": "Theme",
            "pipelines page": "Pipelines",
            "workspace settings budget": "Budget",
            "inbox": "Inbox",
        }.items():
            below = ui.app.screen
            await ui.press("ctrl+p", *typed, "enter")
            await ui.until(lambda b=below: ui.app.screen_stack[1:] == [ui.app.screen] != [b], typed)
            await ui.sees(text)
            assert ui.text.isascii()


async def test_the_states_differ_in_ascii_too():
    async with drive(wear(still_app(), ascii=True), (200, 200)) as ui:
        await ui.press("?")
        await ui.sees("States")
        words = ui.text.partition("States")[2].split()
        assert len({words[words.index(state) - 1] for state in MARKS}) == len(MARKS)


@pytest.mark.parametrize("size", [(23, 12), (41, 12)])
async def test_wide_characters_in_narrow_columns_are_measured_in_cells(size):
    async with drive(still_app(), size) as ui:
        for keys in (["end"], [":", *"翻訳"], ["enter", *"日本語のとても長い入力です" * 2]):
            await ui.press(*keys)
            await ui.sees("翻")
            assert {cell_len(line) for line in ui.text.splitlines()} == {size[0]}


async def test_a_new_theme_leaves_nothing_in_the_old_ones_colours():
    dark = theme_named("dark")
    old = {
        dark.primary,
        dark.error,
        dark.success,
        dark.accent,
        dark.foreground,
        dark.background,
        dark.surface,
    }
    async with drive(still_app(), (200, 60)) as ui:
        await ui.sees("Report: alert", "Checks the work")
        assert old <= {colour.name for colour in colours(ui)}
        ui.app.link.client = wear(still_app(), theme="light").link.client
        await ui.app.link.read_ui()
        await ui.until(lambda: not old & {colour.name for colour in colours(ui)}, "the old colours to go")


async def test_a_theme_chosen_in_the_palette_is_saved_and_restyles_the_open_page(home):
    home.workspace()
    home.start()
    dark_roles = {style.color.name for style in roles(theme_named("dark")).styles.values() if style.color}
    async with open_ui(home) as ui:
        await ui.press(",")
        await ui.sees("Providers")
        await ui.press("ctrl+p", *"theme light", "enter")
        await ui.until(lambda: ui.app.link.ui.theme == "light")
        await ui.until(
            lambda: {colour.name for colour in colours(ui)}.isdisjoint(dark_roles), "the light theme"
        )
    assert 'theme = "light"' in home.paths.config_file.read_text()


async def test_text_selected_with_the_mouse_is_copied():
    async with drive(still_app()) as ui:
        ui.app.push_screen(Confirm("Sure?", "some words to take"))
        await ui.sees("some words")
        y, line = next((y, line) for y, line in enumerate(ui.text.splitlines()) if "some words" in line)
        x = line.index("some words")
        await ui.pilot.mouse_down(offset=(x, y))
        await ui.pilot.hover(offset=(x + 9, y))
        await ui.pilot.mouse_up(offset=(x + 9, y))
        await ui.until(lambda: ui.app.clipboard.startswith("some word"), "the copy")


async def test_the_terminal_theme_uses_only_the_terminals_colours():
    async with drive(wear(still_app(), theme="terminal")) as ui:
        await ui.sees("Report: alert")
        assert {"default", "red", "green", "yellow"} <= {colour.name for colour in colours(ui)}
        await ui.press(":")
        assert all(colour.is_system_defined for colour in colours(ui))


async def test_no_color_paints_nothing_and_still_shows_the_selection(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with drive(wear(still_app(), theme="light")) as ui:
        await ui.sees("Report: alert")
        assert {colour.name for colour in colours(ui)} == {"default"}
        await ui.press(":", *"certs")
        assert {colour.name for colour in colours(ui)} == {"default"}
        strips = ui.app.screen._compositor.render_strips()
        assert any("workspace" in part.text and part.style.reverse for strip in strips for part in strip)


@pytest.mark.parametrize("name", [name for name in THEMES if name != "terminal"])
def test_every_colour_of_a_theme_is_readable_on_its_background(name):
    def luminance(colour):
        linear = [((part + 0.055) / 1.055) ** 2.4 for part in Color.parse(colour).normalized]
        return 0.05 + sum(
            part * weight for part, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True)
        )

    theme = theme_named(name)
    for part in ("primary", "secondary", "accent", "warning", "error", "success", "foreground"):
        darker, lighter = sorted(map(luminance, (getattr(theme, part), theme.background)))
        assert lighter / darker >= 4.5, part


async def test_toasts_that_gave_way_leave_no_gap_above_the_next():
    async with drive(still_app()) as ui:
        rows = []
        for number in range(6):
            ui.app.notify(f"Alarm {number}", severity="warning")
            await ui.sees(f"Alarm {number}")
            await ui.until(lambda: len(ui.app.screen.query("ToastHolder")) == 1)
            await ui.pilot.pause()
            rows.append(ui.text.partition("Alarm")[0].count("\n"))
        assert len(set(rows)) == 1


async def test_a_closed_window_is_freed():
    async with drive(still_app()) as ui:
        closed = weakref.WeakSet()
        for key, text in ((":", "Commands and places"), ("s", "Add a schedule"), ("i", "oldest first")):
            await ui.press(key)
            await ui.sees(text)
            closed.add(ui.app.screen)
            await ui.press("escape")
        await ui.press("?", "escape")
        await ui.until(lambda: gc.collect() >= 0 and not closed, "the windows to be freed")
