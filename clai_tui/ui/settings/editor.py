"""A form over one table of a settings file. It saves only what was changed, and shows no secret."""

import copy
import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from typing import Any

from msgspec import ValidationError, convert, structs

from clai_tui.config.documents import value_at
from clai_tui.config.editing import apply_change
from clai_tui.config.errors import dotted
from clai_tui.config.masking import MASK
from clai_tui.config.mistakes import find_mistakes
from clai_tui.config.names import NAME_RULE, is_name
from clai_tui.config.pasted_keys import without_keys
from clai_tui.protocol.commands import Change, EditSettings, GetSettings, SettingsFile
from clai_tui.protocol.errors import ClaiError, Conflict, UsageError
from clai_tui.ui.actions import key_for
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.pickers import pick
from clai_tui.ui.settings.sheet import Key, Sheet

CONFIG = SettingsFile("config")
Table = dict[str, Any]
_HIDDEN = re.compile(r"\[secret \d+\]")


async def read(link: Link, file: SettingsFile, as_written: bool = False) -> Table:
    """Only without `as_written` is it fit to be shown."""
    table = await link.call(GetSettings(file, as_written))
    if isinstance(budget := table.get("budget"), dict):  # JSON has null for inf
        table["budget"] = {key: math.inf if cap is None else cap for key, cap in budget.items()}
    return table


async def write(link: Link, file: SettingsFile, *changes: Change) -> None:
    sent = [Change(c.path, "inf" if c.value == math.inf else c.value, c.action) for c in changes]
    await link.call(EditSettings(file, sent))


def part[T](table: Table, path: tuple[str, ...], kind: type[T]) -> T:
    """What a file that may be broken has at `path`, if it is laid out as `kind`."""
    try:
        return convert(value_at(table, path) or kind(), kind)
    except ValidationError:
        key = key_for("Settings", "file")
        raise UsageError(f"{dotted(path)} is laid out wrongly in its file. {key} opens the file.") from None


def changed(table: Table, changes: Iterable[Change]) -> Table:
    table = copy.deepcopy(table)
    for change in changes:
        apply_change(table, change, change.value)
    return table


def unset_words(sheet: Sheet, key: Key) -> str:
    shape = sheet.shape(key)
    return key.unset or ("" if shape.default is None else shape.text(shape.default).replace("\n", ", "))


class Editor:
    """With `new`, the table starts from that, is asked a name, and goes under `path`."""

    essentials: int | None = None
    """How many fields Enter visits before it saves. By default, those above the first heading."""

    def __init__(
        self,
        link: Link,
        sheet: Sheet,
        file: SettingsFile = CONFIG,
        path: tuple[str, ...] = (),
        new: Table | None = None,
        name: str = "",
    ) -> None:
        self.link = link
        self.sheet = sheet
        self.file = file
        self.path = path
        self.is_new = new is not None
        self.name = name
        self.table = new or {}
        self.shown = self.table
        self._hidden: dict[str, str] = {}
        self._at_first: Values = {}

    async def open(self, title: str, intro: str = "", focus: str | None = None) -> bool:
        """Whether it was saved."""
        self.link.hold_keys()
        if not self.is_new:
            self.table = self.find(await read(self.link, self.file, as_written=True))
            self.shown = await self.without_secrets()
        fields = self.fields()
        if self.is_new:
            first = self.essentials or next((n for n, f in enumerate(fields) if f.heading), len(fields))
            fields = [field._replace(extra=n >= first) for n, field in enumerate(fields)]
        self._at_first = {field.name: field.value for field in fields}
        return bool(await self.link.app.push_screen_wait(Form(title, fields, self._save, intro, focus)))

    def find(self, whole: Table) -> Any:
        if (table := value_at(whole, self.path)) is None:
            raise Conflict(f"{dotted(self.path)} is no longer there.")
        return table

    async def without_secrets(self) -> Any:
        return self.find(await read(self.link, self.file))

    def fields(self) -> list[Field]:
        naming = [Field("name", "Name", self.name)] if self.is_new else []
        return naming + [self.field(key) for key in self.sheet.keys]

    def field(self, key: Key) -> Field:
        shape, workspace = self.sheet.shape(key), self.file.name if self.file.kind == "workspace" else None
        text = self._hide(*(shape.text(value_at(table, key.path)) for table in (self.shown, self.table)))
        default = f" Default: {key.unset}." if shape.choices and key.unset else ""
        return Field(
            key.name,
            key.label,
            text,
            unset_words(self.sheet, key) or "none" * shape.has_items,
            required=False,
            lines=key.prose or shape.has_items or "\n" in text,
            choices=shape.choices,
            pick=partial(pick, self.link, key.pick, workspace) if key.pick else None,
            help=key.help + " One on each line." * shape.has_items + default,
            heading=key.heading,
            keeps_spaces=key.keeps_spaces,
        )

    def _hide(self, shown: str, written: str) -> str:
        """Numbers each hidden line, so that it can be put back wherever it is moved."""
        lines, originals = shown.split("\n"), written.split("\n")
        for n, text in enumerate(lines):
            if MASK in text and shown != written:
                marks = (text.replace(MASK, f"[secret {number}]") for number in count(1))
                lines[n] = next(mark for mark in marks if mark not in self._hidden)
                if len(lines) == len(originals):
                    self._hidden[lines[n]] = originals[n]
        return "\n".join(lines)

    async def changes(self, values: Values) -> list[Change]:
        """Their paths start at the table."""
        changes = []
        for key in self.sheet.keys:
            if values.get(key.name) == self._at_first.get(key.name):
                continue
            shape = self.sheet.shape(key)
            text = "\n".join(self._hidden.get(text, text) for text in values[key.name].split("\n"))
            if hidden := _HIDDEN.search(text):
                raise FieldError(key.name, f"{hidden[0]} stands for a hidden value; type its whole line anew")
            try:
                changes += shape.changes(key.path, value_at(self.table, key.path), shape.value(text))
            except ValueError as error:
                raise FieldError(key.name, without_keys(str(error))) from None
        return changes

    async def store(self, changes: Sequence[Change], values: Values) -> None:
        whole = await read(self.link, self.file, as_written=True)
        if self.is_new:
            table = changed(self.table, changes)
            await write(self.link, self.file, Change((*self.path, values["name"]), table))
        elif changes:
            self.find(whole)
            placed = (Change((*self.path, *change.path), change.value, change.action) for change in changes)
            await write(self.link, self.file, *placed)

    async def check_name(self, name: str) -> None:
        if not is_name(name):
            raise FieldError("name", f"For a name, {NAME_RULE}.")
        if name in (value_at(await read(self.link, self.file), self.path) or {}):
            raise FieldError("name", f'There is one called "{name}" already.')
        self.name = name

    def field_for(self, key: str) -> str:
        return next((name for name in self._at_first if f"{name}.".startswith(f"{key}.")), "")

    async def _save(self, values: Values) -> bool:
        if self.is_new:
            await self.check_name(values.get("name", ""))
        changes = await self.changes(values)
        after = changed(self.table, changes)
        for path, words in await in_thread(lambda: list(find_mistakes(after, self.sheet.model))):
            if field := self.field_for(dotted(path)):  # other mistakes are for the runtime to judge
                raise FieldError(field, without_keys(words).removeprefix(f"{dotted(path)}: "))
        try:
            await self.store(changes, values)
        except FieldError:
            raise
        except UsageError as error:
            raise self._placed(error, values) from None
        return True

    def _placed(self, error: ClaiError, values: Values) -> ClaiError:
        """Beside the changed field that the message names, or the only one that changed."""
        words = str(error).partition("not saved: ")[2] or str(error)
        touched = [name for name, text in values.items() if text != self._at_first[name]]
        for name in touched:
            if re.search(rf"(^|[\w.]\.|`){re.escape(name)}\b:? ?", words):
                return FieldError(name, re.sub(r"^\S+: ", "", words))
        named = [name for name in touched if values[name] and f'"{values[name]}"' in words]
        blamed = named or (touched if "not saved: " in str(error) else [])
        return FieldError(blamed[0], words) if len(blamed) == 1 else UsageError(words)


class ItemEditor(Editor):
    """For one of `items`, the tables of the list at `path`. Without a position, for a new last one."""

    def __init__(
        self, link: Link, sheet: Sheet, path: tuple[str, ...], items: list[Table], position: int | None
    ) -> None:
        super().__init__(link, sheet, CONFIG, path, {} if position is None else None)
        self._position = position or 0
        self._item = {} if position is None else items[position]

    def find(self, whole: Table) -> Any:
        if (value_at(whole, self.path) or [])[self._position : self._position + 1] != [self._item]:
            raise Conflict("It was changed or moved meanwhile. Open it again.")
        return self._item

    def fields(self) -> list[Field]:
        required = {field.name for field in structs.fields(self.sheet.model) if field.required}
        return [self.field(key)._replace(required=key.name in required) for key in self.sheet.keys]

    async def check_name(self, name: str) -> None:
        """Items of a list need none."""

    async def store(self, changes: Sequence[Change], values: Values) -> None:
        whole = await read(self.link, CONFIG, as_written=True)
        items = list(value_at(whole, self.path) or ())
        if self.is_new:
            items.append(changed({}, changes))
        else:
            items[self._position] = changed(self.find(whole), changes)
        await write(self.link, CONFIG, Change(self.path, items))
