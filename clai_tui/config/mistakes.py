"""Explains why a table does not fit its settings type.

msgspec stops at the first mistake and does not say under which key of a table of tables it lies,
so after a failure the table is taken apart and each piece is tried alone.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from types import NoneType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from clai_tui.config.errors import KeyPath, closest, dotted, suggestion
from clai_tui.config.models.values import BadValue, Duration
from clai_tui.config.pasted_keys import KEY_ADVICE, looks_like_key

Mistake = tuple[KeyPath, str]

_EXPECTED: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    datetime: "a date and time, such as 2030-01-31T09:00:00",
    tuple: 'a list, such as ["a", "b"]',
}
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "1"), "true"),
    **dict.fromkeys(("false", "no", "off", "0"), "false"),
}


def convert[T](value: Any, kind: type[T]) -> T:
    return msgspec.convert(value, kind, dec_hook=_decode_duration)


def _decode_duration(kind: type, value: Any) -> Duration:
    if not isinstance(value, str):
        raise ValueError('a duration needs a unit and quotes, such as "90s", "15m", "2h" or "1d"')
    return Duration.parse(value)


def find_mistakes(value: Any, kind: Any, path: KeyPath = ()) -> Iterator[Mistake]:
    try:
        convert(value, kind)
    except msgspec.ValidationError as error:
        found = False
        for mistake in _mistakes_inside(value, bare(kind), path):
            found = True
            yield mistake
        if not found:
            yield _explain(error, value, bare(kind), path)


def bare(kind: Any) -> Any:
    """Without its constraints and its `| None`."""
    if get_origin(kind) in (Annotated, Union):
        return bare(next(part for part in get_args(kind) if part is not NoneType))
    return kind


def _fields(kind: Any) -> dict[str, structs.FieldInfo]:
    is_struct = get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Struct)
    return {field.encode_name: field for field in structs.fields(kind)} if is_struct else {}


def _mistakes_inside(value: Any, kind: Any, path: KeyPath) -> Iterator[Mistake]:
    if get_origin(kind) is tuple and isinstance(value, list):
        for position, item in enumerate(value):
            yield from find_mistakes(item, get_args(kind)[0], (*path, position))
    elif get_origin(kind) is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from find_mistakes(item, get_args(kind)[1], (*path, key))
    elif (fields := _fields(kind)) and isinstance(value, dict):
        for key, item in value.items():
            if key in fields:
                yield from find_mistakes(item, fields[key].type, (*path, key))
            else:
                yield (*path, key), _unknown_key(key, fields, path)
        for key, field in fields.items():
            if field.required and key not in value and not closest(key, set(value) - set(fields)):
                yield path, f"[{dotted(path)}] needs {key}: {_expected(bare(field.type))}"


def _unknown_key(key: str, fields: dict[str, structs.FieldInfo], path: KeyPath) -> str:
    message = f'unknown key "{key[:80]}"' + (f" in [{dotted(path)}]" if path else "")
    if re.fullmatch(r"(api[_-]?)?(key|token)|password", key, re.IGNORECASE):
        return f"{message}; {KEY_ADVICE}"
    for table, field in fields.items():
        if key in _fields(bare(field.type)):
            return f"{message}; it belongs under [{dotted((*path, table))}]"
    if key == "agent" and "shell" in fields:
        return f"{message}; write these keys without an [agent] line"
    if path[:1] == ("team",) and not closest(key, fields):
        return f"{message}{suggestion(key, fields, f'set it in agents/{path[-1]}.toml')}"
    return message + suggestion(key, fields, "move it to the table it belongs in" if path else "")


def _expected(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(f'"{choice}"' for choice in get_args(kind))
    return _EXPECTED.get(get_origin(kind) or kind, "a table")


def _explain(error: msgspec.ValidationError, value: Any, kind: Any, path: KeyPath) -> Mistake:
    cause = error.__cause__
    if isinstance(cause, BadValue):
        path = (*path, cause.key)
    if cause:
        return path, f"{dotted(path)}: {cause}" if path else str(cause)
    if get_origin(kind) is tuple and _fields(get_args(kind)[0]):
        return path, f"write each of {dotted(path)} under a heading with double brackets: [[{dotted(path)}]]"
    subject = f"each item of {dotted(path)}" if isinstance(path[-1], int) else dotted(path)
    if bound := re.search(r"[<>]=? \S+", str(error)):
        return path, f"{subject} must be {_expected(kind)} {bound[0].removesuffix('.0')}"
    return path, f"{subject} must be {_expected(kind)}{_correction(value, kind, path)}"


def _correction(value: Any, kind: Any, path: KeyPath) -> str:
    text = str(value).strip()
    if kind is bool and text.lower() in _SWITCHES:
        return f"; write {_SWITCHES[text.lower()]}, without quotes"
    if get_origin(kind) is Literal:
        near = closest(_SWITCHES.get(text.lower(), text).replace("false", "off"), get_args(kind))
        return f'; did you mean "{near}"?' if near else ""
    if kind in (int, float) and isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?|inf", text):
        return f"; write {text}, without quotes"
    if get_origin(kind) is tuple and isinstance(value, str) and len(text) < 80 and not looks_like_key(text):
        items = ", ".join(f'"{item.strip()}"' for item in text.split(","))
        return f"; did you mean [{items}]?"
    if _expected(kind) == "a table":
        named = get_origin(kind) is dict
        if len(path) == 2 and not isinstance(value, list):
            return (
                f"; keys go under a heading such as [{path[0]}.{'NAME' if path[0] != 'agent' else path[1]}]"
            )
        return f", under a heading such as [{dotted(path)}{'.NAME' if named else ''}]"
    return ""
