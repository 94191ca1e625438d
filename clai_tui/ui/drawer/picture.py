"""An image in half blocks, which need nothing of the terminal, of SSH or of tmux."""

from rich.color import Color
from rich.style import Style
from rich.text import Text

from clai_tui.protocol.artifacts import Picture
from clai_tui.ui.chat.entries import Entry

Rgb = tuple[int, ...]
_SHADES = " .:-=+*#%@"
_PAPER = 255
"""Behind what is transparent, as in a browser."""


def picture_entries(picture: Picture, *, shaded: bool, dark: bool) -> list[Entry]:
    """`shaded` draws with characters instead of colours."""
    rows = range(0, picture.height, 2)
    return [Entry(f"picture:{y}", _draw_row, (picture, y, shaded, dark)) for y in rows]


def _pixel(picture: Picture, x: int, y: int) -> Rgb:
    start = 4 * (y * picture.width + x)
    *colour, alpha = picture.rgba[start : start + 4]
    return tuple((part * alpha + _PAPER * (255 - alpha)) // 255 for part in colour)


def _draw_row(width: int, picture: Picture, y: int, shaded: bool, dark: bool) -> Text:
    row = Text(" " * ((width - picture.width) // 2), no_wrap=True)
    for x in range(picture.width):
        pair = [_pixel(picture, x, line) for line in range(y, min(y + 2, picture.height))]
        if shaded:
            light = sum(0.3 * red + 0.59 * green + 0.11 * blue for red, green, blue in pair) / len(pair) / 256
            row.append((_SHADES if dark else _SHADES[::-1])[int(light * len(_SHADES))])
        else:
            row.append("▀", Style.from_color(*(Color.from_rgb(*pixel) for pixel in pair)))
    return row
