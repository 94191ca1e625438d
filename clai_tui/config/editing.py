"""Changes to a file's text that leave the rest of it as its author wrote it."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from clai_tui.config.documents import BYTE_ORDER_MARK, parse_toml, value_at
from clai_tui.config.errors import ConfigError, dotted
from clai_tui.config.masking import Masker
from clai_tui.config.models.values import Duration
from clai_tui.config.pasted_keys import KEY_ADVICE, has_password, looks_like_key
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import UsageError

_DEEPEST = 8


def refuse_keys(changes: Sequence[Change], secrets: Iterable[str]) -> None:
    # A short secret, such as a local server's "none", may be an ordinary word.
    masker = Masker(secret for secret in secrets if len(secret) >= 12)
    for change in changes:
        if change.action in ("set", "add"):
            for key, text in _texts(dotted(change.path[-1:]), _plain(change.value)):
                is_url = key in ("url", "urls", "base_url")
                if looks_like_key(text) or masker.mask(text) != text or (is_url and has_password(text)):
                    raise UsageError(f"not saved: {key} holds a key or a password; {KEY_ADVICE}")


def edited(file: Path, text: str, changes: Sequence[Change]) -> str:
    expected = parse_toml(file, text)
    mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    uses_crlf = text.count("\r\n") == text.count("\n") > 0
    body = text.removeprefix(mark).replace("\r\n", "\n") if uses_crlf else text.removeprefix(mark)
    for change in changes:
        if not 0 < len(change.path) <= _DEEPEST or not all(key.isprintable() for key in change.path):
            raise UsageError("a change needs the path of a key")
        change = Change(change.path, _plain(change.value), change.action)
        if apply_change(expected, change, change.value):
            body = _rewritten(file, body, change, expected)
    if text.strip() and not body.strip():
        # An empty file would pass for a save that failed.
        body = "# Every setting has its default.\n"
    return mark + (body.replace("\n", "\r\n") if uses_crlf else body)


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for inner, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _texts(inner, item)


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise UsageError("the value is nested too deeply")
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value if item is not None]
    if value is None or (isinstance(value, int | float | date) and not isinstance(value, Duration)):
        return value
    if re.search("[\ud800-\udfff]", str(value)):
        raise UsageError("the value is not valid Unicode text")
    return str(value)


def apply_change(table: Any, change: Change, item: Any) -> bool:
    """Works alike on plain tables and on tomlkit's. `item` is the value as it is to be written."""
    removes = change.action in ("unset", "remove") or change.value is None
    *parents, key = change.path
    for depth, parent in enumerate(parents):
        if parent not in table:
            if removes:
                return False
            nested = {key: [item] if change.action == "add" else item}
            for inner in reversed(parents[depth + 1 :]):
                nested = {inner: nested}
            _refuse_hidden_default(change)
            table[parent] = nested
            return True
        table = table[parent]
        if not isinstance(table, MutableMapping):
            raise UsageError(f"{dotted(change.path[: depth + 1])} is not a table")
    if change.action in ("add", "remove"):
        return _apply_to_list(table, change, item)
    if removes:
        return table.pop(key, None) is not None
    return _assign(table, key, item)


def _assign(table: Any, key: str, item: Any) -> bool:
    """Touches only what differs, because comments hang on the parts."""
    old = table.get(key)
    if isinstance(old, MutableMapping) and isinstance(item, dict):
        changed = [_assign(table[key], inner, value) for inner, value in item.items()]
        gone = [inner for inner in old if inner not in item]
        for inner in gone:
            del table[key][inner]
        return any(changed) or bool(gone)
    if old == item and isinstance(old, bool) == isinstance(item, bool):
        return False
    if isinstance(old, list) and isinstance(item, list):
        for position in reversed(range(len(old))):
            if old[position] not in item:
                del old[position]
        if old == item[: len(old)]:
            old.extend(item[len(old) :])
            return True
    table[key] = item
    return True


def _apply_to_list(table: Any, change: Change, item: Any) -> bool:
    key = change.path[-1]
    if change.value is None or not isinstance(items := table.get(key, []), list):
        raise UsageError(f'"{change.action}" takes one item for a list, which {dotted(change.path)} is not')
    if key not in table:
        _refuse_hidden_default(change)
    if change.action == "add":
        return change.value not in items and _assign(table, key, [*items, item])
    return change.value in items and _assign(table, key, [kept for kept in items if kept != change.value])


def _refuse_hidden_default(change: Change) -> None:
    if change.action == "add" and change.path in (("ask",), ("agent", "ask")):
        raise UsageError("ask is unset, and one item would replace the default list; set the whole list")


def _item(value: Any) -> Any:
    """Strings are quoted here: a long one starts on its own line, and none has an escape of TOML 1.1."""
    import tomlkit

    if isinstance(value, dict):
        return {key: _item(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_item(inner) for inner in value]
    if not isinstance(value, str):
        return value
    lines = [json.dumps(line, ensure_ascii=False)[1:-1] for line in value.split("\n")]
    quoted = f'"{lines[0]}"' if len(lines) == 1 else '"""\n' + "\n".join(lines) + '"""'
    return tomlkit.value(quoted.replace("\x7f", "\\u007f"))


def _rewritten(file: Path, text: str, change: Change, expected: dict[str, Any]) -> str:
    """tomlkit mishandles some dotted keys and scattered tables, so each result is read back."""
    for candidate in _candidates(text if text.endswith("\n") or not text else text + "\n", change, expected):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(candidate) == expected:
                return candidate
    raise ConfigError(file, None, f"{dotted(change.path)} cannot be changed safely; edit the file by hand")


def _candidates(text: str, change: Change, expected: dict[str, Any]) -> Iterator[str]:
    in_place = _through_tomlkit(text, change)
    yield _above_heading_comment(text, in_place)
    yield in_place
    # Failing that, write a table around the key afresh, if no comment is lost by it.
    comments = Counter(re.findall("#.*", text))
    for depth in range(len(change.path), 0, -1):
        table = change.path[:depth]
        without = _through_tomlkit(text, Change(table, action="unset"))
        afresh = _through_tomlkit(without, Change(table, value_at(expected, table)))
        if comments <= Counter(re.findall("#.*", afresh)):
            yield afresh


def _through_tomlkit(text: str, change: Change) -> str:
    """`text` itself if tomlkit cannot do it."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(text)
        apply_change(document, change, _item(change.value))
        return document.as_string()
    return text


def _above_heading_comment(before: str, after: str) -> str:
    """tomlkit adds to a table below the comment on the next one, which parts that from its heading."""
    old, new = before.split("\n"), after.split("\n")
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    added = len(new) - len(old)
    if added <= 0 or new[at + added :] != old[at:] or not old[at].lstrip().startswith("["):
        return after
    top = at
    while top and old[top - 1].lstrip().startswith("#"):
        top -= 1
    if top in (0, at):
        return after
    while top and not old[top - 1].strip():
        top -= 1
    return "\n".join([*old[:top], "\n".join(new[at : at + added]).rstrip(), *old[top:]])
