"""Names of workspaces and agents, which become file names."""

import re

from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import exact

NAME_RULE = 'use up to 64 letters, digits, "-", "_" and ".", starting with a letter or digit'


def is_name(name: str) -> bool:
    return re.fullmatch(r"[^\W_][\w.-]{0,63}", name) is not None and len(name.encode()) <= 200


def check_name(name: str, what: str) -> None:
    if not is_name(name):
        raise UsageError(f'"{exact(name[:80])}" cannot be the name of this {what}; {NAME_RULE}')


def is_visible_entry(name: str) -> bool:
    """Looser than `is_name`, so that a folder made by hand counts whatever it is called."""
    return 0 < len(name) <= 255 and name.isprintable() and "/" not in name and not name.startswith(".")
