"""Every action, with its keys."""

from functools import partial

from rich.text import Text

from clai_tui.protocol.commands import Change
from clai_tui.ui.actions import ACTIONS, REBOUND, Action, key_name, keys_of
from clai_tui.ui.actions.action import slug
from clai_tui.ui.actions.rebinding import read_keys
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.editor import CONFIG, changed, write
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.home_sheets import KEYS
from clai_tui.ui.settings.section import Row, Section, Verb, marked, removing

_NO_KEY = "none"


async def _set(link: Link, path: tuple[str, ...], keys: list[str] | None) -> None:
    await link.read_ui()
    change = Change(path, keys)
    before = read_keys(link.ui.keys)[1]
    for mistake in read_keys(changed(link.ui.keys, [change]))[1]:
        if mistake not in before:
            raise FieldError("keys", mistake[1].replace("or []", f"or {_NO_KEY}").split(": ", 1)[-1])
    await write(link, CONFIG, Change(("ui", "keys", *path), keys))
    await link.read_ui()


async def _edit(link: Link, scope: str, action: Action, defaults: str) -> None:
    async def save(values: Values) -> None:
        typed = values["keys"].split()
        await _set(link, (slug(scope), action.setting), [] if typed == [_NO_KEY] else typed or None)

    own = link.ui.keys.get(slug(scope), {}).get(action.setting)
    value = "" if own is None else own if isinstance(own, str) else " ".join(own) or _NO_KEY
    about = f"Apart by spaces: x ctrl+x f5 enter. Empty: the default. {_NO_KEY}: no key."
    fields = [Field("keys", "Keys", value, defaults, required=False, help=about)]
    await link.app.push_screen_wait(Form(f"{scope}: {action.help}", fields, save))


async def _rows(link: Link, _: str) -> list[Row]:
    await link.read_ui()
    rows = []
    for path, words in read_keys(link.ui.keys)[1]:
        remove = removing(link, "this entry", words, partial(_set, link, tuple(map(str, path[2:])), None))
        detail = f"{words}\nUntil it is mended or removed, the default keys apply."
        rows.append(Row(f"{path} {words}", "Mistake", marked("error", words), detail, [remove]))
    for scope, actions in ACTIONS.items():
        rows.append(Row(scope, scope, Text()))
        for action in actions:
            id, defaults = f"{scope}.{action.name}", " ".join(map(key_name, action.keys.split(",")))
            keys = " ".join(map(key_name, keys_of(id))) or _NO_KEY
            verb = Verb("Edit", partial(_edit, link, scope, action, defaults), "edit")
            detail = f"{action.help}\nDefault: {defaults}\nui.keys.{slug(scope)}.{action.setting}"
            value = line(action.help, "accent" if id in REBOUND else "muted")
            rows.append(Row(id, keys, value, detail, [verb], 1))
    return rows


SECTION = Section("Open an action to give it other keys.", _rows, (KEYS,))
