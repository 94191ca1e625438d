"""The keys that apply just now."""

from rich.text import Text
from textual.widget import Widget

from clai_tui.ui.actions import ACTIONS, key_name
from clai_tui.ui.look import fit

_ALWAYS_SHOWN = ("fleet", "close", "help")


class Footer(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Footer { height: 1; padding: 0 1; background: $surface; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        keys: dict[str, list[str]] = {}
        for key, active in self.screen.active_bindings.items():
            if active.binding.id and active.binding.show:
                keys.setdefault(active.binding.id, []).append(key)
        actions = {f"{scope}.{action.name}": action for scope in ACTIONS for action in ACTIONS[scope]}
        scopes = list(dict.fromkeys(id.partition(".")[0] for id in keys))
        hints = {}
        for id in (id for scope in scopes for id in actions if id in keys and id.startswith(f"{scope}.")):
            key = min(keys[id], key=actions[id].keys.split(",").index)
            hints[actions[id].label] = Text.assemble(
                (key_name(key), "key"), (f" {actions[id].label}", "muted")
            )
        last = Text("  ").join(hints.pop(label) for label in _ALWAYS_SHOWN if label in hints)
        shown = Text()
        for text in hints.values():
            if shown.cell_len + text.cell_len + last.cell_len + 3 > self.size.width:
                break
            shown += text + "  "
        return fit(shown, last, self.size.width)
