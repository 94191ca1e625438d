"""Where a provider's requests go."""

import ipaddress
import re
from urllib.parse import urlsplit

from msgspec import Struct

from clai_tui.config.models.provider import ProviderSettings, split_base_url
from clai_tui.config.presets import PRESETS, Preset

_REPLY_PATHS = {"openai": "/chat/completions", "openai-responses": "/responses", "anthropic": "/v1/messages"}
_OPERATION = re.compile(r"/(chat/completions|completions|responses|messages|models)$")
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


class Endpoint(Struct, frozen=True):
    name: str
    settings: ProviderSettings
    base_url: str
    query: str
    """Sent with every request and never shown, since some gateways take a key there."""
    host: str
    local: bool
    """On this machine or a private network."""
    preset: str | None
    """The hosted preset that has this scheme, host and port."""

    @classmethod
    def of(cls, name: str, settings: ProviderSettings) -> Endpoint:
        if settings.is_cli:
            return cls(name, settings, base_url="", query="", host="", local=False, preset=None)
        anthropic = settings.kind == "anthropic"
        url = split_base_url(settings.base_url or PRESETS["anthropic" if anthropic else "openai"].base_url)
        host = url.hostname or ""
        local = _is_local(host)
        root = f"{url.scheme or ('http' if local else 'https')}://{url.netloc.lower()}"
        preset = next((key for key, known in PRESETS.items() if _is_hosted_at(known, root)), None)
        path = url.path.rstrip("/")
        if path:
            path = _OPERATION.sub("", path)
        elif preset and (PRESETS[preset].kind == "anthropic") == anthropic:
            path = urlsplit(PRESETS[preset].base_url).path
        else:
            path = "/v1"
        base_url = root + (path.removesuffix("/v1") if anthropic else path)
        return cls(name, settings, base_url, url.query, host, local, preset)

    @property
    def reply_url(self) -> str:
        return self.base_url + _REPLY_PATHS.get(self.settings.kind, "")

    @property
    def models_url(self) -> str:
        return self.base_url + ("/v1/models" if self.settings.kind == "anthropic" else "/models")


def _is_hosted_at(preset: Preset, root: str) -> bool:
    return not preset.local and f"{preset.base_url}/".startswith(f"{root}/")


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)
