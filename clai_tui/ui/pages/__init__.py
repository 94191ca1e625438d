"""The fleet-wide pages. Importing this loads none of them."""

from importlib import import_module

from clai_tui.ui.link import Link, Page

PAGES: dict[Page, tuple[str, str]] = {
    "inbox": ("inbox.screen", "InboxScreen"),
    "schedules": ("pages.schedules", "SchedulesPage"),
    "usage": ("pages.usage", "UsagePage"),
    "pipelines": ("pages.pipelines", "PipelinesPage"),
}


def open_page(link: Link, name: Page) -> None:
    """A page that is on top gives way to it."""
    from clai_tui.ui.pages.page import PageScreen

    module, screen = PAGES[name]
    page = getattr(import_module(f"clai_tui.ui.{module}"), screen)
    if not isinstance(link.app.screen, PageScreen):
        link.app.push_screen(page(link))
    elif not isinstance(link.app.screen, page):
        link.app.switch_screen(page(link))
