import json

import pytest

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.demo.scripted_model import Raw
from clai_tui.providers.base import ProviderError

pytestmark = pytest.mark.anyio


async def listed(pool, model, kind, pages):
    class Handler(model.RequestHandlerClass):
        def do_GET(self):
            self._reply(Raw([json.dumps(pages[self.path]).encode()], headers={"Content-Type": "text/plain"}))

    model.RequestHandlerClass = Handler
    provider = await pool.get("p", ProviderSettings(kind, model.url))
    return [(info.id, info.context_window) for info in await provider.list_models()]


async def test_every_page_is_read_and_retired_models_are_left_out(pool, model):
    pages = {
        "/v1/models": {"data": [{"id": "a", "max_input_tokens": 9}], "has_more": True, "last_id": "a"},
        "/v1/models?after_id=a": {"data": [{"id": "b"}, {"id": "c", "lifecycle": "retired"}]},
    }
    assert await listed(pool, model, "anthropic", pages) == [("a", 9), ("b", None)]


async def test_a_bare_list_is_read(pool, model):
    assert await listed(pool, model, "openai", {"/v1/models": [{"id": "a", "context_length": 8}]}) == [
        ("a", 8)
    ]


async def test_another_kind_of_server_is_named(pool, model):
    with pytest.raises(ProviderError, match="text/plain, not as a model API"):
        await listed(pool, model, "openai", {"/v1/models": {"hello": 1}})
