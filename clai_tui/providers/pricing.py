"""What tokens cost, and what else is published about a model."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from clai_tui.config.models.provider import Prices
from clai_tui.protocol.runs import Usage
from clai_tui.providers.endpoint import Endpoint

# These cannot run on a private server, so one that offers them is a gateway, and somebody pays.
_CLOSED_MODEL = re.compile(r"claude-|gpt-\d|o\d(-|$)|gemini-|grok-")


def priced(
    usage: Usage, endpoint: Endpoint, models: Sequence[str | None], billed: float | None = None
) -> Usage:
    """By the configured prices, else by what the provider `billed`, else by the first of `models` listed."""
    if prices := endpoint.settings.prices:
        if endpoint.settings.is_cli and not (prices.input or prices.output):
            # A subscription has a limit too, so the default caps on tokens must hold.
            return replace(usage, unpriced_tokens=usage.tokens)
        return replace(usage, cost_usd=_configured_cost(usage, prices))
    cost = billed
    for model in models:
        if cost is None and model:
            cost = _list_cost(usage, endpoint, model)
    return replace(usage, unpriced_tokens=usage.tokens) if cost is None else replace(usage, cost_usd=cost)


def load_list_prices() -> None:
    """Takes tens of milliseconds, so it is done ahead, off the event loop."""
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


def published_window(endpoint: Endpoint, model: str) -> int | None:
    """May load the data, so call it off the event loop."""
    for name, url in _published_names(endpoint, model):
        from genai_prices.data_snapshot import get_snapshot

        with suppress(LookupError):
            if window := get_snapshot().find_provider_model(name, None, None, url)[1].context_window:
                return window
    return None


def _published_names(endpoint: Endpoint, model: str) -> list[tuple[str, str | None]]:
    """The names and addresses to look a model up by. What is published says nothing of a private server."""
    bare_model = model.rpartition("/")[2]
    if endpoint.local and not _CLOSED_MODEL.match(bare_model):
        return []
    return [(model, endpoint.base_url or None), (bare_model, None)]


def _configured_cost(usage: Usage, prices: Prices) -> float:
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    cached = usage.cache_read_tokens * read + usage.cache_write_tokens * write
    return (fresh * prices.input + cached + usage.output_tokens * prices.output) / 1_000_000


def _list_cost(usage: Usage, endpoint: Endpoint, model: str) -> float | None:
    if not (names := _published_names(endpoint, model)):
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    for name, url in names:
        try:
            return float(genai_prices.calc_price(counts, name, provider_api_url=url).total_price)
        except LookupError, ValueError:
            continue
    return None
