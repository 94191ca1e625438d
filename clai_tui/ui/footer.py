"""The keys that apply just now. A click on one runs it."""

from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual import events
from textual.widget import Widget

from clai_tui.ui.actions import BY_ID, key_for, key_name, keys_of
from clai_tui.ui.keymap import Available

if TYPE_CHECKING:
    from clai_tui.ui.app import ClaiApp

_ALWAYS_SHOWN = ("fleet", "close", "palette", "help")
_GAP = 2


class Footer(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Footer { height: 1; padding: 0 1; background: $surface; }"

    def __init__(self) -> None:
        super().__init__()
        self._text = Text()
        self._targets: list[tuple[range, Available]] = []
        self._lost = False

    @property
    def _clai(self) -> ClaiApp:
        return cast("ClaiApp", self.app)

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._update)
        self._clai.link.changed.subscribe(self, self._notice_loss)
        self._clai.link.restyled.subscribe(self, self._update)

    def on_resize(self) -> None:
        self._update(None)

    def _notice_loss(self, _: None) -> None:
        if self._lost != bool(self._clai.link.lost):
            self._update(None)

    def _update(self, _: object) -> None:
        """Bindings are refreshed far more often than they change."""
        self._lost = bool(self._clai.link.lost)
        if (text := self._lay_out()) != self._text:
            self._text = text
            self.refresh()

    def render(self) -> Text:
        return self._text

    async def on_click(self, event: events.Click) -> None:
        column = event.x - self.styles.padding.left
        if target := next((each for columns, each in self._targets if column in columns), None):
            self.app.call_later(target.run)

    def _lay_out(self) -> Text:
        hints, width = self._hints(), self.size.width
        last = [hints.pop(label) for label in _ALWAYS_SHOWN if label in hints]
        room = width - sum(hint.cell_len + _GAP for hint, _ in last) + _GAP
        text, self._targets = self._badges(), []
        for hint, target in hints.values():
            if text.cell_len + hint.cell_len + _GAP > room:
                break
            self._add(text, hint, target)
        text.pad_right(max(room - text.cell_len, 0))
        for hint, target in last:
            self._add(text, hint, target)
        text.truncate(width, overflow="crop")
        return text

    def _add(self, text: Text, hint: Text, target: Available) -> None:
        self._targets.append((range(text.cell_len, text.cell_len + hint.cell_len), target))
        text.append_text(hint).append(" " * _GAP)

    def _badges(self) -> Text:
        text = Text(no_wrap=True)
        if self._lost and self.screen.is_modal:  # it covers the header, which says more
            text.append(" reconnecting ", "badge.error").append(" ")
        if self._clai.link.ui.mouse and not self._clai.mouse_on:
            text.append(f" mouse off ({key_for('Anywhere', 'app.toggle_mouse')}) ", "badge").append(" ")
        return text

    def _hints(self) -> dict[str, tuple[Text, Available]]:
        """By label; the innermost scope first, and each in the table's order."""
        self._clai.keymap.apply(self.screen)
        active: dict[str, tuple[list[str], Available]] = {}
        for key, (node, binding, *_) in self.screen.active_bindings.items():
            if binding.id in BY_ID and binding.show:
                active.setdefault(binding.id, ([], Available(binding.id, node)))[0].append(key)
        hints: dict[str, tuple[Text, Available]] = {}
        targets = sorted(
            (target for _, target in active.values()), key=lambda each: -len(each.node.ancestors)
        )
        for scope in dict.fromkeys(target.scope for target in targets):
            for id in (id for id in BY_ID if id in active and active[id][1].scope == scope):
                keys, target = active[id]
                key, label = next((key for key in keys_of(id) if key in keys), keys[0]), target.action.label
                hints.setdefault(
                    label, (Text.assemble((key_name(key), "key"), (f" {label}", "muted")), target)
                )
        return hints
