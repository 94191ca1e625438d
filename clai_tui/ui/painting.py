"""A screen that is painted once it has settled, and not at each step of the way."""

import time
from typing import TYPE_CHECKING, cast

from textual.screen import Screen

from clai_tui.ui.footer import Footer
from clai_tui.ui.timers import after

if TYPE_CHECKING:
    from clai_tui.ui.app import ClaiApp

_CALM_SECONDS, _LONGEST_HOLD_SECONDS = 0.005, 0.1


class SettlingScreen[R](Screen[R]):
    """Textual paints after each layout: three to six times as a window opens, all of it sent over SSH."""

    _held_since: float | None = None
    _stirred = False

    def on_mount(self) -> None:
        self.hold_paint()

    def on_screen_resume(self) -> None:
        self.hold_paint()

    def hold_paint(self) -> None:
        """Much is about to change. Wait, briefly, for the layout and for the runtime's replies."""
        if self._held_since is None:
            self._held_since, self._stirred = time.monotonic(), False
            after(_CALM_SECONDS, self, self._paint_if_calm)

    def _paint_if_calm(self) -> None:
        busy = self._stirred or cast("ClaiApp", self.app).link.calls_under_way
        self._stirred = False
        if busy and time.monotonic() < (self._held_since or 0) + _LONGEST_HOLD_SECONDS:
            after(_CALM_SECONDS, self, self._paint_if_calm)
        else:
            self._held_since = None
            self.query(Footer).refresh()  # any widget's repaint brings all that is due

    def _compositor_refresh(self) -> None:
        if self._held_since is not None and self.is_active:
            self._stirred = True
            self._dirty_widgets.clear()  # the compositor has their regions
        else:
            super()._compositor_refresh()
