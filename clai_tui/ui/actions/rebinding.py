"""`[ui.keys]`, read against the table. Textual is imported only if there is something to read."""

from collections.abc import Iterator

from clai_tui.config.errors import ConfigError, KeyPath, dotted, suggestion
from clai_tui.config.models.ui import Keys
from clai_tui.config.paths import Paths
from clai_tui.ui.actions import ACTIONS, BY_ID, key_name
from clai_tui.ui.actions.action import slug

Mistake = tuple[KeyPath, str]

_MODIFIERS = ("alt", "ctrl", "shift")
_NAMED = "enter escape tab space backspace delete insert home end pageup pagedown up down left right"
_NAMED_KEYS = [*_NAMED.split(), *(f"f{number}" for number in range(1, 25))]
_SPELLINGS = {"esc": "escape", "return": "enter", "del": "delete", "pgup": "pageup", "pgdn": "pagedown"}
_SENT_AS = {"ctrl+h": "backspace", "ctrl+i": "tab", "ctrl+m": "enter", "ctrl+[": "escape"}
_TOGETHER = (("Fleet", "Main screen", "Anywhere"), ("Windows", "Anywhere"))
"""Scopes that always apply at once."""


def read_keys(table: Keys) -> tuple[dict[str, list[str]], list[Mistake]]:
    """The keys of each rebound action, by its id; and what is wrong."""
    scopes = {slug(scope): scope for scope in ACTIONS}
    rebound: dict[str, list[str]] = {}
    places: dict[str, KeyPath] = {}
    mistakes: list[Mistake] = []
    for scope, entries in table.items():
        path: KeyPath = ("ui", "keys", scope)
        if scope not in scopes:
            mistakes.append((path, f'unknown scope "{scope[:80]}" in [ui.keys]{suggestion(scope, scopes)}'))
            continue
        ids = {action.setting: f"{scopes[scope]}.{action.name}" for action in ACTIONS[scopes[scope]]}
        for name, keys in entries.items():
            place = (*path, name)
            if name not in ids:
                mistakes.append(
                    (place, f'unknown action "{name[:80]}" in [{dotted(path)}]{suggestion(name, ids)}')
                )
                continue
            try:
                written = [keys] if isinstance(keys, str) else keys
                rebound[ids[name]], places[ids[name]] = list(dict.fromkeys(map(_parse, written))), place
            except ValueError as error:
                mistakes.append((place, f"{dotted(place)}: {error}"))
    return rebound, [*mistakes, *_clashes(rebound, places)]


def key_errors(paths: Paths) -> list[ConfigError]:
    """The mistakes in config.toml's keys, with their lines."""
    from clai_tui.config.models.home import HomeSettings
    from clai_tui.config.watched_file import WatchedFile

    file = WatchedFile(paths.config_file, HomeSettings)
    file.refresh()
    return file.document.errors(read_keys(file.document.settings.ui.keys)[1]) if file.document else []


def _parse(written: str) -> str:
    """Textual's name for a key."""
    from textual.keys import _character_to_key

    if len(written) == 1 and written.isprintable():
        return _character_to_key(written)
    *modifiers, key = (part.strip() for part in written.lower().split("+"))
    modifiers, key = sorted(set(modifiers)), _SPELLINGS.get(key, key)
    is_character = len(key) == 1 and key.isprintable()
    if not set(modifiers) <= set(_MODIFIERS) or not (key in _NAMED_KEYS or (modifiers and is_character)):
        raise ValueError(
            f'"{written[:80]}" is not a key; write it like "x", "ctrl+x", "f5" or ["x", "enter"]'
        )
    if sent := _SENT_AS.get("+".join([*modifiers, key])):
        raise ValueError(f'terminals send "{written}" as {sent}; choose another key')
    if modifiers == ["shift"] and is_character:
        if not key.isalpha():
            raise ValueError(f'write the character that "{written}" types')
        return key.upper()
    return "+".join([*modifiers, _character_to_key(key) if is_character else key])


def _clashes(rebound: dict[str, list[str]], places: dict[str, KeyPath]) -> Iterator[Mistake]:
    for id, keys in rebound.items():
        scope = id.partition(".")[0]
        beside = {scope}.union(*(group for group in _TOGETHER if scope in group))
        for other, action in BY_ID.items():
            if other == id or other.partition(".")[0] not in beside:
                continue
            defaults = action.keys.split(",")
            shared_on_purpose = set(defaults) & set(BY_ID[id].keys.split(","))
            for key in keys:
                if key in rebound.get(other, defaults) and key not in shared_on_purpose:
                    taker = f"{slug(other.partition('.')[0])}.{action.setting}"
                    words = f'"{key_name(key)}" is also the key of {taker}; give that another key, or []'
                    yield places[id], f"{dotted(places[id])}: {words}"
