"""A form described by the keys that it edits. The settings' types say how each is typed and read."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args, get_origin

from msgspec import NODEFAULT, Struct, structs

from clai_tui.config.mistakes import bare
from clai_tui.config.models.values import Duration
from clai_tui.protocol.commands import Change

UNSET = "default"
EMPTY_LIST = "[]"


@dataclass(frozen=True)
class Key:
    name: str
    """Dotted, from the sheet's table."""
    label: str
    help: str = ""
    unset: str = ""
    """What holds while it is not set, if the type does not say."""
    pick: str = ""
    """One of the lists of `pickers.pick`."""
    prose: bool = False
    heading: str = ""
    keeps_spaces: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.name.split("."))


class Sheet(NamedTuple):
    model: type[Struct]
    keys: tuple[Key, ...]

    def under(self, table: str, model: type[Struct]) -> Sheet:
        return Sheet(model, tuple(replace(key, name=f"{table}.{key.name}") for key in self.keys))

    def shape(self, key: Key) -> Shape:
        kind: Any = self.model
        for part in key.path:
            field = next(field for field in structs.fields(kind) if field.name == part)
            kind = bare(field.type)
        return Shape(kind, None if field.default is NODEFAULT else field.default)


class Shape(NamedTuple):
    """Turns a key's value into text and back. None stands for a key that is not set."""

    kind: Any
    default: Any

    @property
    def has_items(self) -> bool:
        return get_origin(self.kind) in (tuple, dict)

    @property
    def choices(self) -> tuple[str, ...]:
        if self.kind is not bool and get_origin(self.kind) is not Literal:
            return ()
        return (UNSET,) * (self.default is None) + (get_args(self.kind) or ("on", "off"))

    def text(self, value: Any) -> str:
        if value is None:
            return "" if not self.choices else UNSET if self.default is None else self.text(self.default)
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, dict):
            return "\n".join(f"{name}={item}" for name, item in value.items())
        if isinstance(value, list | tuple):
            return "\n".join(map(str, value)) or EMPTY_LIST * (self.default is None)
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def value(self, text: str) -> Any:
        """Raises `ValueError`."""
        if not text or (self.choices and text == self.text(None)):
            return None
        items = [item.strip() for item in text.splitlines() if item.strip()]
        if get_origin(self.kind) is tuple:
            return [] if text == EMPTY_LIST else items
        if get_origin(self.kind) is dict:
            pairs = [re.fullmatch(r"([^=:\s]+)\s*[=:]\s*(.*)", item) for item in items]
            if not all(pairs):
                raise ValueError("write each line as NAME=VALUE")
            return {pair[1]: pair[2] for pair in pairs if pair}
        if self.kind in (int, float):
            return self._number(text)
        if self.kind is Duration:
            Duration.parse(text)
        return text == "on" if self.kind is bool else text

    def _number(self, text: str) -> float:
        # A comma counts only between thousands: "1,5" must not become 15.
        plain = text.replace(",", "") if re.fullmatch(r"\$?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) else text
        try:
            number: float = self.kind(plain.removeprefix("$"))
            if abs(number) < 2**63 or number == math.inf:
                return number
        except ValueError:
            pass
        raise ValueError("write a whole number" if self.kind is int else "write a number, such as 2.50")

    def changes(self, path: tuple[str, ...], old: Any, new: Any) -> list[Change]:
        """Item by item where that gives the same, so that what others add meanwhile is kept."""
        if get_origin(self.kind) is dict and isinstance(old or {}, dict):
            old, new = old or {}, new or {}
            return [
                Change((*path, name), new.get(name)) for name in old | new if old.get(name) != new.get(name)
            ]
        if get_origin(self.kind) is tuple and isinstance(old or [], list):
            before, after = old or [], new or []
            added = [item for item in dict.fromkeys(after) if item not in before]
            by_item = self.default == () or (old is not None and new is not None)
            if by_item and [item for item in before if item in after] + added == after:
                gone = [Change(path, item, "remove") for item in before if item not in after]
                return gone + [Change(path, item, "add") for item in added]
        return [Change(path, new)]
