"""`[providers.NAME]` in config.toml."""

from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta

from clai_tui.config.models.values import BadValue, Duration, Settings

SMALLEST_WINDOW = 1000
Price = Annotated[float, Meta(ge=0, le=1_000_000)]


class Prices(Settings, frozen=True):
    """Dollars per million tokens. Cached tokens cost as much as `input` unless they have a price."""

    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None


class ProviderSettings(Settings, frozen=True):
    kind: Literal["openai", "openai-responses", "anthropic"]
    base_url: str | None = None
    api_key_env: str | None = None
    max_concurrent: Annotated[int, Meta(ge=1)] = 64
    prices: Prices | None = None
    context_window: Annotated[int, Meta(ge=SMALLEST_WINDOW)] | None = None
    """In tokens, for each of its models. Unset: it is looked up."""
    retries: Annotated[int, Meta(ge=0)] = 4
    first_token_timeout: Duration = Duration(600)
    stall_timeout: Duration = Duration(120)
    vision: bool = True
    """False: images are never sent. Otherwise they are, until a model rejects them."""
    refusal_fallback: bool = True
    """Lets Anthropic answer with another Claude model when the chosen one declines."""

    def __post_init__(self) -> None:
        if self.base_url is not None:
            try:
                split_base_url(self.base_url)
            except ValueError as error:
                raise BadValue("base_url", f"this {error}") from None
        for key in ("first_token_timeout", "stall_timeout"):
            if getattr(self, key) <= 0:
                raise BadValue(key, "it must be longer than zero")


def split_base_url(text: str) -> SplitResult:
    """The scheme is empty if `text` has none. Errors never repeat `text`, which may hold a key."""
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        usable = url.scheme in ("", "http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or " " in text or not text.isprintable():
        raise ValueError('is not an HTTP address; write it like "http://localhost:11434/v1"')
    if url.username is not None:
        raise ValueError("must not hold a name or password; store a key with `clai provider login`")
    return url
