"""Making way for an upgrade."""

import sys

from clai_tui.protocol.upgrade import HandOver
from clai_tui.server.context import Context


def hand_over(context: Context, command: HandOver) -> None:
    context.lifecycle.hand_over(sys.executable)
