"""A program: a file on stdin, its readable form on stdout. A bomb exhausts this process, not the runtime."""

import re
import resource
import sys
from contextlib import suppress

SECONDS = 10
_MEMORY = 1 << 30
_LARGEST_RESULT = 64 << 20
_MOST_PIXELS = 64_000_000
_DEEPEST_HTML = 20_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "ICO")
"""Pillow knows more, some of them by running other programs."""
_ESCAPE = rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|\\u(?!d[89a-f])...."
"""Many programs write every letter outside ASCII as one."""


def _json() -> bytes:
    from msgspec import json

    def readable(escapes: re.Match[bytes]) -> bytes:
        text: str = json.decode(b'"%s"' % escapes[0])
        return text.encode() if text.isprintable() and not text.isascii() else escapes[0]

    indented = json.format(sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf"), indent=2)
    return re.sub(_ESCAPE, readable, indented)


def _html() -> bytes:
    from clai_tui.tools.web_markdown import to_markdown

    sys.setrecursionlimit(_DEEPEST_HTML)
    return to_markdown(sys.stdin.buffer.read(), "", None).encode(errors="replace")


def _image(width: str, height: str) -> bytes:
    """A line with the scaled size and a description, then the pixels."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = None  # checked below, with a clearer message
    try:
        image = Image.open(sys.stdin.buffer, formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
    about = f"{image.format}, {image.width:,} x {image.height:,}"
    if image.width * image.height > _MOST_PIXELS:
        raise ValueError(f"{about} is over {_MOST_PIXELS:,} pixels")
    image.draft(None, (2 * int(width), 2 * int(height)))
    ImageOps.exif_transpose(image, in_place=True)
    small = image.convert("RGBA")
    small.thumbnail((int(width), int(height)))
    return f"{small.width} {small.height} {about}\n".encode() + small.tobytes()


def main(kind: str, *size: str) -> None:
    for limit, most in ((resource.RLIMIT_AS, _MEMORY), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # it is lower already, or this is macOS
            resource.setrlimit(limit, (most, most))
    try:
        result = _image(*size) if kind == "image" else _json() if kind == "json" else _html()
        if len(result) > _LARGEST_RESULT:
            raise MemoryError
    except MemoryError, RecursionError:
        sys.exit("it is too large or too deeply nested")
    except Exception as error:  # decoders raise all kinds
        sys.exit(str(error))
    sys.stdout.buffer.write(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
