"""The models that a server offers."""

from contextlib import suppress
from typing import Any

import anyio
import msgspec

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.providers.api.connection import Connection, wrong_content
from clai_tui.providers.api.decoder import count
from clai_tui.providers.base import ProviderError

PATIENCE_SECONDS = 30
_WINDOW_KEYS = ("max_input_tokens", "context_length", "context_window", "max_context_length", "max_model_len")


class _Page(msgspec.Struct):
    data: list[dict[str, Any]] | None
    has_more: bool = False
    last_id: str | None = None


class _Loaded(msgspec.Struct):
    models: list[dict[str, Any]]


async def _ollama_windows(connection: Connection) -> dict[str, int | None]:
    """Ollama chooses a window as it loads a model, and names it only for those that are loaded."""
    url = f"{connection.endpoint.base_url.removesuffix('/v1')}/api/ps"
    with suppress(ProviderError, msgspec.DecodeError, UnicodeDecodeError):
        loaded = msgspec.json.decode((await connection.send(url, None, {}, {})).content, type=_Loaded)
        return {str(entry.get("model")): count(entry, "context_length") for entry in loaded.models}
    return {}


def _window(entry: dict[str, Any]) -> int | None:
    llama_cpp = count(entry["meta"], "n_ctx") if isinstance(entry.get("meta"), dict) else None
    return next(filter(None, (llama_cpp, *(count(entry, key) for key in _WINDOW_KEYS))), None)


async def list_models(connection: Connection) -> list[ModelInfo]:
    url = connection.endpoint.models_url
    models: dict[str, ModelInfo] = {}
    query: dict[str, str] = {}
    with anyio.move_on_after(PATIENCE_SECONDS):
        while True:
            response = await connection.send(url, None, {}, query)
            try:
                body = msgspec.json.decode(response.content, type=_Page | list[dict[str, Any]])
            except msgspec.DecodeError, UnicodeDecodeError:
                raise wrong_content(url, response) from None
            page = body if isinstance(body, _Page) else _Page(body)
            known = len(models)
            is_ollama = any(entry.get("owned_by") == "library" for entry in page.data or ())
            served = await _ollama_windows(connection) if is_ollama else {}
            for entry in page.data or ():
                if isinstance(name := entry.get("id"), str) and entry.get("lifecycle") != "retired":
                    if connection.endpoint.preset == "gemini":
                        name = name.removeprefix("models/")
                    models[name] = ModelInfo(id=name, context_window=served.get(name) or _window(entry))
            if not (page.has_more and page.last_id and len(models) > known):
                return list(models.values())
            query = {"after_id": page.last_id}
    raise ProviderError("stall", f"{url} listed no models in {PATIENCE_SECONDS} s")
