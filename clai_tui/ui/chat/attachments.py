"""Images, by their paths on the machine that the UI runs on."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from clai_tui.config.disk import open_regular, read_limited
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.messages import LARGEST_IMAGE, Image

MOST_IMAGES = 20
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
_LISTED = 5000


def locate(typed: str, folder: str) -> str:
    """A terminal quotes or escapes the path of a file that is dropped on it."""
    if len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "'\"":
        typed = typed[1:-1]
    return os.path.join(folder, os.path.expanduser(typed.replace("\\ ", " ")))


def read_image(path: str) -> Image:
    try:
        with open_regular(path) as file:
            data = read_limited(file, LARGEST_IMAGE)
    except OSError as error:
        raise UsageError(f"Cannot attach {path}: {error.strerror}.") from error
    if not (media_type := Image.media_type_of(data)):
        raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image.")
    return Image(media_type, data)


def read_all(attached: list[str], text: str, folder: str) -> tuple[Image, ...]:
    """With the workspace's images that the text names with @. A link that leads outside is not followed."""
    root = Path(os.path.realpath(folder))
    names = (quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(text))
    named = (Path(os.path.realpath(root / name)) for name in names if name.lower().endswith(_SUFFIXES))
    inside = (str(path) for path in named if path.is_relative_to(root) and os.path.isfile(path))
    paths = dict.fromkeys([*map(os.path.realpath, attached), *inside])
    if len(paths) > MOST_IMAGES:
        raise UsageError(f"A message takes {MOST_IMAGES} images at most.")
    return tuple(map(read_image, paths))


def paths_like(typed: str, folder: str) -> list[str]:
    """The images and folders whose path starts so."""
    start = typed.rpartition("/")[2]
    head, found = typed.removesuffix(start), []
    with suppress(OSError), os.scandir(locate(head, folder)) as entries:
        for entry in islice(entries, _LISTED):
            shown = entry.name.startswith(start) and (start or not entry.name.startswith("."))
            if (
                shown
                and entry.name.isprintable()
                and (entry.is_dir() or entry.name.lower().endswith(_SUFFIXES))
            ):
                found.append(head + entry.name + "/" * entry.is_dir())
    return sorted(found)
