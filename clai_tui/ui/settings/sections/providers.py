"""Providers: adding, testing and removing them, their keys, and picking a model."""

import re
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.models.provider import WRAPPED_KINDS
from clai_tui.config.presets import PRESET_TITLES, PRESETS, provider_table
from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import ProviderInfo
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.editor import CONFIG, Editor, Table, read, write
from clai_tui.ui.settings.form import Field, Values
from clai_tui.ui.settings.home_sheets import API_PROVIDER, CLI_PROVIDER, WRAPPED_PROVIDER
from clai_tui.ui.settings.model import OTHER_SERVERS, choose_model
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending
from clai_tui.ui.settings.sheet import Sheet

_OTHERS = OTHER_SERVERS | {"acp": "An agent that speaks ACP", "command": "Any other command"}


def _sheet(kind: str) -> Sheet:
    return (
        WRAPPED_PROVIDER if kind in WRAPPED_KINDS else CLI_PROVIDER if kind in CODING_CLIS else API_PROVIDER
    )


class _ProviderEditor(Editor):
    async def without_secrets(self) -> Table:
        """An argument that is a bare option is no secret."""
        shown: Table = await super().without_secrets()
        for n, (argument, _) in enumerate(
            zip(self.table.get("args", ()), shown.get("args", ()), strict=False)
        ):
            if re.fullmatch(r"--[a-z-]{1,30}|-[a-zA-Z]|\{\w+\}|acp", str(argument)):
                shown["args"][n] = argument
        return shown

    def fields(self) -> list[Field]:
        fields = super().fields()
        kind = next(n for n, field in enumerate(fields) if field.name == "kind")
        kinds = [choice for choice in fields[kind].choices[1:] if _sheet(choice) is self.sheet]
        fields[kind] = fields[kind]._replace(choices=kinds)
        if self.sheet is not WRAPPED_PROVIDER:
            words = "It goes to the keyring, or to a file that only you can read, and is never shown."
            empty = "none" if self.is_new else "unchanged"
            fields.insert(kind + 2, Field("key", "API key", "", empty, False, secret=True, help=words))
        return fields

    async def _without_keys(self, changes: Sequence[Change]) -> list[Change]:
        """A key typed among the variables goes to the secret store, and its name takes its place."""
        typed = {c.path[1]: c.value for c in changes if c.path[0] == "env" and c.path[1:] and c.value}
        taken = dict.fromkeys(await self.link.call(commands.ListSecrets()), "\0")  # never overwritten
        draft = Draft(self.name, taken.get, {"env": typed})
        draft.take_keys_out()
        for name, value in draft.secrets.items():
            await self.link.call(commands.StoreSecret(name, value))
        clean: dict[tuple[str, ...], str] = {("env", name): v for name, v in draft.settings["env"].items()}
        return [Change(c.path, clean.get(c.path, c.value), c.action) for c in changes]

    async def store(self, changes: Sequence[Change], values: Values) -> None:
        await super().store(await self._without_keys(changes), values)
        if values.get("key"):
            try:
                await self.link.call(commands.StoreSecret(f"provider:{self.name}", values["key"]))
            except ClaiError:
                if self.is_new:
                    await write(self.link, CONFIG, Change(("providers", self.name)))
                raise


async def _add(link: Link) -> None:
    found = {offer.preset: f"✓ {offer.reason}" for offer in await link.call(FindCodingClis())}
    choices = [
        *(
            Choice(name, title, found.get(name) or ("" if name in PRESETS else "coding CLI, not installed"))
            for name, title in sorted(PRESET_TITLES.items(), key=lambda item: item[0] not in found)
        ),
        *(Choice(f"other {kind}", label) for kind, label in _OTHERS.items()),
    ]
    if not (chosen := await link.app.push_screen_wait(Picker("Add a provider", choices))):
        return
    name, _, kind = chosen.partition(" ")
    table = {"kind": kind} if kind else provider_table(name)
    editor = _ProviderEditor(link, _sheet(table["kind"]), CONFIG, ("providers",), table, "" if kind else name)
    editor.essentials = 4
    if await editor.open(_OTHERS[kind] if kind else PRESET_TITLES[name]):
        if (await read(link, CONFIG)).get("default_model"):
            await _test(link, editor.name)
        else:
            await choose_model(link, editor.name)


async def _test(link: Link, name: str) -> None:
    test = await while_saying(link, f"Testing {name}…", commands.CheckProvider(name))
    if test.ok:
        link.tell(f"✓ {name} works: {test.detail}")
    else:
        await report(link, f"{name} does not work", passage(f"{test.url}\n{test.detail}", "error"))


async def _remove(link: Link, name: str) -> None:
    changes = [Change(("providers", name))]
    if str((await read(link, CONFIG)).get("default_model")).startswith(f"{name}:"):
        changes.append(Change(("default_model",)))
    await write(link, CONFIG, *changes)
    if f"provider:{name}" in await link.call(commands.ListSecrets()):
        await link.call(commands.DeleteSecret(f"provider:{name}"))


def _row(link: Link, provider: ProviderInfo, default: str, secrets: list[str]) -> Row:
    name, place = provider.name, provider.base_url or provider.kind
    is_default = default.startswith(f"{name}:")
    value = Text.assemble(("★ default  " * is_default, "accent"), line(place, "muted"))
    if provider.missing_variable:
        value = marked("warning", f"${provider.missing_variable} is not set", place)
    elif provider.unsandboxed:
        value = marked("warning", "no sandbox", place)

    async def edit() -> None:
        await _ProviderEditor(link, _sheet(provider.kind), CONFIG, ("providers", name), name=name).open(name)

    verbs = [
        Verb("Edit, or replace its key", edit, "edit"),
        Verb("Test", partial(_test, link, name), "test"),
        Verb("Pick the default model from it", partial(choose_model, link, name)),
    ]
    if f"provider:{name}" in secrets:
        forget = sending(link, commands.DeleteSecret(f"provider:{name}"), f"Forgot the key of {name}.")
        verbs.append(Verb("Forget its key", removing(link, name, "", forget, "Forget the key of").work))
    words = "Its stored key is deleted, and agents that use its models stop."
    words += " There will be no default model." * is_default
    verbs.append(removing(link, name, words, partial(_remove, link, name)))
    key = provider.key_source or ("its own login" if provider.command else "none")
    detail = (
        f"{provider.kind} · {provider.command or place}\nKey: {key}"
        + f"\nDefault model: {default}" * is_default
    )
    return Row(name, name, value, detail, verbs)


async def _rows(link: Link, _: str) -> list[Row]:
    default = str((await read(link, CONFIG)).get("default_model", ""))
    secrets = await link.call(commands.ListSecrets())
    rows = [_row(link, provider, default, secrets) for provider in await link.call(commands.ListProviders())]
    return [*rows, adding("Add a provider", partial(_add, link), "An API, a local server or a coding CLI.")]


SECTION = Section("Where models run.", _rows, (API_PROVIDER, CLI_PROVIDER, WRAPPED_PROVIDER))
