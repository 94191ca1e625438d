"""Colours, and the symbol of each state. Text names a role, such as "muted"; the theme gives its colour."""

from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from rich.theme import Theme as Roles
from textual.color import Color
from textual.theme import Theme

from clai_tui.protocol.plain_text import one_line, printable
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import key_for


def code_theme(console: Console) -> str:
    """The Pygments style that suits the ground of code."""
    ground = Color.from_rich_color(console.get_style("code").bgcolor)
    return "one-dark" if ground.brightness < 0.5 else "xcode"


def roles(theme: Theme) -> Roles:
    text, ground = Color.parse(theme.foreground or "white"), Color.parse(theme.background or "black")
    muted, faint = (ground.blend(text, part).hex for part in ((0.62, 0.27) if theme.dark else (0.72, 0.35)))
    return Roles(
        {
            "muted": muted,
            "faint": faint,
            "primary": theme.primary,
            "busy": f"{theme.secondary}",
            "accent": f"{theme.accent}",
            "good": f"{theme.success}",
            "warning": f"{theme.warning}",
            "error": f"{theme.error}",
            "key": f"bold {theme.primary}",
            "selected": f"on {theme.panel}",
            "code": f"on {theme.surface}",
            "badge": f"bold {ground.hex} on {theme.primary}",
            "badge.warning": f"bold {ground.hex} on {theme.warning}",
            "badge.error": f"bold {ground.hex} on {theme.error}",
            "markdown.code": f"{theme.secondary}",
            "markdown.block_quote": muted,
            "markdown.hr": faint,
            "markdown.link": "underline",
            "markdown.link_url": muted,
            "markdown.item.bullet": theme.primary,
            "markdown.item.number": theme.primary,
            "markdown.table.border": faint,
            "markdown.table.header": "bold",
            **{f"markdown.h{level}": f"bold {theme.primary}" for level in range(1, 7)},
        }
    )


class Mark(NamedTuple):
    symbol: str
    role: str


MARKS = {
    "idle": Mark("○", "muted"),
    "queued": Mark("◌", "busy"),
    "running": Mark("●", "busy"),
    "waiting": Mark("?", "warning"),
    "ok": Mark("✓", "good"),
    "quiet": Mark("·", "good"),
    "alert": Mark("!", "accent"),
    "warnings": Mark("▲", "warning"),
    "blocked": Mark("■", "error"),
    "failed": Mark("✗", "error"),
    "broken": Mark("≠", "error"),
    "cancelled": Mark("□", "muted"),
    "skipped": Mark("»", "muted"),
    "missed": Mark("–", "warning"),
}

DIFF_ROLES = {"+": "good", "-": "error", "@": "muted"}
"""By the first character of a diff's line."""


def state(name: str) -> Text:
    symbol, role = MARKS[name]
    return Text(f"{symbol} {name}", role)


def outcome(run: Run) -> Text:
    return Text.assemble(state(run.outcome), (f" ×{run.count}" if run.count > 1 else "", "muted"))


def line(text: str, role: str = "") -> Text:
    """Outside text as one literal line."""
    return Text(one_line(text, 400), role, no_wrap=True, overflow="ellipsis")


def passage(text: str, role: str = "") -> Text:
    """Outside text as literal lines."""
    return Text.assemble((printable(text), role), overflow="fold")


def fit(left: Text, right: Text, width: int, fill: str = " ", role: str = "") -> Text:
    """Exactly `width` cells, with one text at each end. The left one gives way."""
    left, right = left.copy(), right.copy()
    right.truncate(max(width - 6, 1), overflow="ellipsis")
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis")
    gap = fill * (width - left.cell_len - right.cell_len)
    return Text.assemble(left, (gap, role), right, no_wrap=True, overflow="crop")


def hint(action: str, words: str, scope: str = "Main screen") -> Text:
    return Text.assemble(("Press ", "muted"), (key_for(scope, action), "key"), (f" to {words}.", "muted"))


def advice(words: str, *hints: Text) -> Text:
    """For an empty list: why, and what to do next."""
    return Text("\n").join([Text.assemble((words, "muted")), *hints])
