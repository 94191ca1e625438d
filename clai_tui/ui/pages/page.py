"""What the pages have in common: the bar that leads to the others, and a filter."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.protocol.commands import WaitRun
from clai_tui.protocol.errors import ClaiError
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.footer import Footer
from clai_tui.ui.link import Link, Page
from clai_tui.ui.look import passage
from clai_tui.ui.pages import PAGES, open_page
from clai_tui.ui.pages.refresher import Refresher
from clai_tui.ui.pages.switch import Switch
from clai_tui.ui.pages.table import Table
from clai_tui.ui.settings.entries import TextField
from clai_tui.ui.window import Window


def put(label: Static, text: Text) -> None:
    """Repaints only on a change."""
    if text != label.content:
        label.update(text)


class FilterField(TextField):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Page filter")

    def __init__(self, keep: Callable[[], None]) -> None:
        super().__init__(placeholder="Words that a row must hold")
        self._keep = keep
        self.display = False

    def action_keep(self) -> None:
        self._keep()


class PageScreen(Window[None]):
    AUTO_FOCUS = "TableRows"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Pages")
    DEFAULT_CSS = """
    PageScreen { align: left top; }
    PageScreen > Horizontal { height: 1; }
    PageScreen > #bar { background: $surface; }
    PageScreen #summary { width: 1fr; text-align: right; padding: 0 1; }
    PageScreen #summary { text-wrap: nowrap; text-overflow: ellipsis; }
    PageScreen #trouble { padding: 0 1; max-height: 3; display: none; }
    PageScreen .pane { border: round $panel; border-title-color: $foreground 60%; border-title-style: bold; }
    PageScreen .pane { border-subtitle-color: $foreground 60%; }
    PageScreen .pane:focus-within { border: round $primary; border-title-color: $primary; }
    """
    PAGE: ClassVar[Page]

    def __init__(self, link: Link) -> None:
        super().__init__(self.PAGE)
        self.link = link
        self._pages = Switch(self.PAGE, partial(open_page, link))
        self._summary, self._trouble = Static(id="summary"), Static(id="trouble")
        self._filter = FilterField(self._leave_filter)
        self._refreshers: list[Refresher] = []
        self._errors: dict[object, str] = {}

    @property
    def filtered(self) -> Table[Any]:
        """The table that the filter narrows."""
        raise NotImplementedError

    def switches(self) -> Iterable[Widget]:
        """Shown in a line below the bar."""
        return ()

    def compose(self) -> ComposeResult:
        yield Horizontal(self._pages, self._summary, id="bar")
        if switches := list(self.switches()):
            yield Horizontal(*switches)
        yield from (self._trouble, self._filter, *self.contents(), Footer())

    def on_mount(self) -> None:
        self.link.changed.subscribe(self, self._notice_change)
        self.link.restyled.subscribe(self, self._notice_change)
        self._label_pages()
        for refresher in self._refreshers:
            self.run_worker(refresher.run)  # type: ignore[arg-type]

    def keep_fresh(self, load: Callable[[], Awaitable[None]], live: Callable[[], bool] = bool) -> Refresher:
        """Before mounting. `live` says whether what is shown changes even though no card does."""

        async def guarded() -> None:
            try:
                if self.is_active:
                    await load()
                self._errors.pop(load, None)
            except ClaiError as error:
                self._errors[load] = str(error)
            put(self._trouble, passage(next(iter(self._errors.values()), ""), "error"))
            self._trouble.display = bool(self._errors)

        self._refreshers.append(refresher := Refresher(guarded, live))
        return refresher

    def summarise(self, *parts: Text) -> None:
        put(self._summary, Text(" · ", "muted").join(part for part in parts if part))

    def do(self, work: Callable[..., Awaitable[object]], *arguments: Any) -> None:
        """In the background; then the page is read again."""
        self.link.attempt_then(partial(work, *arguments), self.reload)

    def reload(self) -> None:
        self.hold_paint()
        for refresher in self._refreshers:
            refresher.now()

    def on_screen_resume(self) -> None:
        self.reload()

    def open_run(self, run: str) -> None:
        async def show() -> None:
            from clai_tui.ui.chat.transcript import RunWindow

            found = await self.link.call(WaitRun(run, timeout=0))
            if self.is_active:
                self.app.push_screen(RunWindow(self.link, found))

        self.link.attempt(show, self)

    def _notice_change(self, _: None) -> None:
        self._label_pages()
        for refresher in self._refreshers:
            refresher.soon()

    def _label_pages(self) -> None:
        labels = {name: f"{key_for('Pages', f'open_page({name!r})')} {name.title()}" for name in PAGES}
        if waiting := len(self.link.fleet.inbox):
            labels["inbox"] += f" ({waiting:,})"
        self._pages.offer(labels)

    # The filter

    @property
    def is_filtering(self) -> bool:
        return self._filter.display

    @on(Input.Changed)
    def _narrow(self) -> None:
        self.filtered.narrow(self._filter.value)

    def _leave_filter(self) -> None:
        self._narrow()
        self.set_focus(self.filtered.rows)
        self._filter.display = bool(self._filter.value)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "filter" or self.focused is not self._filter

    def action_filter(self) -> None:
        self._filter.display = True
        self.set_focus(self._filter)

    def clear_filter(self) -> None:
        self._filter.value = ""
        self._leave_filter()

    def action_close(self) -> None:
        if self.is_filtering:
            self.clear_filter()
        else:
            super().action_close()

    def action_open_page(self, name: Page) -> None:
        open_page(self.link, name)
