"""What `clai upgrade` asks of the runtime."""

from clai_tui.protocol.commands import Command

INSTALLER_LOCK = "installer.lock"
"""In the state folder. Held while clai's files are being replaced."""


class HandOver(Command[None], frozen=True):
    """Finish the steps under way, wait for `clai upgrade` to install, and restart. Runs then continue."""
