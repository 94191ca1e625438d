"""The application: its theme, its keys, and its link to the runtime."""

import traceback
from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.text import Text
from textual import events
from textual.app import App
from textual.dom import NoScreen
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets._toast import ToastRack
from textual.worker import WorkerFailed

from clai_tui.client.connection import Client
from clai_tui.config.models.ui import UiSettings
from clai_tui.ui.appearance import Appearance
from clai_tui.ui.keymap import Keymap
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.main_screen import MainScreen
from clai_tui.ui.wording import Clock

_MOST_TOASTS = 3
_AFTER_A_FAULT = "This is a fault of the UI alone: the agents keep working. `clai` opens it again."


class ClaiApp(App[None]):
    TITLE = "clai"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-background: $background; scrollbar-color: $panel; }
    ToastRack { dock: top; align: right top; margin: 2 0 0 0; }
    Toast { width: 50; max-width: 90%; padding: 0 1; background: $panel; }
    .-theme-clai-terminal OptionList > .option-list--option-highlighted { text-style: bold; }
    """

    def __init__(self, client: Client, banner: str | None = None, clock: Clock | None = None) -> None:
        super().__init__()
        self.link = Link(self, client, clock or Clock())
        self.link.on_ui = self._ui_changed
        self.key_order = self.link.key_order
        self.keymap = Keymap()
        self._appearance = Appearance(self)
        self._banner = banner
        self._today = self.link.clock.now().date()
        self.animation_level = "none"
        self.start_with(UiSettings())

    def start_with(self, ui: UiSettings) -> None:
        """Before the app runs, so that its first paint is in the right theme."""
        self.link.ui = self._worn = ui
        self.mouse_on = ui.mouse
        self._appearance.wear(ui)
        self._key_mistakes = self.keymap.rebind(ui.keys)

    def _ui_changed(self) -> None:
        before, ui = self._worn, self.link.ui
        self._worn = ui
        if ui.mouse != before.mouse:
            self._report_mouse(ui.mouse)
        if ui.keys != before.keys:
            self._key_mistakes = self.keymap.rebind(ui.keys)
            self._tell_key_mistakes()
        if (ui.theme, ui.ascii, ui.keys) != (before.theme, before.ascii, before.keys):
            self._appearance.wear(ui)
            self.call_later(self._redraw)  # after Textual has read the theme

    def _redraw(self) -> None:
        from textual.widgets import Static

        from clai_tui.ui.rows import Rows

        self.link.restyled.publish(None)
        for screen in self.screen_stack:
            screen.refresh_bindings()
            for widget in screen.walk_children(Widget, with_self=True):
                widget.notify_style_update()
                widget.refresh()
                if isinstance(widget, Static):  # it keeps its text with the roles turned into colours
                    widget.update(widget.content)
                elif isinstance(widget, Rows):
                    widget.redraw()

    def _tell_key_mistakes(self) -> None:
        if self._key_mistakes:
            words = f"The default keys apply: {self._key_mistakes[0]} (see Keys in the settings)"
            self.link.tell(words, failed=True)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._appearance.filters(super().get_line_filters())

    @property
    def _background_screens(self) -> list[Screen[Any]]:
        """Textual would send all of an opaque window again whenever the screen below it changes."""
        stack = self._screen_stack
        return [] if stack and stack[-1].styles.background.a == 1 else super()._background_screens

    def _handle_exception(self, error: Exception) -> None:
        """Work may end just as the window that would show it closes."""
        if not (isinstance(error, WorkerFailed) and isinstance(error.error, NoScreen)):
            super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual's own report shows local variables, such as a key that was typed in a form."""
        error = self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception
        report = "".join(traceback.format_exception(error))
        self._exit_renderables.append(Text(f"{report}\n{_AFTER_A_FAULT}"))
        self._close_messages_no_wait()

    def get_default_screen(self) -> Screen[None]:
        return MainScreen(self.link, self._banner)

    def on_mount(self) -> None:
        self._follower = self.link.follow_fleet()
        self.run_worker(self.key_order.release_forever())
        self.set_interval(60, self._notice_midnight)
        self._tell_key_mistakes()

    def _notice_midnight(self) -> None:
        """Times of today are shown without their day."""
        if self._today != (today := self.link.clock.now().date()):
            self._today = today
            self._redraw()

    def on_unmount(self) -> None:
        self._follower.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown | events.Paste) and not event.is_forwarded:
            self.link.on_act()
            if isinstance(event, events.MouseDown) and self._lands_on_what_is_gone(event):
                return
        if not self.key_order.holds(event):
            if isinstance(event, events.Key) and not event.is_forwarded:
                self.keymap.apply(self.screen)
            await super().on_event(event)

    def _lands_on_what_is_gone(self, event: events.MouseDown) -> bool:
        """Such as a toast that has just expired. Until the next layout Textual finds it, and fails on it."""
        return any(not widget.is_attached for widget, _ in self.screen.get_widgets_at(event.x, event.y))

    def _refresh_notifications(self) -> None:
        """Only the latest toasts stay, so that a burst of alerts does not bury the cards they are about."""
        toasts = list(self._notifications)
        alerts = [toast for toast in toasts if toast.severity == "warning"]
        others = [toast for toast in toasts if toast.severity != "warning"]
        for toast in (*alerts[:-1], *others[:-_MOST_TOASTS]):
            del self._notifications[toast]
        super()._refresh_notifications()
        self.call_later(self._drop_toast_holders)

    def _drop_toast_holders(self) -> None:
        """Textual leaves the holder of a toast that goes early, and each pushes later toasts down a line."""
        wanted = set(map(ToastRack._toast_id, self._notifications))
        for rack in (rack for screen in self.screen_stack for rack in screen.query_children(ToastRack)):
            for holder in rack.children:
                if holder.id not in wanted:
                    holder.remove()

    def copy_to_clipboard(self, text: str) -> None:
        """What Textual's own fields copy goes the same way as the rest."""
        self.link.copy(text)

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.link.copy(text)

    def _report_mouse(self, on: bool) -> None:
        from clai_tui.ui.terminal import report_mouse

        self.mouse_on = on
        report_mouse(self, on)
        self.screen.refresh_bindings()

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "palette" or not self.screen.has_class("dialog")

    def action_help(self) -> None:
        from clai_tui.ui.help import HelpScreen

        if not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(each.scope for each in self.keymap.available(self.screen)))

    def action_palette(self) -> None:
        from clai_tui.ui.palette import open_palette

        open_palette(self.link, self.keymap.available(self.screen))

    def action_toggle_mouse(self) -> None:
        self._report_mouse(not self.mouse_on)
        self.link.tell("The mouse is on." if self.mouse_on else "The mouse is off: the terminal selects.")

    def action_save_copied(self) -> None:
        from clai_tui.ui.terminal import save_text

        async def save() -> None:
            path = await in_thread(partial(save_text, self.link.client.paths.state, self.clipboard))
            self.notify(f"Saved as {path}", timeout=30, markup=False)

        if self.clipboard:
            self.link.attempt(save)
        else:
            self.link.tell("Copy something first.")
