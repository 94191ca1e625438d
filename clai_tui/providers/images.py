"""An image, in each of the forms that APIs and coding CLIs take."""

import base64
from typing import Any

from clai_tui.protocol.messages import Image


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{_encoded(image)}"


def messages_block(image: Image) -> dict[str, Any]:
    source = {"type": "base64", "media_type": image.media_type, "data": _encoded(image)}
    return {"type": "image", "source": source}


def mcp_block(image: Image) -> dict[str, Any]:
    """ACP has the same."""
    return {"type": "image", "mimeType": image.media_type, "data": _encoded(image)}


def _encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()
