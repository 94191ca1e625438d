"""One row of the table of keys."""

import re
from typing import NamedTuple

_ARGUMENT_WORDS = {
    "0,-1": "up",
    "0,1": "down",
    "-1,0": "left",
    "1,0": "right",
    "-1": "back",
    "1": "forward",
    "True": "yes",
    "False": "no",
}
_SETTINGS = {"jump(0)": "first", "jump(-1)": "last"}


def slug(words: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", words.lower()))


class Action(NamedTuple):
    name: str
    """Runs the method `action_NAME` of the widget that its scope is bound to."""
    keys: str
    label: str
    """For the footer; without one it is only in the help and the palette."""
    help: str

    @property
    def setting(self) -> str:
        """Its name in `[ui.keys]`."""
        method, _, argument = self.name.removeprefix("app.").removesuffix(")").partition("(")
        words = f"{'' if method == 'go' else method} {_ARGUMENT_WORDS.get(argument, argument)}"
        return _SETTINGS.get(self.name) or slug(words)
