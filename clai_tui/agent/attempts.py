"""What all model calls share: retries, and the bill for an attempt that left no reply."""

import random
from collections.abc import Awaitable, Callable

import anyio

from clai_tui.agent.host import Draft, Host
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.messages import Text
from clai_tui.protocol.runs import Usage
from clai_tui.providers.base import ModelRequest, Provider, ProviderError, Reply

_LONGEST_BACKOFF = 60
_LONGEST_RETRY_AFTER = 15 * 60


async def with_retries[T](
    host: Host, name: ModelName, attempt: Callable[[], Awaitable[T]], can_fall_back: bool
) -> T:
    patience = _LONGEST_BACKOFF if can_fall_back else _LONGEST_RETRY_AFTER
    failures = 0
    while True:
        try:
            return await attempt()
        except ProviderError as error:
            retries = host.retries(name.provider)
            delay = _backoff(failures) if error.retry_after is None else error.retry_after
            failures += 1
            if not error.retryable or failures > retries or delay > patience:
                raise
            host.remark(f"Retry {failures} of {retries} in {delay:.0f} s. {name}: {error}")
        await host.sleep(delay)


async def complete(
    provider: Provider, request: ModelRequest, draft: Draft, bill: Callable[[Usage], None]
) -> Reply:
    """`bill` hears what an attempt cost that failed or was cancelled."""
    try:
        return await provider.complete(request, draft)
    except ProviderError as error:
        if error.usage or draft.characters:
            bill(error.usage or provider.estimate(request, draft.characters))
        raise
    except anyio.get_cancelled_exc_class():
        bill(provider.estimate(request, draft.characters))
        raise


async def ask_aside(provider: Provider, request: ModelRequest, bill: Callable[[Usage], None]) -> str:
    """The answer to a side job, which no transcript shows. `bill` hears what it cost, however it ends."""
    reply = await complete(provider, request, _Unseen(), bill)
    bill(reply.usage)
    text = "".join(part.text for part in reply.parts if isinstance(part, Text)).strip()
    if reply.stop == "refusal" or not text:
        raise ProviderError("request", "it refused" if reply.stop == "refusal" else "its reply was empty")
    return text


class _Unseen:
    characters = 0

    def text(self, text: str) -> None:
        self.characters += len(text)

    thinking = text


def _backoff(attempt: int) -> float:
    """With jitter, so that runs that failed together do not return together."""
    return min(_LONGEST_BACKOFF, 2.0 ** min(attempt, 10) * random.uniform(1, 1.5))
