"""The one table of keys. Bindings, the footer, the help, the palette and docs/keys.md are made from it."""

import re
from typing import TYPE_CHECKING

from clai_tui.ui.actions import chat, drawer, fleet, pages, settings, shell
from clai_tui.ui.actions.action import Action as Action

if TYPE_CHECKING:
    from textual.binding import Binding, BindingType

ACTIONS: dict[str, list[Action]] = {
    scope: actions
    for part in (fleet, shell, chat, drawer, pages, settings)
    for scope, actions in part.ACTIONS.items()
}

BY_ID = {f"{scope}.{action.name}": action for scope, actions in ACTIONS.items() for action in actions}

REBOUND: dict[str, list[str]] = {}
"""The user's own keys, by the action's id."""

_KEY_NAMES = {
    "slash": "/",
    "backslash": "\\",
    "at": "@",
    "minus": "-",
    "plus": "+",
    "underscore": "_",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "delete": "del",
}


def keys_of(id: str) -> list[str]:
    return REBOUND[id] if id in REBOUND else BY_ID[id].keys.split(",")


def bind(id: str, keys: list[str]) -> list[Binding]:
    from textual.binding import Binding

    action = BY_ID[id]
    # Textual's editor has uses of its own for some function keys.
    is_shells = id.partition(".")[0] in shell.ACTIONS
    return [
        Binding(
            key,
            action.name,
            action.label,
            show=bool(action.label),
            id=id,
            priority=is_shells and bool(re.fullmatch(r"f\d+", key)),
        )
        for key in keys
    ]


def bindings(*scopes: str) -> list[BindingType]:
    """With the default keys; `ui.keymap` puts the user's in their place."""
    return [
        binding
        for scope in scopes
        for action in ACTIONS[scope]
        for binding in bind(f"{scope}.{action.name}", action.keys.split(","))
    ]


def key_name(key: str) -> str:
    from textual.keys import key_to_character

    character = key_to_character(key) or ""
    return _KEY_NAMES.get(key) or (character if character.isprintable() and character.strip() else key)


def key_for(scope: str, name: str) -> str:
    """An action's first key, for a hint."""
    return next(map(key_name, keys_of(f"{scope}.{name}")), "(no key)")
