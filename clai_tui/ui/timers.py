"""A short delay that is never dropped."""

import asyncio
from collections.abc import Callable

from textual.message_pump import MessagePump


def after(seconds: float, node: MessagePump, callback: Callable[[], object]) -> None:
    """Textual's `set_timer` never fires if the process stalls for `seconds` just as the timer starts."""
    asyncio.get_running_loop().call_later(seconds, node.call_later, callback)
