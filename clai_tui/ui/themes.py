"""The colours of each theme."""

from textual.theme import Theme

from clai_tui.config.models.ui import ThemeName

_PARTS = "primary secondary accent warning error success foreground background surface panel"
_COLOURS: dict[ThemeName, str] = {
    "dark": "7aa2f7 7dcfff bb9af7 e0af68 f7768e 9ece6a d0d6f0 16161e 1e2030 2f344d",
    "light": "2455c3 0b6e8a 7a3fc0 8f5a00 c0223f 2d7020 1f2335 fafafc eceef4 d3d8e8",
    "gruvbox": "83a598 8ec07c d3869b fabd2f fb4934 b8bb26 ebdbb2 1d2021 282828 45403d",
    "solarized-light": "1e6fa8 1b7a73 5b5fb5 876600 c42b28 5f6e00 073642 fdf6e3 eee8d5 ddd6c1",
    # Never seen: `filters.TerminalColours` turns each into one of the terminal's own.
    "terminal": "0000ff 00ffff ff00ff ffff00 ff0000 00ff00 ffffff 000000 080808 404040",
}
_LIGHT = ("light", "solarized-light")


def theme_named(name: ThemeName) -> Theme:
    parts = {part: f"#{colour}" for part, colour in zip(_PARTS.split(), _COLOURS[name].split(), strict=True)}
    variables = {"text-muted": f"{parts['foreground']} {72 if name in _LIGHT else 62}%"}
    return Theme(f"clai-{name}", dark=name not in _LIGHT, variables=variables, **parts)  # type: ignore[arg-type]
