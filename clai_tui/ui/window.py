"""A titled window over the main screen."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, cast

from textual._styles_cache import StylesCache
from textual.app import ComposeResult
from textual.await_remove import AwaitRemove
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from clai_tui.ui.actions import bindings
from clai_tui.ui.footer import Footer
from clai_tui.ui.look import line
from clai_tui.ui.painting import SettlingScreen

if TYPE_CHECKING:
    from clai_tui.ui.app import ClaiApp


class Window[R](SettlingScreen[R | None], ModalScreen[R | None]):
    """Fills the screen; with the class `dialog`, is as small as its contents."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("Windows", "Anywhere")
    DEFAULT_CSS = """
    Window { align: center middle; background: $background; }
    Window > Footer { dock: bottom; }
    Window > #frame { border: round $primary; border-title-style: bold; background: $background; }
    Window.dialog { background: $background 70%; }
    Window.dialog > #frame { width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 1 2; }
    Window.dialog > #frame { overflow-y: auto; }
    """

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def on_mount(self) -> None:
        self.app.call_later(self.app.clear_notifications)  # they would cover it, and some are on their way

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.contents(), id="frame")
        frame.border_title = line(self._heading)
        yield frame
        yield Footer()

    def remove(self) -> AwaitRemove:
        """Textual stops a window's work only after its widgets are gone, which that work may still touch."""
        app = cast("ClaiApp", self.app)
        for node in self.walk_children(with_self=True):
            self.workers.cancel_node(node)
            # A signal keeps its subscribers, and so the whole window, until it is next published.
            for signal in (app.link.changed, app.link.restyled, app.theme_changed_signal):
                signal.unsubscribe(node)
        StylesCache.get_inner_outer.cache_clear()  # its keys hold every line that a widget drew
        return super().remove()

    def close_with(self, result: R | None) -> None:
        """Also what was opened above it meanwhile, such as the help. Closed already, it does nothing."""
        while self in self.app.screen_stack:
            top = self.app.screen
            top.dismiss(result if top is self else None)

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)
