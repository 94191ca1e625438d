"""Which key belongs to a provider."""

import os

from clai_tui.config.presets import PRESETS
from clai_tui.config.secrets import Secrets, clean_key
from clai_tui.config.variables import base_url_variable
from clai_tui.protocol.errors import UsageError
from clai_tui.providers.base import ProviderError
from clai_tui.providers.endpoint import Endpoint


def key_of(endpoint: Endpoint, secrets: Secrets) -> str | None:
    """The stored key, else the variable's. None for a server that is not known to need one."""
    if stored := secrets.get(_secret_name(endpoint)):
        return stored
    variable = _variable(endpoint)
    if variable and _is_set(variable):
        try:
            return clean_key(os.environ[variable])
        except UsageError as error:
            raise ProviderError("auth", f"${variable} is not usable: {error}") from None
    if variable or endpoint.preset:
        other_way = f", or set {variable} and restart the runtime" if variable else ""
        raise ProviderError(
            "auth", f"{endpoint.name} has no key. Run `clai provider login {endpoint.name}`{other_way}."
        )
    return None


def key_source(endpoint: Endpoint, secrets: Secrets) -> str | None:
    if secrets.get(_secret_name(endpoint)):
        return "stored"
    if variable := _variable(endpoint):
        return f"${variable}" if _is_set(variable) else f"${variable} (not set)"
    return None


def missing_variable(endpoint: Endpoint, secrets: Secrets) -> str | None:
    variable = None if secrets.get(_secret_name(endpoint)) else _variable(endpoint)
    return variable if variable and not _is_set(variable) else None


def preset_has_key(preset: str) -> bool:
    variable = _preset_variable(preset)
    return variable is not None and _is_set(variable)


def _secret_name(endpoint: Endpoint) -> str:
    return f"provider:{endpoint.name}"


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _variable(endpoint: Endpoint) -> str | None:
    return endpoint.settings.api_key_env or (_preset_variable(endpoint.preset) if endpoint.preset else None)


def _preset_variable(preset: str) -> str | None:
    """The vendor's usual variable, unless its `_BASE_URL` twin shows that the key is for another server."""
    known = PRESETS[preset]
    if known.api_key_env is None:
        return None
    elsewhere = os.environ.get(base_url_variable(known.api_key_env), "").rstrip("/")
    if elsewhere and elsewhere.removesuffix("/v1") != known.base_url.removesuffix("/v1"):
        return None
    return known.api_key_env
