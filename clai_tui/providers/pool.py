"""One client for each configured provider."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import anyio

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.presets import PRESETS, Preset
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.fleet import ConnectionTest, Finding, ProviderInfo, ProviderOffer
from clai_tui.providers.api.history import Histories
from clai_tui.providers.base import Provider, ProviderError
from clai_tui.providers.cli.detection import installed_clis
from clai_tui.providers.connection_test import try_provider
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.keys import key_of, key_source, missing_variable, preset_has_key
from clai_tui.providers.pricing import load_list_prices
from clai_tui.providers.windows import Windows

if TYPE_CHECKING:
    from clai_tui.providers.cli.launcher import Surroundings
    from clai_tui.providers.cli.provider import CliProvider, Sessions

PROBE_SECONDS = 2
NO_PROBE_VARIABLE = "CLAI_NO_LOCAL_DISCOVERY"
"""When it is set, discovery looks for no local server and no coding CLI."""


class Providers:
    surroundings: Surroundings
    """Set by the runtime, for coding CLIs."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        # A client outlives a change of its settings, because a turn may still be using it.
        self._clients: dict[tuple[str, ProviderSettings, str | None], Provider] = {}
        self._endpoints: dict[tuple[str, ProviderSettings], Endpoint] = {}
        self._histories = Histories()
        self._opening = anyio.Lock()
        self._sessions: Sessions | None = None
        self.windows = Windows(self.get)

    async def get(self, name: str, settings: ProviderSettings) -> Provider:
        if (name, settings) not in self._endpoints:
            self._endpoints[name, settings] = Endpoint.of(name, settings)
        endpoint = self._endpoints[name, settings]
        key = key_of(endpoint, self._secrets)
        identity = (name, settings, key)
        if identity not in self._clients:
            async with self._opening:
                if identity not in self._clients:
                    self._clients[identity] = await anyio.to_thread.run_sync(self._open, endpoint, key)
        return self._clients[identity]

    async def warm(self, providers: Mapping[str, ProviderSettings]) -> None:
        """Load what these providers need, without contacting them."""
        for name, settings in providers.items():
            with suppress(ProviderError):
                await self.get(name, settings)

    def info(self, name: str, settings: ProviderSettings) -> ProviderInfo:
        endpoint = Endpoint.of(name, settings)
        return ProviderInfo(
            name=name,
            kind=settings.kind,
            base_url=endpoint.base_url or None,
            key_source=key_source(endpoint, self._secrets),
            missing_variable=missing_variable(endpoint, self._secrets),
            command=settings.program,
            unsandboxed=not settings.sandbox,
        )

    async def check(self, name: str, settings: ProviderSettings, model: str | None) -> ConnectionTest:
        url = settings.program or Endpoint.of(name, settings).reply_url
        try:
            return await try_provider(await self.get(name, settings), url, model)
        except ProviderError as error:
            return ConnectionTest(ok=False, url=url, model=model, detail=str(error))

    async def discover(self, presets: Mapping[str, Preset] = PRESETS) -> list[ProviderOffer]:
        """Presets that would work at once. No hosted provider is contacted, so their `models` are empty."""
        offers = {
            name: ProviderOffer(preset=name, reason=f"{preset.api_key_env} is set", models=[])
            for name, preset in presets.items()
            if not preset.local and preset_has_key(name)
        }

        async def probe(name: str, preset: Preset) -> None:
            endpoint = Endpoint.of(name, ProviderSettings(preset.kind, preset.base_url))
            async with self._opening:
                provider = await anyio.to_thread.run_sync(self._open, endpoint, None)
            try:
                with anyio.move_on_after(PROBE_SECONDS), suppress(ProviderError):
                    models = [model.id for model in await provider.list_models()]
                    reason = f"a server answers at {preset.base_url}"
                    offers[name] = ProviderOffer(preset=name, reason=reason, models=models)
            finally:
                with anyio.CancelScope(shield=True):
                    await provider.aclose()

        async with anyio.create_task_group() as probes:
            for name, preset in presets.items():
                if preset.local and not os.environ.get(NO_PROBE_VARIABLE):
                    probes.start_soon(probe, name, preset)
        return [offers[name] for name in presets if name in offers]

    async def discover_clis(self) -> list[ProviderOffer]:
        if os.environ.get(NO_PROBE_VARIABLE):
            return []
        return await anyio.to_thread.run_sync(installed_clis, self.surroundings.sandbox.workspace_folders())

    async def diagnose_cli(self, name: str, settings: ProviderSettings, label: str) -> Finding:
        """Raises `ProviderError`."""
        return await cast("CliProvider", await self.get(name, settings)).diagnose(label)

    def run_ended(self, run: str) -> None:
        if self._sessions:
            self._sessions.end(run)

    async def aclose(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()

    def _open(self, endpoint: Endpoint, key: str | None) -> Provider:
        """Imports an SDK, so call it off the event loop."""
        if not endpoint.local and endpoint.settings.prices is None:
            load_list_prices()
        if endpoint.settings.is_cli:
            from clai_tui.providers.cli.provider import CliProvider, Sessions

            self._sessions = self._sessions or Sessions(self.surroundings)
            return CliProvider(endpoint, key, self._sessions)
        from clai_tui.providers.api.formats import open_provider

        return open_provider(endpoint, key, self._histories)
