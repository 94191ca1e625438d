import gzip
import json
import socket
import threading

import anyio
import msgspec
import pytest

from clai_tui.config.models.provider import Prices
from clai_tui.config.models.values import Duration
from clai_tui.demo.scripted_model import Raw, Say
from clai_tui.protocol.messages import Image
from clai_tui.providers.base import ProviderError
from tests.support.model import http_error
from tests.support.streams import KINDS, chat, delta, event, message, ok, saying, sse, stored, text_of

pytestmark = pytest.mark.anyio
every_kind = pytest.mark.parametrize("kind", KINDS)
PICTURE = Image("image/png", b"png")


async def failure(call):
    with pytest.raises(ProviderError) as caught:
        await call
    return caught.value


def then_keep_alive(model, events):
    def chunks():
        yield from map(event, events)
        while not model.released.wait(0.02):
            yield b": keep-alive\n\n" + event({"type": "ping", **delta(content="")})

    return Raw(chunks())


@every_kind
async def test_broken_text_is_mended_and_the_chat_goes_on(ask, model, kind):
    events = b"".join(map(event, saying(kind, "a\ud83d", "\ude00 \udc00", "<LS>\0<BAD>", "\ud83d")))
    model.reply(Raw([events.replace(b"<LS>", "\u2028".encode()).replace(b"<BAD>", b"\xff")]), ok(kind))
    reply = await ask(kind=kind)
    assert text_of(reply) == "a😀 \ufffd\u2028\0\ufffd\ufffd"
    msgspec.json.encode(ask.heard.texts)
    assert text_of(await ask(message("user", "hi"), stored(reply), message("user", "on"), kind=kind)) == "ok"


@every_kind
async def test_a_stream_that_closes_early_fails_and_is_charged(ask, model, kind):
    model.reply(sse(*saying(kind, "some text")[:-2]))
    error = await failure(ask(kind=kind))
    assert error.kind == "network" and error.usage.output_tokens > 1


@every_kind
async def test_a_connection_that_breaks_fails(ask, model, kind):
    def chunks():
        yield from map(event, saying(kind, "some")[:-2])
        raise ConnectionResetError

    model.reply(Raw(chunks()))
    assert (await failure(ask(kind=kind))).kind == "network"


async def test_a_stream_that_closes_inside_an_event_is_a_broken_connection(ask, model):
    model.reply(Raw([event(delta(content="a")), b'data: {"choi']))
    assert (await failure(ask())).kind == "network"


@every_kind
async def test_keep_alives_do_not_hide_a_stall(ask, model, kind):
    model.reply(then_keep_alive(model, saying(kind, "some")[:-2]))
    error = await failure(ask(kind=kind, settings={"stall_timeout": Duration(0.1)}))
    assert error.kind == "stall" and "stall_timeout" in str(error)


async def test_the_first_token_has_its_own_allowance(ask, model):
    def slow_start():
        yield event(delta(role="assistant", content=""))
        model.released.wait(0.3)
        yield from map(event, saying("openai", "late"))

    model.reply(Raw(slow_start()), then_keep_alive(model, []))
    assert text_of(await ask(settings={"stall_timeout": Duration(0.1)})) == "late"
    assert "first_token_timeout" in str(await failure(ask(settings={"first_token_timeout": Duration(0.1)})))


@pytest.mark.parametrize("terminator", [["[DONE]"], []])
async def test_a_finished_reply_is_kept_when_the_server_never_closes(ask, model, terminator):
    model.reply(then_keep_alive(model, [delta("stop", content="all"), *terminator]))
    assert text_of(await ask(settings={"stall_timeout": Duration(600 if terminator else 0.2)})) == "all"


@every_kind
async def test_cancelling_hangs_up(ask, model, kind):
    hung_up = threading.Event()

    def chunks():
        try:
            yield from then_keep_alive(model, saying(kind, "some")[:-2]).chunks
        finally:
            hung_up.set()

    model.reply(lambda prompt: Raw(chunks()))
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: ask(kind=kind))
        while not (model.prompts and ask.heard.texts):
            await anyio.sleep(0.01)
        group.cancel_scope.cancel()
    assert await anyio.to_thread.run_sync(hung_up.wait, 30)


async def test_a_compressed_stream_is_read(ask, model):
    body = gzip.compress(b"".join(ok("openai").chunks))
    model.reply(Raw([body], headers={"Content-Type": "text/event-stream", "Content-Encoding": "gzip"}))
    assert text_of(await ask()) == "ok"


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("status", "said", "expected"),
    [
        (401, "no", "auth"),
        (400, "API key not valid. Please pass a valid API key.", "auth"),
        (402, "no", "billing"),
        (400, "Your credit balance is too low", "billing"),
        (429, "insufficient_quota", "billing"),
        (429, "Rate limit reached. Upgrade at https://example.com/settings/billing", "rate_limit"),
        (400, "prompt is too long: 250000 tokens > 200000 maximum", "context"),
        (400, "the request exceeds the available context size", "context"),
        (404, "no such model", "request"),
        (529, "Overloaded", "server"),
    ],
)
async def test_errors_are_classified_and_not_retried_here(ask, model, kind, status, said, expected):
    model.reply(http_error(status, said))
    error = await failure(ask(kind=kind))
    assert (error.kind, len(model.prompts), error.usage) == (expected, 1, None)
    assert said in str(error)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After-Ms": "1500", "Retry-After": "2"}, 1.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After-Ms": "nan"}, None),
    ],
)
async def test_retry_after_is_passed_on(ask, model, headers, seconds):
    model.reply(http_error(429, headers=headers))
    assert (await failure(ask())).retry_after == seconds


async def test_a_wait_that_only_the_body_names_is_passed_on(ask, model):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}]
    body = [{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}]
    model.reply(Raw([json.dumps(body).encode()], 429))
    error = await failure(ask())
    assert (error.kind, error.retry_after) == ("rate_limit", 41)


async def test_a_spend_limit_is_no_rate_limit(ask, model):
    said = {
        "type": "rate_limit_error",
        "message": "x",
        "details": {"error_code": "enforced_spend_limit_reached"},
    }
    model.reply(Raw([json.dumps({"type": "error", "error": said}).encode()], 429))
    assert (await failure(ask(kind="anthropic"))).kind == "billing"


@pytest.mark.parametrize(("status", "advice"), [(500, False), (400, True)])
async def test_a_servers_advice_on_retrying_is_followed(ask, model, status, advice):
    model.reply(http_error(status, headers={"X-Should-Retry": json.dumps(advice)}))
    assert (await failure(ask())).retryable == advice


@every_kind
async def test_a_server_that_is_down_is_named(ask, kind):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        error = await failure(ask(kind=kind, settings={"base_url": url}))
    assert error.kind == "network" and url in str(error)


@every_kind
async def test_images_are_left_out_once_a_model_rejects_them(ask, model, kind):
    model.reply(http_error(500, "image input is not supported"), ok(kind), ok(kind))
    for _ in range(2):
        reply = await ask(message("user", "see", PICTURE), kind=kind)
        assert "Images were left out" in reply.notices[0]
    assert ["cG5n" in json.dumps(prompt.body) for prompt in model.prompts] == [True, False, False]


async def test_one_bad_image_neither_blocks_a_chat_nor_blinds_it(ask, model):
    bad = message("user", Image("image/png", b"bad"))
    model.reply(http_error(400, "Could not process image"))
    await ask(bad, cache_key="c")
    await ask(bad, message("assistant", "ok"), message("user", PICTURE), cache_key="c")
    sent = json.dumps(model.prompts[-1].body)
    assert "cG5n" in sent and "YmFk" not in sent


async def test_images_are_never_sent_with_vision_off(ask, model):
    assert (await ask(message("user", PICTURE), settings={"vision": False})).notices
    assert "cG5n" not in json.dumps(model.prompts[0].body)


@pytest.mark.parametrize(("reported", "warned"), [(2048, True), (9000, False)])
async def test_a_prompt_that_the_server_cut_is_noticed(ask, model, reported, warned):
    model.reply(Say("ok", tokens=(reported, 1)))
    reply = await ask(message("user", "word " * 10_000))
    assert any("num_ctx" in notice for notice in reply.notices) == warned


async def test_a_changed_history_is_not_served_from_the_cache(ask, model):
    first = message("user", "one")
    for text in ("two", "three"):
        await ask(first, msgspec.structs.replace(message("user", text), id=0), cache_key="c")
    await ask(first, cache_key="c")
    assert [p.texts("user") for p in model.prompts] == [["one", "two"], ["one", "three"], ["one"]]


@pytest.mark.parametrize(
    ("name", "prices", "billed", "cost"),
    [
        ("gpt-4o", Prices(3, 15, cache_read=1), {"cost": 9}, (600 * 3 + 400 * 1 + 100 * 15) / 1e6),
        ("gpt-4o", None, {"cost": 0.5}, 0.5),
        ("gpt-4o", None, {}, (600 * 2.5 + 400 * 1.25 + 100 * 10) / 1e6),
        ("deepseek-r1", None, {}, 0),
    ],
)
async def test_cost_is_configured_or_billed_or_listed_or_unknown(ask, model, name, prices, billed, cost):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    model.reply(chat({**delta(content="hi"), "usage": usage | billed}))
    spent = (await ask(model=name, settings={"prices": prices})).usage
    assert (spent.cost_usd, spent.unpriced_tokens) == (pytest.approx(cost), 0 if cost else 1100)


async def test_usage_is_estimated_when_none_is_reported(ask, model):
    model.reply(chat(delta(content="x" * 400)))
    spent = (await ask(message("user", "y" * 4000), settings={"prices": Prices(1, 1)})).usage
    assert spent.tokens == pytest.approx(1100, abs=5) and spent.cost_usd > 0
