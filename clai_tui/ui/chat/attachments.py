"""Images for a message: by their paths on this machine, or named with @ in the workspace."""

import os
import re
from contextlib import suppress
from itertools import chain, islice

from clai_tui.client.artifacts import download
from clai_tui.client.connection import Client
from clai_tui.config.disk import open_regular, read_limited
from clai_tui.protocol.errors import NotFound, UsageError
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
    return _image(path, data)


def _image(path: str, data: bytes) -> Image:
    if not (media_type := Image.media_type_of(data)):
        raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image.")
    return Image(media_type, data)


def _named_image(client: Client, workspace: str, name: str) -> Image | None:
    """The runtime reads it: the workspace may be on a host, and a link that leads outside is refused."""
    chunks = download(client, workspace, name)
    try:
        first = next(chunks)
    except NotFound, UsageError:
        return None
    if first.size > LARGEST_IMAGE:
        raise UsageError(f"Cannot attach {name}: it is over {LARGEST_IMAGE >> 20} MB.")
    return _image(name, first.data + b"".join(chunk.data for chunk in chunks))


def read_all(client: Client, workspace: str, attached: list[str], text: str) -> tuple[Image, ...]:
    """With the workspace's images that the text names with @."""
    names = dict.fromkeys(quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(text))
    named = (_named_image(client, workspace, name) for name in names if name.lower().endswith(_SUFFIXES))
    images = list(islice(chain(map(read_image, attached), filter(None, named)), MOST_IMAGES + 1))
    if len(images) > MOST_IMAGES:
        raise UsageError(f"A message takes {MOST_IMAGES} images at most.")
    return tuple({image.data: image for image in images}.values())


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
