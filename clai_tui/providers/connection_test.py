"""Tries a provider with a tiny request, through the code that real ones use."""

import re
from datetime import UTC, datetime

import anyio

from clai_tui.protocol.fleet import ConnectionTest
from clai_tui.protocol.messages import Message, Text
from clai_tui.providers.base import ModelRequest, Provider, ProviderError

PATIENCE_SECONDS = 120
MODELS_TRIED = 3
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|tts|audio|realtime|transcribe|image|dall-e|sora|moderation|guard|davinci|babbage"
)


class _Unheard:
    def text(self, text: str, /) -> None:
        pass

    def thinking(self, text: str, /) -> None:
        pass


async def try_provider(provider: Provider, url: str, model: str | None) -> ConnectionTest:
    """Without a model, the first few listed ones are tried: a list may hold some that cannot chat."""
    detail = "The server answers, but lists no chat model. Load one, or name the model to test."
    with anyio.move_on_after(PATIENCE_SECONDS) as waiting:
        for candidate in [model] if model else await _chat_models(provider):
            model = candidate
            started = anyio.current_time()
            try:
                await provider.complete(_greeting(model), _Unheard())
            except ProviderError as error:
                detail = str(error)
                if error.kind != "request":
                    break
            else:
                detail = f"{model} answered in {anyio.current_time() - started:.1f} s"
                return ConnectionTest(ok=True, url=url, model=model, detail=detail)
    if waiting.cancelled_caught:
        detail = f"No answer from {url} in {PATIENCE_SECONDS} s"
    return ConnectionTest(ok=False, url=url, model=model, detail=detail)


async def _chat_models(provider: Provider) -> list[str]:
    return [m.id for m in await provider.list_models() if not _NOT_FOR_CHAT.search(m.id)][:MODELS_TRIED]


def _greeting(model: str) -> ModelRequest:
    message = Message(id=0, chat="", run="", role="user", parts=(Text("Say OK."),), at=datetime.now(UTC))
    return ModelRequest(model=model, messages=[message], max_output_tokens=16)
