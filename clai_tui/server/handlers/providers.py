"""Model providers."""

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import ConnectionTest, ModelInfo, ProviderInfo, ProviderOffer
from clai_tui.providers.base import ProviderError
from clai_tui.runtime.model_choice import provider_settings, working_home
from clai_tui.server.context import Context


def list_providers(context: Context, command: commands.ListProviders) -> list[ProviderInfo]:
    configured = context.runtime.config.home().providers
    return [context.runtime.providers.info(name, settings) for name, settings in configured.items()]


async def discover(context: Context, command: commands.DiscoverProviders) -> list[ProviderOffer]:
    working_home(context.runtime.config)
    providers = context.runtime.providers
    return [*await providers.discover(), *await providers.discover_clis()]


async def find_coding_clis(context: Context, command: FindCodingClis) -> list[ProviderOffer]:
    return await context.runtime.providers.discover_clis()


async def list_models(context: Context, command: commands.ListModels) -> list[ModelInfo]:
    try:
        provider = await context.runtime.providers.get(command.provider, _settings(context, command.provider))
        return await provider.list_models()
    except ProviderError as error:
        raise ClaiError(f"{command.provider}: {error}") from error


async def check(context: Context, command: commands.CheckProvider) -> ConnectionTest:
    settings = _settings(context, command.provider)
    default_provider, _, default_model = (context.runtime.config.home().default_model or "").partition(":")
    model = command.model or (default_model if default_provider == command.provider else None)
    return await context.runtime.providers.check(command.provider, settings, model)


def _settings(context: Context, provider: str) -> ProviderSettings:
    return provider_settings(working_home(context.runtime.config), provider)
