"""From nothing to a default model that answers."""

from collections.abc import Iterable
from typing import TypeVar

from textual.widget import Widget
from textual.widgets import Static
from textual.worker import get_current_worker

from clai_tui.config.presets import PRESETS, provider_table
from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.fleet import ProviderInfo
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.window import Window

R = TypeVar("R")
_CONFIG = SettingsFile("config")
_OTHER_SERVERS = {
    "openai": "Other OpenAI-compatible server",
    "anthropic": "Other Anthropic-compatible server",
}


async def connect_model(link: Link) -> bool:
    """True once a default model is set. Closing any step ends it."""
    known = await link.call(commands.ListProviders())
    match (await _choose_source(link, known) or "").split(" ", 1):
        case ["known", name]:
            return await _choose_model(link, name)
        case ["found", name]:
            await link.call(EditSettings(_CONFIG, [Change(("providers", name), provider_table(name))]))
            return await _choose_model(link, name)
        case ["preset", name]:
            return await _add_provider(link, PRESETS[name].title, name, provider_table(name), known)
        case ["other", kind]:
            return await _add_provider(link, _OTHER_SERVERS[kind], "", {"kind": kind}, known)
    return False


async def _choose_source(link: Link, known: list[ProviderInfo]) -> str | None:
    offers = [] if known else await _while_saying(link, "Looking for models…", commands.DiscoverProviders())
    taken = {provider.name for provider in known} | {offer.preset for offer in offers}
    choices = [
        *(Choice(f"known {p.name}", p.name, f"connected · {p.base_url or p.kind}") for p in known),
        *(Choice(f"found {o.preset}", PRESETS[o.preset].title, f"✓ {o.reason}") for o in offers),
        *(
            Choice(f"preset {name}", preset.title, "on this machine" if preset.local else "")
            for name, preset in PRESETS.items()
            if name not in taken
        ),
        *(Choice(f"other {kind}", label) for kind, label in _OTHER_SERVERS.items()),
    ]
    intro = "Where do your models run?"
    if not known:
        intro = f"Welcome to clai. {intro}\nNo model yet? Quit, and run `clai demo` for a tour."
    return await link.app.push_screen_wait(Picker("Connect a model", choices, intro))


async def _add_provider(
    link: Link, title: str, preset: str, table: dict[str, str], known: list[ProviderInfo]
) -> bool:
    """A provider that never answered is taken out again, and the form comes back with the cause."""
    values = {"name": preset, "url": table.get("base_url", ""), "key": ""}
    intro = "A key goes to the keyring, or to a file that only you can read."

    async def save(typed: Values) -> bool:
        values.update(typed)
        if any(provider.name == values["name"] for provider in known):
            raise UsageError(f'There is a provider "{values["name"]}" already.')
        settings = {**table, "base_url": values["url"]}
        if values["key"]:
            settings.pop("api_key_env", None)
            await link.call(commands.StoreSecret(f"provider:{values['name']}", values["key"]))
        await link.call(EditSettings(_CONFIG, [Change(("providers", values["name"]), settings)]))
        return True

    while await link.app.push_screen_wait(Form(title, _fields(preset, table, values), save, intro)):
        try:
            return await _choose_model(link, values["name"])
        except ClaiError as error:
            intro = f"That did not work: {error}"
        await link.call(EditSettings(_CONFIG, [Change(("providers", values["name"]), action="unset")]))
        if values["key"]:
            await link.call(commands.DeleteSecret(f"provider:{values['name']}"))
    return False


def _fields(preset: str, table: dict[str, str], values: Values) -> list[Field]:
    variable = table.get("api_key_env")
    key_label = f"API key (empty: use ${variable})" if variable else "API key (if it needs one)"
    name = Field("name", "Name", values["name"], "local")
    url = Field("url", "Address", values["url"], "http://localhost:8000/v1")
    key = Field("key", key_label, values["key"], required=False, secret=True)
    if not preset:
        return [name, url, key]
    return [url, key] if PRESETS[preset].local else [key]


async def _choose_model(link: Link, provider: str) -> bool:
    """Raises `ClaiError` if the chosen model does not answer."""
    intro = "Agents use it unless they name another."
    try:
        models = await _while_saying(
            link, f"Asking {provider} for its models…", commands.ListModels(provider)
        )
    except ClaiError as error:  # some providers have no list
        models, intro = [], f"No list of models: {error}\nType a model's name to try it anyway."
    choices = [Choice(model.id, model.id) for model in models]
    model = await link.app.push_screen_wait(Picker("Default model", choices, intro, own="Use"))
    if model is None:
        if not models:
            raise ClaiError(intro.splitlines()[0])
        return False
    test = await _while_saying(link, f"Testing {model}…", commands.CheckProvider(provider, model))
    if not test.ok:
        raise ClaiError(f"{test.url}: {test.detail}")
    await link.call(EditSettings(_CONFIG, [Change(("default_model",), f"{provider}:{model}")]))
    link.tell(f"The default model is {provider}:{model}.")
    return True


class _Waiting(Window[None]):
    DEFAULT_CLASSES = "dialog"

    def __init__(self, words: str) -> None:
        super().__init__("Connect a model")
        self._words = words

    def contents(self) -> Iterable[Widget]:
        yield Static(line(self._words))


async def _while_saying(link: Link, words: str, command: commands.Command[R]) -> R:
    """Keeps keys from reaching the Fleet between two steps. Closing the window gives up."""
    window, worker = _Waiting(words), get_current_worker()
    await link.app.push_screen(window, lambda _: worker.cancel())
    try:
        return await link.call(command)
    finally:
        while window in link.app.screen_stack:
            link.app.pop_screen()
