"""`[providers.NAME]` in config.toml."""

from typing import Annotated, Literal

from msgspec import Meta

from clai_tui.config.models.values import Duration, Settings

Price = Annotated[float, Meta(ge=0)]


class Prices(Settings, frozen=True):
    """Dollars per million tokens."""

    input: Price
    output: Price


class ProviderSettings(Settings, frozen=True):
    kind: Literal["openai", "openai-responses", "anthropic"]
    base_url: str | None = None
    api_key_env: str | None = None
    max_concurrent: Annotated[int, Meta(ge=1)] = 64
    prices: Prices | None = None
    retries: Annotated[int, Meta(ge=0)] = 4
    first_token_timeout: Duration = Duration(600)
    stall_timeout: Duration = Duration(120)
