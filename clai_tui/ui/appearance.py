"""Puts `[ui]`'s theme and ASCII mode, and NO_COLOR, into effect."""

import os
from collections.abc import Sequence
from typing import Any

from textual.app import App
from textual.filter import LineFilter, Monochrome

from clai_tui.config.models.ui import UiSettings
from clai_tui.ui.filters import Ascii, NothingEmpty, TerminalColours
from clai_tui.ui.look import roles
from clai_tui.ui.themes import theme_named


class Appearance:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._colourless = bool(os.environ.get("NO_COLOR"))
        self._filters: list[LineFilter] = []
        self._has_roles = False

    def wear(self, ui: UiSettings) -> None:
        app, name = self._app, "terminal" if self._colourless else ui.theme
        theme = theme_named(name)
        if self._has_roles:
            app.console.pop_theme()
        app.console.push_theme(roles(theme))
        self._has_roles = True
        app.register_theme(theme)
        app.theme = theme.name
        self._filters = [NothingEmpty()]
        if name == "terminal":
            self._filters.append(TerminalColours(self._colourless))
        if ui.ascii:
            self._filters.append(Ascii())

    def filters(self, textuals: Sequence[LineFilter]) -> list[LineFilter]:
        """Textual's answer to NO_COLOR still paints, in shades of grey."""
        return [*(each for each in textuals if not isinstance(each, Monochrome)), *self._filters]
