"""What goes over ssh: after the bridge's greeting, frames of one line of JSON and `size` bytes."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clai_tui.protocol.api import Token

GREETING = b"clai-bridge "
"""Begins the first line that is not a login script's. The dialect and clai's version follow."""
DIALECT = 1
LARGEST_FRAME = 96 << 20
TOKEN_HEADER = "Clai-Relayed-Token"

REPLY, OPENED, EVENTS, ENDED = 200, 202, 206, 204
"""Any other status is an error's."""


class RelayedToken(Token, frozen=True, kw_only=True):
    """Another runtime's, which has checked it. It only narrows what the owner of the socket may do."""


class Head(Struct, frozen=True, omit_defaults=True):
    id: int
    size: Annotated[int, Meta(ge=0, le=LARGEST_FRAME)] = 0
    route: str = ""
    """To the host. Without one, the request `id` is dropped."""
    streams: bool = False
    token: Token | None = None
    status: int = 0
    """From the host."""


def frame(head: Head, body: bytes = b"") -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(head, size=len(body))) + b"\n" + body
