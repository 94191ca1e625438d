"""A few fields, which stay open until what they hold is accepted."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual import events, on
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import printable
from clai_tui.ui.actions import bindings
from clai_tui.ui.look import passage
from clai_tui.ui.window import Window

R = TypeVar("R")
Values = dict[str, str]


class Field(NamedTuple):
    name: str
    label: str
    value: str = ""
    example: str = ""
    required: bool = True
    secret: bool = False
    preview: Callable[[str], Awaitable[str]] | None = None
    """Says what the value means, under the field, as it is typed."""


class TextField(Input):
    DEFAULT_CSS = """
    TextField, TextField:focus { height: 1; border: none; padding: 0 1; background: $surface; }
    TextField:focus { background: $panel; background-tint: transparent; }
    """

    def on_mount(self) -> None:
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(printable(event.text).splitlines())  # `Input` would keep only the first line

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"  # Enter is the window's


class Form(Window[R]):
    """Is dismissed with what `save` returns. A `ClaiError` from it is shown, and the form stays."""

    AUTO_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Forms")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Form .intro { margin-bottom: 1; max-height: 6; }
    Form .label { color: $text-muted; }
    Form .preview { padding: 0 1; }
    """

    def __init__(
        self, title: str, fields: Sequence[Field], save: Callable[[Values], Awaitable[R]], intro: str = ""
    ) -> None:
        super().__init__(title)
        self._fields = {field.name: field for field in fields}
        self._save = save
        self._intro = intro
        self._saving = False
        self._inputs = [TextField(f.value, f.example, password=f.secret, name=f.name) for f in fields]
        self._notes = {field.name: Static(classes="preview") for field in fields}
        self._status = Static()

    def contents(self) -> Iterable[Widget]:
        if self._intro:
            yield Static(passage(self._intro), classes="intro")
        for field, entry in zip(self._fields.values(), self._inputs, strict=True):
            yield from (Static(Text(field.label), classes="label"), entry, self._notes[field.name])
        self._status.display = False
        yield self._status

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        field = self._fields[event.input.name or ""]
        if field.preview:
            preview = partial(self._preview, field, event.value.strip())
            self.run_worker(preview, group=field.name, exclusive=True)  # type: ignore[arg-type]

    async def _preview(self, field: Field, value: str) -> None:
        try:
            note = passage(await field.preview(value) if field.preview and value else "", "good")
        except ClaiError as error:
            note = passage(str(error), "muted")
        self._notes[field.name].update(note)

    def _say(self, words: str, role: str) -> None:
        self._status.update(passage(words, role))
        self._status.display = True
        self.call_after_refresh(self._status.scroll_visible, animate=False)

    def action_advance(self) -> None:
        if self.focused is self._inputs[-1]:
            self.action_save()
        else:
            self.focus_next()

    def action_save(self) -> None:
        values = {name: entry.value.strip() for name, entry in zip(self._fields, self._inputs, strict=True)}
        for field, entry in zip(self._fields.values(), self._inputs, strict=True):
            if field.required and not values[field.name]:
                self._say(f"Fill in: {field.label}", "error")
                self.set_focus(entry)
                return
        if not self._saving:
            self._saving = True
            self._say("Working…", "muted")
            self.run_worker(self._submit(values))

    async def _submit(self, values: Values) -> None:
        try:
            result = await self._save(values)
        except ClaiError as error:
            self._say(str(error), "error")
            self._saving = False
        else:
            while self.app.screen is not self:  # help was opened meanwhile
                await self.app.pop_screen()
            self.dismiss(result)
