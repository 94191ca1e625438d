"""The last step of drawing, for every widget: symbols to ASCII, and colours to the terminal's own."""

import re
from colorsys import rgb_to_hsv
from functools import cache, lru_cache

from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "-": "─━═╌╍┄┅┈┉╴╶╸╺–—−▔",
    "|": "│┃║╎╏┆┇┊┋╵╷╹╻▏▎▍▌▐▕",
    "o": "○◯◦◇☆°",
    ":": "◌⋮▒",
    "*": "●•★✱",
    "+": "✓✔±",
    "x": "✗✘×✕",
    "^": "▲△▴↑⇡↥",
    "v": "▼▽▾↓⇣↧",
    ">": "▶▷▸►→↪↳»›❯⇒≥",
    "<": "◀◁◂◄←↩↵«‹❮⏎≤",
    "=": "□☐≡▅",
    "%": "≠▆",
    "@": "◆",
    ".": "·∙…⋯░▂",
    "_": "▁",
    ",": "▃",
    "~": "≈▄",
    "!": "⚠",
    "'": "‘’",
    '"': "“”„",
    " ": "\u2800",
}
_OTHERS = {
    "+": (0x2500, 0x2580),  # corners and joints
    "#": (0x2580, 0x25A1),  # blocks
    "*": (0x2190, 0x2200, 0x2300, 0x2400, 0x25A1, 0x27C0),  # arrows, shapes and dingbats
    ".": (0x2801, 0x2900),  # Braille
}


_HUES = ("red", "yellow", "green", "cyan", "bright_blue", "magenta")
_BAR = Style(color="default", bgcolor="default", reverse=True)
_DIM = Style(color="default", bgcolor="default", dim=True)
_CURSOR_IN_A_BAR = Style(color="default", bgcolor="default", underline=True, bold=True)
_PUNCTUATION = "–—‘’“”„«»‹›·…°×±"
_LETTER_BEYOND_ASCII = r"[^\W\d\x00-\x7f]"
_EMOJI_FORM = "(.\ufe0f)"


@cache
def _ascii_table(keep: str = "") -> dict[int, str]:
    """One cell for one cell, so that nothing moves."""
    table = {
        point: plain
        for plain, bounds in _OTHERS.items()
        for start, end in zip(bounds[::2], bounds[1::2], strict=True)
        for point in range(start, end)
        if cell_len(chr(point)) == 1
    }
    table |= {ord(symbol): plain for plain, symbols in _LOOKALIKES.items() for symbol in symbols}
    return {point: plain for point, plain in table.items() if chr(point) not in keep}


def to_ascii(text: str) -> str:
    """Letters of every script stay, with the punctuation among them, and so do emoji."""
    table = _ascii_table(_PUNCTUATION if re.search(_LETTER_BEYOND_ASCII, text) else "")
    parts = re.split(_EMOJI_FORM, text)
    parts[::2] = [part.translate(table) for part in parts[::2]]
    return "".join(parts)


def spell_out_symbols(text: str) -> str:
    """For text to be approved in ASCII mode, where `■` would pass for `#`, and `“` for a quote."""
    table = _ascii_table()
    return "".join(ascii(each)[1:-1] if ord(each) in table else each for each in text)


class NothingEmpty(LineFilter):
    """Textual would send the colours of each empty segment: a third of the bytes of a streaming reply."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [segment for segment in segments if segment.text]


class Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isascii() else Segment(to_ascii(segment.text), segment.style)
            for segment in segments
        ]


class TerminalColours(LineFilter):
    """Over the "terminal" theme. A background becomes reverse video, and grey becomes dim."""

    def __init__(self, colourless: bool) -> None:
        super().__init__()
        self._colourless = colourless

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        looks = [
            style and _stand_in(style.color, style.bgcolor, self._colourless) for _, style, _ in segments
        ]
        cursor = _CURSOR_IN_A_BAR if _BAR in looks else _BAR
        drawn = []
        for (text, style, _), look in zip(segments, looks, strict=True):
            if style and style.reverse and style.color and not style.color.is_default and look == _DIM:
                # A scroll bar, which would glare.
                drawn.append(Segment("┃" * len(text), style + _DIM + Style(reverse=False)))
            else:
                drawn.append(Segment(text, style and style + (cursor if look is _CURSOR_IN_A_BAR else look)))
        return drawn


def _classify(colour: RichColor | None, default: float) -> tuple[str | None, float]:
    """The nearest of the terminal's hues, or None for a grey; and the brightness."""
    if colour is None or colour.is_default:
        return None, default
    hue, saturation, value = rgb_to_hsv(*colour.get_truecolor().normalized)
    return _HUES[round(hue * 6) % 6] if saturation > 0.3 and value > 0.2 else None, value


@lru_cache(1024)
def _stand_in(colour: RichColor | None, ground: RichColor | None, colourless: bool) -> Style:
    (hue, brightness), (ground_hue, ground_brightness) = _classify(colour, 1), _classify(ground, 0)
    if not ground_hue and ground_brightness > 0.7:
        return _CURSOR_IN_A_BAR
    if ground_brightness > 0.2:
        return Style(color=(not colourless and ground_hue) or "default", bgcolor="default", reverse=True)
    return Style(color=(not colourless and hue) or "default", bgcolor="default", dim=brightness < 0.7 or None)
