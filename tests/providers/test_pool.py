import json
import socket

import pytest

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.values import BadValue
from clai_tui.config.presets import PRESETS, Preset, provider_table
from clai_tui.demo.scripted_model import Raw
from clai_tui.providers.base import ProviderError
from clai_tui.providers.endpoint import Endpoint
from tests.support.model import Model, http_error
from tests.support.streams import KINDS, ok

pytestmark = pytest.mark.anyio
every_kind = pytest.mark.parametrize("kind", KINDS)
HOSTED = {name: preset for name, preset in PRESETS.items() if not preset.local}


@pytest.mark.parametrize(
    ("kind", "written", "used"),
    [
        ("openai", "localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("openai", "gw.example.com/", "https://gw.example.com/v1/chat/completions"),
        ("openai", "http://box/v1/", "http://box/v1/chat/completions"),
        ("openai", "http://box/v1/chat/completions", "http://box/v1/chat/completions"),
        ("openai", "http://box/chat/completions", "http://box/chat/completions"),
        ("openai", "https://api.z.ai/api/paas/v4", "https://api.z.ai/api/paas/v4/chat/completions"),
        ("openai", "https://api.groq.com", "https://api.groq.com/openai/v1/chat/completions"),
        ("openai-responses", None, "https://api.openai.com/v1/responses"),
        ("anthropic", None, "https://api.anthropic.com/v1/messages"),
        ("anthropic", "http://box", "http://box/v1/messages"),
        ("anthropic", "http://box/v1", "http://box/v1/messages"),
        ("anthropic", "http://box/anthropic/v1/messages", "http://box/anthropic/v1/messages"),
    ],
)
def test_a_base_url_may_be_written_in_any_usual_way(kind, written, used):
    assert Endpoint.of("p", ProviderSettings(kind, written)).reply_url == used


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": "ftp://box"},
        {"base_url": ""},
        {"base_url": "http://box:port"},
        {"base_url": "http://me:sk-dummy@box"},
        {"stall_timeout": 0},
    ],
)
def test_bad_settings_are_refused_without_being_repeated(settings):
    with pytest.raises(BadValue) as caught:
        ProviderSettings("openai", **settings)
    assert caught.value.key in settings and "sk-dummy" not in str(caught.value)


def test_every_preset_is_used_as_written():
    for name, preset in PRESETS.items():
        endpoint = Endpoint.of(name, ProviderSettings(**provider_table(name)))
        assert (endpoint.base_url, endpoint.local) == (preset.base_url, preset.local)


@every_kind
@pytest.mark.parametrize("key", [None, "own-key"])
async def test_nothing_meant_for_another_provider_is_sent(ask, model, monkeypatch, secrets, kind, key):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "PROFILE"):
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
        monkeypatch.setenv(f"ANTHROPIC_{name}", "foreign")
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Team: foreign\nAuthorization: Bearer foreign")
    secrets.update({"provider:p": key, "provider:q": "foreign"})
    model.reply(ok(kind))
    with Model() as elsewhere:
        for name in ("HTTP_PROXY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(name, elsewhere.url)
        await ask(kind=kind)
    headers = model.prompts[0].headers
    assert "foreign" not in json.dumps(headers) and not elsewhere.prompts
    assert headers.get("authorization") == (key and f"Bearer {key}")
    assert headers.get("x-api-key") == (key if kind == "anthropic" else None)
    assert headers["content-type"] == "application/json"


@every_kind
async def test_a_redirect_is_reported_and_not_followed(ask, model, kind):
    with Model() as elsewhere:
        model.reply(Raw([], 307, {"Location": elsewhere.url}))
        with pytest.raises(ProviderError, match="redirects"):
            await ask(kind=kind)
    assert not elsewhere.prompts


@every_kind
async def test_errors_hold_neither_key_nor_query(ask, model, secrets, kind):
    secrets["provider:p"] = "sk-dummy"
    model.reply(http_error(401, "sk-dummy is wrong \x1b[2J"))
    with pytest.raises(ProviderError) as caught:
        await ask(kind=kind, settings={"base_url": f"{model.url}?code=hush"})
    assert model.prompts[0].path.endswith("?code=hush")
    assert not any(leak in str(caught.value) for leak in ("sk-dummy", "hush", "\x1b"))


async def test_a_stored_key_beats_the_variable_and_counts_at_once(ask, pool, model, monkeypatch, secrets):
    settings = {"api_key_env": "MY_KEY"}
    with pytest.raises(ProviderError, match="clai provider login p") as caught:
        await ask(settings=settings)
    assert caught.value.kind == "auth"
    monkeypatch.setenv("MY_KEY", " first\n")
    await ask(settings=settings)
    secrets["provider:p"] = "second"
    await ask(settings=settings)
    assert [p.headers["authorization"] for p in model.prompts] == ["Bearer first", "Bearer second"]
    assert pool.info("p", ProviderSettings("openai", model.url, "MY_KEY")).key_source == "stored"


async def test_a_key_with_an_invisible_character_is_refused_unprinted(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-dum\u200bmy")
    with pytest.raises(ProviderError, match="MY_KEY") as caught:
        await ask(settings={"api_key_env": "MY_KEY"})
    assert "sk-dum" not in str(caught.value)


async def test_a_vendors_variable_serves_only_that_vendor(pool, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert pool.info("a", ProviderSettings("anthropic")).key_source == "$ANTHROPIC_API_KEY"
    for url in ("https://api.anthropic.com.example.com", "http://api.anthropic.com"):
        assert pool.info("a", ProviderSettings("anthropic", url)).key_source is None
    assert [offer.preset for offer in await pool.discover(HOSTED)] == ["anthropic"]
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example.com")
    assert pool.info("a", ProviderSettings("anthropic")).key_source is None
    assert await pool.discover(HOSTED) == []


async def test_discovery_offers_the_servers_that_answer(pool, model, monkeypatch):
    monkeypatch.delenv("CLAI_NO_LOCAL_DISCOVERY", raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = {"up": model.url, "down": f"http://127.0.0.1:{closed.getsockname()[1]}/v1"}
        presets = {name: Preset(name, "openai", url, local=True) for name, url in urls.items()}
        assert [(o.preset, o.models) for o in await pool.discover(presets)] == [("up", ["scripted"])]
        monkeypatch.setenv("CLAI_NO_LOCAL_DISCOVERY", "1")
        assert await pool.discover(presets) == []


@every_kind
async def test_the_connection_test_sends_a_real_request(pool, model, kind):
    model.reply(ok(kind))
    result = await pool.check("p", ProviderSettings(kind, model.url.removesuffix("/v1")), None)
    assert (result.ok, result.model) == (True, "scripted")
    assert result.url.endswith(model.prompts[0].path) and model.prompts[0].body["stream"]


@pytest.mark.parametrize(
    ("status", "content_type", "body"),
    [(200, "text/html", b"<html>"), (404, "text/html", b"<html>"), (200, "application/json", b'{"a":1}')],
)
async def test_a_web_page_in_place_of_the_api_is_named(pool, model, status, content_type, body):
    model.reply(Raw([body], status, {"Content-Type": content_type}))
    result = await pool.check("p", ProviderSettings("openai", model.url), "m")
    assert not result.ok and content_type in result.detail and result.url in result.detail
