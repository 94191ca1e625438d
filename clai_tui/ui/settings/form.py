"""Fields, which stay open until what they hold is accepted."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events, on
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.plain_text import printable
from clai_tui.ui.actions import bindings
from clai_tui.ui.confirm import Confirm
from clai_tui.ui.look import passage
from clai_tui.ui.settings.entries import ChoiceField, Clickable, LongField, TextField
from clai_tui.ui.window import Window

Values = dict[str, str]
Entry = TextField | LongField | ChoiceField
_LONGEST_LABEL_BESIDE = 22


class Field(NamedTuple):
    name: str
    label: str
    value: str = ""
    example: str = ""
    required: bool = True
    secret: bool = False
    preview: Callable[[str], Awaitable[str]] | None = None
    """Says what the value means, under the field, as it is typed."""
    lines: bool = False
    choices: Sequence[str] = ()
    pick: Callable[[], Awaitable[str | None]] | None = None
    """Offers values. In a field of lines, the one picked is added."""
    help: str = ""
    heading: str = ""
    """Starts a group of fields."""
    keeps_spaces: bool = False
    extra: bool = False
    """Enter saves rather than go on to it."""


class FieldError(UsageError):
    """Shown beside the field."""

    def __init__(self, field: str, words: str) -> None:
        super().__init__(words)
        self.field = field


def _entry(field: Field) -> Entry:
    value = printable(field.value)
    if field.choices:
        return ChoiceField(value, field.choices, field.name)
    if field.lines:
        return LongField(value, field.example, field.name)
    return TextField(value, printable(field.example), password=field.secret, name=field.name)


class Form[R](Window[R]):
    """Is dismissed with what `save` returns. A `ClaiError` from it is shown, and the form stays."""

    AUTO_FOCUS = ".first"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Forms")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Form.dialog > #frame { padding: 0 2; }
    Form.dialog.long > #frame { width: 100; }
    Form .intro { margin-top: 1; max-height: 12; }
    Form #fields { height: auto; margin-top: 1; }
    Form .heading { margin-top: 1; color: $primary; text-style: bold; }
    Form .label { color: $text-muted; }
    Form .row { height: auto; }
    Form .row > .entry { width: 1fr; }
    Form .row:focus-within > .label { color: $foreground; text-style: bold; }
    Form .row > Clickable { margin: 0; }
    Form .note { padding: 0 1; }
    Form #bottom { dock: bottom; height: auto; padding-top: 1; background: $background; }
    Form #status { max-height: 6; }
    Form #help { height: 2; }
    Form #buttons { height: 1; align-horizontal: right; }
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        save: Callable[[Values], Awaitable[R]],
        intro: str = "",
        focus: str | None = None,
        verb: str = "Save",
    ) -> None:
        super().__init__(title)
        self._fields = {field.name: field for field in fields}
        self._save = save
        self._intro = intro
        self._verb = verb
        self._saving = False
        self._entries = {field.name: _entry(field).add_class("entry") for field in fields}
        self._at_first = {name: entry.value for name, entry in self._entries.items()}
        self._notes = {field.name: Static(classes="note") for field in fields}
        self._faulty: str | None = None
        self._status, self._help = Static(id="status"), Static(id="help")
        self._entries.get(focus or "", self._entries[fields[0].name]).add_class("first")
        self.set_class(len(fields) > 7, "long")
        widest = max(len(field.label) for field in fields)
        self._label_width = widest + 2 if widest <= _LONGEST_LABEL_BESIDE else 0

    def contents(self) -> Iterable[Widget]:
        if self._intro:
            yield Static(passage(self._intro), classes="intro")
        yield Vertical(*(part for field in self._fields.values() for part in self._parts(field)), id="fields")
        self._status.display = False
        self._help.display = any(field.help for field in self._fields.values())
        save, cancel = Text(self._verb, "key"), Text("Cancel", "muted")
        buttons = Clickable(save, self.action_save), Clickable(cancel, self.action_close)
        yield Vertical(self._status, self._help, Horizontal(*buttons, id="buttons"), id="bottom")

    def _parts(self, field: Field) -> Iterable[Widget]:
        if field.heading:
            yield Static(passage(field.heading), classes="heading")
        label, note = Static(passage(field.label), classes="label"), self._notes[field.name]
        row: list[Widget] = [self._entries[field.name]]
        if field.pick:
            row.append(Clickable(Text("pick…", "primary"), partial(self._start_pick, field)))
        if self._label_width:
            label.styles.width = self._label_width
            note.styles.margin = (0, 0, 0, self._label_width)
            note.display = False
            row.insert(0, label)
        else:
            yield label
        yield from (Horizontal(*row, classes="row"), note)

    def on_mount(self) -> None:
        for field in self._fields.values():
            self._start_preview(field)

    @property
    def _current(self) -> Field | None:
        return self._fields.get(self.focused.name or "") if self.focused else None

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if field := self._current:
            self._help.update(passage(field.help, "muted"))
            if field.name == next(iter(self._fields)):
                self.query_one("#frame").scroll_home(animate=False)  # the intro is above it
            self.call_after_refresh(self._entries[field.name].scroll_visible, animate=False)

    @on(TextField.Changed)
    @on(LongField.Changed)
    @on(ChoiceField.Changed)
    def _changed(self, event: Message) -> None:
        field = self._fields[(event.control and event.control.name) or ""]
        if field.name == self._faulty:
            self._clear_fault()
        self._start_preview(field)

    def _start_preview(self, field: Field) -> None:
        if field.preview:
            preview = partial(self._preview, field)
            self.run_worker(preview, group=field.name, exclusive=True)  # type: ignore[arg-type]

    async def _preview(self, field: Field) -> None:
        value = self._entries[field.name].value.strip()
        try:
            note = passage(await field.preview(value) if field.preview and value else "", "good")
        except ClaiError as error:
            note = passage(str(error), "muted")
        if field.name != self._faulty:
            self._note(field.name, note)

    def _note(self, name: str, note: Text) -> None:
        self._notes[name].update(note)
        self._notes[name].display = bool(note) or not self._label_width

    def _clear_fault(self) -> None:
        if self._faulty:
            self._note(self._faulty, Text())
        self._faulty = None

    def _say(self, words: str, role: str) -> None:
        self._status.update(passage(words, role))
        self._status.display = True

    def _refuse(self, error: ClaiError) -> None:
        self._clear_fault()
        if not isinstance(error, FieldError) or error.field not in self._fields:
            self._say(str(error), "error")
            return
        self._faulty, self._status.display = error.field, False
        self._note(error.field, passage(f"✗ {error}", "error"))
        self.set_focus(self._entries[error.field])
        self.call_after_refresh(self._notes[error.field].scroll_visible, animate=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "pick" or bool(self._current and self._current.pick)

    def action_pick(self) -> None:
        if self._current:
            self._start_pick(self._current)

    def _start_pick(self, field: Field) -> None:
        self.set_focus(self._entries[field.name])
        self.run_worker(self._pick(field))

    async def _pick(self, field: Field) -> None:
        entry = self._entries[field.name]
        try:
            picked = await field.pick() if field.pick else None
        except ClaiError as error:
            self._refuse(FieldError(field.name, str(error)))
            return
        if picked:
            before = entry.value.splitlines() if field.lines else []
            entry.value = "\n".join(before if picked in before else [*before, picked])

    def action_advance(self) -> None:
        names, field = list(self._fields), self._current
        following = names[names.index(field.name) + 1 :] if field else names
        if not following or (self._fields[following[0]].extra and not (field and field.extra)):
            self.action_save()
        else:
            self.set_focus(self._entries[following[0]])

    def action_close(self) -> None:
        """Lines may have taken long to write."""
        if not any(f.lines and self._entries[n].value != self._at_first[n] for n, f in self._fields.items()):
            self.close_with(None)
            return

        def answered(yes: bool | None) -> None:
            if yes:
                self.close_with(None)

        self.app.push_screen(Confirm("Discard your changes?", "They are not saved yet."), answered)

    def action_save(self) -> None:
        values = {}
        for name, field in self._fields.items():
            typed = self._entries[name].value
            values[name] = typed if field.keeps_spaces else typed.strip()
            if field.value and typed == self._at_first[name]:
                values[name] = field.value  # exactly as it came, control characters and all
            if field.required and not values[name]:
                self._refuse(FieldError(name, f"Fill in: {field.label}"))
                return
        if not self._saving:
            self._saving = True
            self._clear_fault()
            self._say("Working…", "muted")
            self.run_worker(self._submit(values))

    async def _submit(self, values: Values) -> None:
        try:
            result = await self._save(values)
        except ClaiError as error:
            self._refuse(error)
            self._saving = False
        else:
            self.close_with(result)
