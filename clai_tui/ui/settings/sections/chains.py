"""Routes and pipelines: lists of tables, whose order matters."""

from functools import partial

from clai_tui.config.documents import value_at
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.plain_text import count
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.editor import CONFIG, ItemEditor, Table, part, read, write
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.home_sheets import ROUTE, STEP
from clai_tui.ui.settings.section import Row, Section, Verb, adding, removing
from clai_tui.ui.settings.sheet import Sheet

Path = tuple[str, ...]


async def _edit(link: Link, title: str, sheet: Sheet, path: Path, items: list[Table], n: int | None) -> None:
    await ItemEditor(link, sheet, path, items, n).open(title)


async def _replace(link: Link, path: Path, seen: list[Table], items: list[Table]) -> None:
    if value_at(await read(link, CONFIG, as_written=True), path) != seen:
        raise Conflict("The list was changed meanwhile. Look at it again.")
    await write(link, CONFIG, Change(path, items or None))


def _verbs(link: Link, title: str, sheet: Sheet, path: Path, items: list[Table], n: int) -> list[Verb]:
    replace = partial(_replace, link, path, items)
    others = items[:n] + items[n + 1 :]
    moves = [
        Verb(label, partial(replace, [*others[:to], items[n], *others[to:]]))
        for label, to in (("Move up", n - 1), ("Move down", n + 1))
        if 0 <= to < len(items)
    ]
    return [
        Verb("Edit", partial(_edit, link, title[0].upper() + title[1:], sheet, path, items, n), "edit"),
        *moves,
        removing(link, title, "It cannot be brought back.", partial(replace, others)),
    ]


async def _routes(link: Link, _: str) -> list[Row]:
    path = ("routes",)
    routes = part(await read(link, CONFIG, as_written=True), path, list[Table])
    rows = []
    for n, route in enumerate(routes):
        match, model = str(route.get("match")), str(route.get("model"))
        verbs = _verbs(link, f"route {n + 1}", ROUTE, path, routes, n)
        rows.append(Row(str(n), match, line(f"→ {model}"), f"{match}\n→ {model}", verbs))
    return [*rows, adding("Add a route", partial(_edit, link, "New route", ROUTE, path, routes, None))]


async def _add_pipeline(link: Link) -> None:
    async def save(values: Values) -> None:
        name = values["name"]
        if name in (await read(link, CONFIG)).get("pipelines", {}):
            raise FieldError("name", f'There is a pipeline "{name}" already.')
        await write(link, CONFIG, Change(("pipelines", name), [{"prompt": values["prompt"]}]))

    fields = [
        Field("name", "Name", example="review"),
        Field("prompt", "First step's prompt", example="Draft an answer to: {input}", lines=True),
    ]
    await link.app.push_screen_wait(Form("New pipeline", fields, save))


async def _pipelines(link: Link, _: str) -> list[Row]:
    rows = []
    config = await read(link, CONFIG, as_written=True)
    for name, steps in part(config, ("pipelines",), dict[str, list[Table]]).items():
        path = ("pipelines", name)
        remove = partial(write, link, CONFIG, Change(path))
        verbs = [
            Verb("Add a step", partial(_edit, link, f"New step of {name}", STEP, path, steps, None), "edit"),
            removing(link, name, "A workspace whose schedule runs it stops until that is changed.", remove),
        ]
        rows.append(
            Row(name, name, line(count(len(steps), "step"), "muted"), "Open it to add a step.", verbs)
        )
        for n, step in enumerate(steps):
            label, prompt = step.get("name") or f"step{n + 1}", str(step.get("prompt", "{prev}"))
            verbs = _verbs(link, f"step {n + 1} of {name}", STEP, path, steps, n)
            who = f"{step.get('agent', 'main')} · {step.get('model', 'its own model')}"
            rows.append(Row(f"{name} {n}", f"{n + 1}. {label}", line(prompt), f"{who}\n{prompt}", verbs, 1))
    return [*rows, adding("Add a pipeline", partial(_add_pipeline, link))]


ROUTES = Section("A prompt that matches a route goes to its model. The first wins.", _routes, (ROUTE,))
PIPELINES = Section("Chains of steps, each given the output of those before it.", _pipelines, (STEP,))
