"""`clai provider`."""

import os
import sys
from typing import Any, get_args

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, fields, out, print_json, result, say, table
from clai_tui.cli.secrets import no_value_argument, read_secret
from clai_tui.cli.session import CONFIG, connect
from clai_tui.client.connection import Client
from clai_tui.config.coding_clis import DEFAULT_MODEL
from clai_tui.config.models.provider import ApiKind, Kind
from clai_tui.config.presets import CLI_PRESETS, PRESET_TITLES, provider_table
from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change, EditSettings, GetSettings
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError
from clai_tui.protocol.fleet import ProviderInfo


@click.group(
    epilog=examples(
        "clai provider discover",
        "clai provider add ollama --model qwen3:8b",
        "clai provider add claude --model sonnet",
        "clai provider add llm --kind command --command llm --arg '{prompt}'",
        "clai provider add gateway --kind anthropic --base-url https://gateway.example.com",
        "clai provider login gateway < key.txt",
        "clai provider test gateway",
    )
)
def provider() -> None:
    """Connect models."""


@provider.command("list")
@json_option
def list_providers(as_json: bool) -> None:
    """List the configured providers."""
    client = connect()
    providers = client.call(commands.ListProviders())
    if not providers:
        client.call(GetSettings(CONFIG))  # fails if the reason is a broken file
    if as_json:
        print_json(providers)
        return
    rows = [(each.name, each.kind, _place(each), each.key_source) for each in providers]
    table(("PROVIDER", "KIND", "WHERE", "KEY"), rows, "No providers yet. Try `clai provider discover`.")


@provider.command()
@json_option
def presets(as_json: bool) -> None:
    """List the providers that `add` knows by name."""
    known = [{"name": name, "title": title, **provider_table(name)} for name, title in PRESET_TITLES.items()]
    if as_json:
        print_json(known)
        return
    rows = [tuple(map(each.get, ("name", "title", "kind", "api_key_env", "base_url"))) for each in known]
    table(("PRESET", "TITLE", "KIND", "KEY VARIABLE", "URL"), rows, "")


@provider.command()
@json_option
def discover(as_json: bool) -> None:
    """Find keys in the runtime's environment, local model servers and coding CLIs."""
    offers = connect().call(commands.DiscoverProviders())
    if as_json:
        print_json(offers)
        return
    rows = [(offer.preset, offer.reason, ", ".join(offer.models)) for offer in offers]
    table(
        ("PRESET", "FOUND", "MODELS"), rows, "Nothing found. `clai provider presets` lists what you can add."
    )
    if offers:
        say(f"To use one: clai provider add {offers[0].preset}")


@provider.command()
@click.argument("name")
@click.option("--preset", type=click.Choice(list(PRESET_TITLES)), metavar="PRESET", help="By default, NAME.")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind)),
    metavar="KIND",
    help=f"By default openai. One of: {', '.join(get_args(Kind))}.",
)
@click.option("--base-url", metavar="URL", help="The API's address.")
@click.option("--command", metavar="PROGRAM", help="A coding CLI's program.")
@click.option("--arg", "args", multiple=True, help="An argument for it. Repeatable.")
@click.option("--api-key-env", metavar="VARIABLE", help="The variable that holds the key.")
@click.option("-m", "--model", help="Make this model of the provider the default.")
@json_option
def add(name: str, preset: str | None, model: str | None, as_json: bool, **keys: Any) -> None:
    """Add a provider, from a preset, by its address or by its program.

    On a terminal it asks for a key that is missing.
    """
    preset = preset or _preset_named(name, keys)
    if keys["command"] and not (preset or keys["kind"]):
        raise UsageError("Say how to talk to it: --kind acp, or --kind command for any other program.")
    if not (preset or keys["base_url"] or keys["kind"]):
        raise UsageError(
            f'"{name}" is no preset, so give --base-url or --preset. Presets: {", ".join(PRESET_TITLES)}.'
        )
    settings: dict[str, Any] = provider_table(preset) if preset else {"kind": "openai"}
    if keys["base_url"] not in (None, settings.get("base_url")):
        settings.pop("api_key_env", None)  # the preset's key is not meant for another address
    settings |= {key: value for key, value in keys.items() if value}

    if "/" in settings.get("command", ""):
        settings["command"] = os.path.abspath(os.path.expanduser(settings["command"]))

    client = connect()
    config = client.call(GetSettings(CONFIG))
    if name in config.get("providers", {}):
        raise UsageError(f'There is already a provider "{name}". `clai provider rm {name}` removes it.')
    changes = [Change(("providers", name), settings)]
    if settings["kind"] not in get_args(ApiKind) and not config.get("default_model"):
        model = model or DEFAULT_MODEL
    if model:
        changes.append(Change(("default_model",), f"{name}:{model.removeprefix(f'{name}:')}"))
    client.call(EditSettings(CONFIG, changes))
    if variable := _find(client, name).missing_variable:
        _get_key(client, name, variable)
    result(as_json, _find(client, name), f"Added {name}.")
    if not (model or config.get("default_model")):
        say(f"Next, pick one of `clai provider models {name}`: clai provider default {name}:MODEL")


@provider.command()
@click.argument("name")
@json_option
def rm(name: str, as_json: bool) -> None:
    """Remove a provider and its stored key."""
    client = connect()
    removed = _find(client, name)
    changes = [Change(("providers", name), action="unset")]
    was_default = client.call(GetSettings(CONFIG)).get("default_model", "").startswith(f"{name}:")
    if was_default:
        changes.append(Change(("default_model",), action="unset"))
    client.call(EditSettings(CONFIG, changes))
    _forget_key(client, name)
    result(as_json, removed, f"Removed {name}.{' There is no default model now.' if was_default else ''}")


@provider.command()
@click.argument("name")
@no_value_argument
@json_option
def login(name: str, stray: tuple[str, ...], as_json: bool) -> None:
    """Store a provider's key from a hidden prompt or stdin."""
    client = connect()
    _find(client, name)
    place = _store_key(client, name, stray)
    result(as_json, {"provider": name, "stored_in": place}, f"Stored the key for {name} in {place}")


@provider.command()
@click.argument("name")
@json_option
def logout(name: str, as_json: bool) -> None:
    """Delete a provider's stored key."""
    if not _forget_key(connect(), name):
        raise NotFound(f'No key is stored for "{name}".')
    result(as_json, {"provider": name}, f"Deleted the key for {name}.")


@provider.command()
@click.argument("name")
@json_option
def models(name: str, as_json: bool) -> None:
    """List a provider's models."""
    found = connect().call(commands.ListModels(name))
    if as_json:
        print_json(found)
        return
    rows = [(f"{name}:{each.id}", each.context_window and f"{each.context_window:,}") for each in found]
    table(("MODEL", "CONTEXT"), rows, f"{name} lists no models.")


@provider.command()
@click.argument("name")
@click.option("-m", "--model", help="The model to try. NAME:MODEL says the same.")
@json_option
def test(name: str, model: str | None, as_json: bool) -> None:
    """Send one short request. Exits with 1 if it fails."""
    name, _, named_model = name.partition(":")
    tested = connect().call(commands.CheckProvider(name, model or named_model or None))
    if as_json:
        print_json(tested)
    else:
        verdict = "ok" if tested.ok else "failed"
        fields([("status", verdict), ("url", tested.url), ("model", tested.model), ("detail", tested.detail)])
    if not tested.ok:
        sys.exit(ClaiError.exit_code)


@provider.command()
@click.argument("model", required=False, metavar="[PROVIDER:MODEL]")
@json_option
def default(model: str | None, as_json: bool) -> None:
    """Show or set the default model."""
    client = connect()
    if model:
        if not model.partition(":")[2]:
            raise UsageError(f'"{model}" is not a model; write provider:model, such as "local:qwen3:8b".')
        _find(client, model.partition(":")[0])
        client.call(EditSettings(CONFIG, [Change(("default_model",), model)]))
    current = client.call(commands.GetStatus()).default_model
    if as_json:
        print_json({"default_model": current})
    elif current:
        out(current)
    else:
        say("There is no default model.")


def _preset_named(name: str, keys: dict[str, Any]) -> str | None:
    """`gemini` and `claude` may each name an API or a CLI. The other options tell which."""
    if name in CLI_PRESETS:
        return None if keys["kind"] or keys["base_url"] else name
    return name if name in PRESET_TITLES and keys["kind"] in (None, *get_args(ApiKind)) else None


def _place(provider: ProviderInfo) -> str | None:
    return (
        f"{provider.command} (UNSANDBOXED)" if provider.unsandboxed else provider.base_url or provider.command
    )


def _find(client: Client, name: str) -> ProviderInfo:
    providers = {each.name: each for each in client.call(commands.ListProviders())}
    if name not in providers:
        known = f"Providers: {', '.join(providers)}." if providers else "`clai provider add` adds one."
        raise NotFound(f'There is no provider "{name}". {known}')
    return providers[name]


def _get_key(client: Client, name: str, variable: str) -> None:
    if os.environ.get(variable):
        say(f"! The runtime started without {variable}. `clai stop` lets the next one see it.", "yellow")
    elif sys.stdin.isatty():
        say(f"Stored the key in {_store_key(client, name)}")
    else:
        say(f"! {variable} is not set. To store a key: clai provider login {name}", "yellow")


def _store_key(client: Client, name: str, stray: tuple[str, ...] = ()) -> str:
    return client.call(commands.StoreSecret(f"provider:{name}", read_secret(f"The key for {name}", stray)))


def _forget_key(client: Client, name: str) -> bool:
    if stored := f"provider:{name}" in client.call(commands.ListSecrets()):
        client.call(commands.DeleteSecret(f"provider:{name}"))
    return stored
