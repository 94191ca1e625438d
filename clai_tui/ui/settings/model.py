"""From nothing to a default model that answers."""

import asyncio
from functools import partial
from typing import Any

from clai_tui.config.coding_clis import DEFAULT_MODEL
from clai_tui.config.presets import CLI_PRESETS, PRESET_TITLES, PRESETS, provider_table
from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.fleet import ProviderInfo
from clai_tui.ui.link import Link
from clai_tui.ui.settings.dialogs import while_saying
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.picker import Choice, Picker

_CONFIG = SettingsFile("config")
OTHER_SERVERS = {
    "openai": "Other OpenAI-compatible server",
    "anthropic": "Other Anthropic-compatible server",
}


async def connect_model(link: Link) -> bool:
    """True once a default model is set. Closing any step ends it."""
    link.hold_keys()
    known = await link.call(commands.ListProviders())
    match (await _choose_source(link, known) or "").split(" ", 1):
        case ["known", name] if any(provider.command for provider in known if provider.name == name):
            return await choose_model(link, name)
        case ["found", name] if name in CLI_PRESETS:
            return await _connect_cli(link, name)
        case ["known", name]:
            table = (await link.call(commands.GetSettings(_CONFIG))).get("providers", {}).get(name, {})
            return await _Setup(link, name, name, table, known).run(ask_first=False)
        case ["found" | "preset" as how, name]:
            setup = _Setup(link, PRESETS[name].title, name, provider_table(name), known)
            return await setup.run(ask_first=how == "preset")
        case ["other", kind]:
            return await _Setup(link, OTHER_SERVERS[kind], "", {"kind": kind}, known).run(ask_first=True)
    return False


async def _choose_source(link: Link, known: list[ProviderInfo]) -> str | None:
    if known:
        used = {word for provider in known for word in (provider.name, provider.kind)}
        offers = [
            o for o in await link.call(FindCodingClis()) if not used & {o.preset, CLI_PRESETS[o.preset]}
        ]
    else:
        offers = await while_saying(link, "Looking for models…", commands.DiscoverProviders())
    taken = {provider.name for provider in known} | {offer.preset for offer in offers}
    choices = [
        *(Choice(f"known {p.name}", p.name, f"connected · {p.base_url or p.kind}") for p in known),
        *(Choice(f"found {o.preset}", PRESET_TITLES[o.preset], f"✓ {o.reason}") for o in offers),
        *(
            Choice(f"preset {name}", preset.title, "on this machine" if preset.local else "")
            for name, preset in PRESETS.items()
            if name not in taken
        ),
        *(Choice(f"other {kind}", label) for kind, label in OTHER_SERVERS.items()),
    ]
    intro = "Where do your models run?"
    if not known:
        intro = f"Welcome to clai. {intro}\nNo model yet? Quit, and run `clai demo` for a tour."
    return await link.app.push_screen_wait(Picker("Connect a model", choices, intro))


async def cli_model(link: Link, preset: str) -> str:
    """The default model of an installed coding CLI, which becomes a provider unless it is one."""
    known = await link.call(commands.ListProviders())
    name = next((provider.name for provider in known if provider.kind == CLI_PRESETS[preset]), None)
    if not name:
        if any(provider.name == preset for provider in known):
            raise UsageError(f'There is another provider "{preset}". Add this one under Providers.')
        await link.call(EditSettings(_CONFIG, [Change(("providers", preset), provider_table(preset))]))
    return f"{name or preset}:{DEFAULT_MODEL}"


async def _connect_cli(link: Link, preset: str) -> bool:
    """It needs no address and no key. If it is not logged in, the error says how to log in."""
    provider = (await cli_model(link, preset)).partition(":")[0]
    connected = False
    try:
        return (connected := await choose_model(link, provider))
    finally:
        if not connected:
            link.attempt(
                partial(link.call, EditSettings(_CONFIG, [Change(("providers", provider), action="unset")]))
            )


class _Setup:
    """Tries a provider. If it does not answer, its settings are put back and a form opens with the cause."""

    def __init__(
        self, link: Link, title: str, name: str, table: dict[str, Any], known: list[ProviderInfo]
    ) -> None:
        self._link = link
        self._title = title
        self._name = name
        self._table = table
        self._known = [provider.name for provider in known]
        self._is_new = name not in self._known
        self._values = {"name": name, "url": table.get("base_url", ""), "key": "", "model": ""}

    async def run(self, *, ask_first: bool) -> bool:
        intro, failed = "A key goes to the keyring, or to a file that only you can read.", False
        if self._is_new and not ask_first:
            await self._write(self._table)
        while not (ask_first or failed) or await self._ask(intro, failed):
            try:
                return await choose_model(self._link, self._values["name"], self._values["model"])
            except ClaiError as error:
                intro, failed = f"That did not work: {error}", True
                await self._undo()
            except asyncio.CancelledError:
                self._link.attempt(self._undo)
                raise
        return False

    async def _ask(self, intro: str, failed: bool) -> bool:
        values, variable = self._values, self._table.get("api_key_env")
        empty = "keep it" if not self._is_new else f"use ${variable}" if variable else "it needs none"
        fields = [] if self._name else [Field("name", "Name", values["name"], "such as local")]
        if failed or not self._name or PRESETS[self._name].local:
            fields.append(Field("url", "Address", values["url"], "http://localhost:8000/v1", self._is_new))
        fields.append(Field("key", f"API key (empty: {empty})", values["key"], required=False, secret=True))
        if failed:
            fields.append(
                Field("model", "Model (empty: pick from its list)", values["model"], required=False)
            )
        return bool(
            await self._link.app.push_screen_wait(
                Form(self._title, fields, self._save, intro, verb="Connect")
            )
        )

    async def _save(self, typed: Values) -> bool:
        values, table = self._values, dict(self._table)
        values.update(typed)
        if self._is_new and values["name"] in self._known:
            raise UsageError(f'There is a provider "{values["name"]}" already.')
        if values["url"]:
            table["base_url"] = values["url"]
        if values["key"]:
            table.pop("api_key_env", None)
        try:
            await self._write(table)
        except UsageError as error:
            words = str(error).partition(".base_url: ")[2]
            raise (FieldError("url", words) if words else error) from None
        if values["key"]:
            try:
                await self._link.call(commands.StoreSecret(f"provider:{values['name']}", values["key"]))
            except ClaiError:
                await self._write(None if self._is_new else self._table)
                raise
        return True

    async def _undo(self) -> None:
        await self._write(None if self._is_new else self._table)
        if self._is_new and self._values["key"]:
            await self._link.call(commands.DeleteSecret(f"provider:{self._values['name']}"))

    async def _write(self, table: dict[str, Any] | None) -> None:
        path = ("providers", self._values["name"])
        if self._is_new:
            changes = [Change(path, table, "set" if table else "unset")]
        else:  # key by key, so that its comments stay
            values = {key: (table or {}).get(key) for key in ("base_url", "api_key_env")}
            changes = [Change((*path, k), value, "set" if value else "unset") for k, value in values.items()]
        await self._link.call(EditSettings(_CONFIG, changes))


async def _pick_model(link: Link, provider: str) -> str | None:
    models = await while_saying(link, f"Asking {provider} for its models…", commands.ListModels(provider))
    if not models:
        raise ClaiError(f"{provider} lists no models.")
    choices = [Choice(model.id, model.id) for model in models]
    intro = "Agents use it unless they name another."
    return await link.app.push_screen_wait(Picker("Default model", choices, intro, own="Use"))


async def choose_model(link: Link, provider: str, named: str = "") -> bool:
    """Raises `ClaiError` if the chosen model does not answer."""
    if not (model := named or await _pick_model(link, provider)):
        return False
    test = await while_saying(link, f"Testing {model}…", commands.CheckProvider(provider, model))
    if not test.ok:
        raise ClaiError(test.detail if test.url in test.detail else f"{test.url}: {test.detail}")
    await link.call(EditSettings(_CONFIG, [Change(("default_model",), f"{provider}:{model}")]))
    link.tell(f"The default model is {provider}:{model}.")
    return True
