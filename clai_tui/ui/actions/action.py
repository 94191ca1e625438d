"""One row of the table of keys."""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    """Runs the method `action_NAME` of the widget that its scope is bound to."""
    keys: str
    label: str
    """For the footer; without one it is only in the help."""
    help: str
