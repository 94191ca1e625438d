"""What the service needs after a reboot, with no login shell and no unlocked keyring."""

import json
import os
from pathlib import Path

import anyio
import msgspec

from clai_tui.client.launch import with_home
from clai_tui.config.disk import replace_file
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.provider import ProviderSettings, split_base_url
from clai_tui.config.paths import Paths
from clai_tui.config.presets import PRESETS
from clai_tui.config.secrets import Secrets
from clai_tui.config.variables import REFERENCE, base_url_variable, describes_machine

_NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}


def environment_file(paths: Paths) -> Path:
    return paths.state / "service-environment.json"


def saved_environment(paths: Paths) -> dict[str, str]:
    try:
        return msgspec.convert(json.loads(environment_file(paths).read_bytes()), dict[str, str])
    except OSError, ValueError:
        return {}


def save_environment(paths: Paths) -> None:
    """A key saved earlier stays if this shell lacks it and the settings still name it."""
    needed = needed_variables(paths)
    needed |= set(map(base_url_variable, needed))
    kept = {name: value for name, value in saved_environment(paths).items() if name in needed}
    current = {
        name: value
        for name, value in os.environ.items()
        if value and (name in needed or describes_machine(name))
    }
    variables = with_home(paths, kept | current | _NO_KEYRING)
    replace_file(environment_file(paths), json.dumps(variables, indent=2).encode(), private=True)


def needed_variables(paths: Paths) -> set[str]:
    """The variables that the settings name, unless a stored secret stands in for them."""
    config = LiveConfig(paths, read_only=True)
    home, stored = config.home(), set(_secrets(paths).names())
    keys = [_key_variable(each) for name, each in home.providers.items() if f"provider:{name}" not in stored]
    references = {home.search.secret, *REFERENCE.findall(" ".join(home.notify.urls))}
    references |= {name for each in home.providers.values() for name in each.references}
    references |= {name for each in home.mcp.values() if each.enabled for name in each.references}
    agents = [agent for workspace in config.known.values() for agent in workspace.team.values()]
    given = [name for agent in agents for name in agent.env]
    return {name for name in (*keys, *(references - stored), *given) if name}


def only_in_keyring(paths: Paths) -> list[str]:
    return _secrets(paths).in_keyring()


def move_keyring_secrets(paths: Paths) -> list[str]:
    return anyio.run(Secrets(paths).move_to_file)


def _secrets(paths: Paths) -> Secrets:
    secrets = Secrets(paths)
    anyio.run(secrets.load)
    return secrets


def _key_variable(provider: ProviderSettings) -> str | None:
    """The one it names, or else the usual one of the vendor at its address."""
    if provider.api_key_env or provider.is_cli:
        return provider.api_key_env
    url = provider.base_url or PRESETS["anthropic" if provider.kind == "anthropic" else "openai"].base_url
    by_host = {split_base_url(preset.base_url).hostname: preset.api_key_env for preset in PRESETS.values()}
    return by_host.get(split_base_url(url).hostname)
