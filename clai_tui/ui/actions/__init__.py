"""The one table of keys. Bindings, the footer and the help are all made from it."""

from textual.binding import Binding, BindingType

from clai_tui.ui.actions import chat, drawer, fleet, pages, settings, shell
from clai_tui.ui.actions.action import Action as Action

ACTIONS: dict[str, list[Action]] = {
    scope: actions
    for part in (fleet, shell, chat, drawer, pages, settings)
    for scope, actions in part.ACTIONS.items()
}

_KEY_NAMES = {
    "question_mark": "?",
    "slash": "/",
    "colon": ":",
    "comma": ",",
    "asterisk": "*",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "delete": "del",
}


def bindings(*scopes: str) -> list[BindingType]:
    return [
        Binding(action.keys, action.name, action.label, show=bool(action.label), id=f"{scope}.{action.name}")
        for scope in scopes
        for action in ACTIONS[scope]
    ]


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key, key)


def key_for(scope: str, name: str) -> str:
    """An action's first key, for a hint."""
    return next(key_name(action.keys.split(",")[0]) for action in ACTIONS[scope] if action.name == name)
