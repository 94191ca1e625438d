"""One model call over HTTP, in any of the API formats."""

import json
import math
import re
import time
from contextlib import suppress

import aiohttp
import anyio
import httpx2
import msgspec
from msgspec.structs import replace

from clai_tui.protocol.fleet import ModelInfo
from clai_tui.protocol.messages import Part, Text, ToolCall
from clai_tui.protocol.runs import Usage
from clai_tui.providers.api import estimates
from clai_tui.providers.api.connection import Connection, network_error, wrong_content
from clai_tui.providers.api.decoder import Decoder
from clai_tui.providers.api.errors import Rejection
from clai_tui.providers.api.gathering import gather, is_trickling
from clai_tui.providers.api.history import Histories, History, Omissions
from clai_tui.providers.api.model_list import list_models
from clai_tui.providers.api.request import Draft, Format, Quirks
from clai_tui.providers.api.sse import EventSplitter
from clai_tui.providers.api.transport import source_of
from clai_tui.providers.api.watchdog import Watchdog
from clai_tui.providers.base import Listener, ModelRequest, ProviderError, Reply
from clai_tui.providers.pricing import priced

LONGEST_REPLY = 16_000_000
CLOSING_SECONDS = 0.25
"""How long to wait for the end of a finished response, so that its connection can be used again."""

_IMAGES = "images"
_NAMES_IMAGES = re.compile(r"image|vision|multi-?modal|content.{0,30}must be a string")
_NO_SUCH_ABILITY = re.compile(r"(not|n't) support|only supported|that support|not a multi|unknown variant")
_NAMES_EXTRAS = re.compile(
    r"signature|thinking.{0,3} block|encrypted.content|reasoning_(content|details)|'reasoning'|\brs_"
)
_OUTPUT_LIMIT = re.compile(r"max_\w*tokens.*?(?:\d > |at most |less than or equal to `?|\[1, ?)(\d+)")
_SHAPE_ERRORS = (ValueError, TypeError, AttributeError, RecursionError, msgspec.DecodeError)


class ApiProvider:
    def __init__(self, connection: Connection, api: Format, histories: Histories) -> None:
        self._connection = connection
        self._endpoint = connection.endpoint
        self._api = api
        self._histories = histories
        self._quirks: dict[str, Quirks] = {}

    async def complete(self, request: ModelRequest, listener: Listener) -> Reply:
        decoder = self._api.decoder(listener)
        try:
            with Watchdog(self._endpoint.settings, decoder) as watchdog:
                response, history = await self._send(request, decoder)
                try:
                    await self._read(response, decoder, watchdog)
                finally:
                    with anyio.CancelScope(shield=True):
                        await response.aclose()
        except ProviderError as error:
            # A connection that breaks or hangs once the model has finished has lost at most the usage.
            if not (decoder.complete and error.kind in ("network", "stall")):
                if decoder.characters or decoder.spent():
                    error.usage = self._usage(request, decoder, finished=False)
                raise self._connection.for_operator(error) from None
        spent = decoder.spent()
        if spent and not self._endpoint.preset:
            decoder.notices += estimates.truncation_notices(request, history, spent[-1].usage.input_tokens)
        usage = self._usage(request, decoder, finished=True)
        return Reply(
            parts=_final_parts(decoder),
            usage=usage,
            context_tokens=(spent[-1].usage if len(spent) > 1 else usage).tokens,
            stop=decoder.stop,
            refusal=decoder.refusal,
            notices=tuple(decoder.notices),
        )

    def estimate(self, request: ModelRequest, output_characters: int) -> Usage:
        return priced(estimates.usage(request, output_characters), self._endpoint, [request.model])

    async def list_models(self) -> list[ModelInfo]:
        try:
            return await list_models(self._connection)
        except ProviderError as error:
            raise self._connection.for_operator(error) from None

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def _send(self, request: ModelRequest, decoder: Decoder) -> tuple[httpx2.Response, History]:
        """Sends again, with less, when the server names something optional that it cannot take.

        A rejected request costs nothing. What was left out is remembered only if leaving it out helped.
        """
        key = (self, request.model, request.cache_key)
        quirks = self._quirks.get(request.model, Quirks())
        history = self._histories.get(key)
        omissions = history.omissions if history else Omissions()
        while True:
            if _IMAGES in quirks.unsupported or not self._endpoint.settings.vision:
                omissions = replace(omissions, images_below=math.inf)
            draft = Draft(request, quirks)
            try:
                if not (history and history.omissions == omissions and history.extend_to(request.messages)):
                    origin = f"{self._endpoint.name}:{request.model}"
                    history = History(origin, self._api.encode, self._api.id_pattern, omissions)
                    history.extend_to(request.messages)
                self._api.fill(draft, history.encoded)
                body = msgspec.json.encode(draft.body)
            except UnicodeEncodeError as error:
                raise ProviderError("request", f"the prompt is not valid Unicode: {error.reason}") from None
            try:
                response = await self._connection.send(self._endpoint.reply_url, body, draft.headers, {})
            except Rejection as rejection:
                concession = _concede(rejection, draft, history)
                if concession == (quirks, omissions):
                    raise
                quirks, omissions = concession
                continue
            self._quirks[request.model] = quirks
            if request.cache_key:
                self._histories.keep(key, history)
            decoder.notices += draft.notices
            if history.images_left_out:
                decoder.notices.append(f"Images were left out: {request.model} does not accept them.")
            return response, history

    async def _read(self, response: httpx2.Response, decoder: Decoder, watchdog: Watchdog) -> None:
        url = self._endpoint.reply_url
        content_type = response.headers.get("content-type", "")
        if "html" in content_type:
            raise wrong_content(url, response)
        try:
            if content_type.startswith("application/json"):
                decoder.feed_whole(await response.aread())
                if not decoder.complete:
                    raise wrong_content(url, response)
            else:
                await _read_events(source_of(response), decoder, watchdog)
        except self._connection.failures as error:
            raise network_error(url, error) from None
        except _SHAPE_ERRORS as error:
            raise ProviderError("server", f"{url} sent a reply that cannot be read: {error}") from error
        if not decoder.complete:
            raise ProviderError("network", f"{url} closed the stream before the reply was complete")

    def _usage(self, request: ModelRequest, decoder: Decoder, *, finished: bool) -> Usage:
        attempts = decoder.spent()
        if not any(spent.usage.tokens for spent in attempts):
            return self.estimate(request, decoder.characters)
        if not finished:
            # A count from the start of the stream leaves out what was written since.
            last = attempts[-1]
            written = max(last.usage.output_tokens, estimates.tokens(decoder.characters))
            attempts[-1] = replace(last, usage=replace(last.usage, output_tokens=written))
        costs = (priced(s.usage, self._endpoint, [s.model, request.model], s.billed) for s in attempts)
        return sum(costs, Usage())


async def _read_events(response: aiohttp.ClientResponse, decoder: Decoder, watchdog: Watchdog) -> None:
    splitter = EventSplitter()
    characters = 0
    while received := await response.content.readany():
        for event in splitter.feed(received):
            decoder.feed(event)
        if decoder.characters != characters:
            characters = decoder.characters
            before, watchdog.progress_at = watchdog.progress_at, time.monotonic()
            if characters > LONGEST_REPLY:
                raise ProviderError("request", f"the reply is longer than {LONGEST_REPLY:,} characters")
            if is_trickling(characters, len(received), watchdog.progress_at - before):
                await gather(response)
        if decoder.ended and watchdog.scope.deadline == math.inf:
            watchdog.scope.deadline = anyio.current_time() + CLOSING_SECONDS
    with suppress(json.JSONDecodeError):  # the stream was cut inside this event
        for event in splitter.finish():
            decoder.feed(event)


def _concede(rejection: Rejection, draft: Draft, history: History) -> tuple[Quirks, Omissions]:
    """The next thing to try; unchanged if the rejection is about nothing that can be left out."""
    quirks, omissions = draft.quirks, history.omissions
    # A model's name may hold a word such as "vision" or "thinking".
    said = re.sub(rf"(?<!\w){re.escape(draft.request.model.lower())}(?!\w)", "", rejection.said)
    past_every_message = max((message.id for message in draft.request.messages), default=0) + 1
    # llama.cpp rejects images with status 500.
    if history.images and rejection.kind in ("request", "server", "context") and _NAMES_IMAGES.search(said):
        if _NO_SUCH_ABILITY.search(said):
            return replace(quirks, unsupported=quirks.unsupported | {_IMAGES}), omissions
        if rejection.kind == "request":
            return quirks, replace(omissions, images_below=past_every_message)
    if rejection.kind != "request":
        return quirks, omissions
    if history.has_extras and _NAMES_EXTRAS.search(said):
        return quirks, replace(omissions, extras_below=past_every_message)
    if (limit := _OUTPUT_LIMIT.search(said)) and 0 < int(limit[1]) < (quirks.output_limit or math.inf):
        return replace(quirks, output_limit=int(limit[1])), omissions
    for option, pattern in draft.options.items():
        if re.search(pattern, said):
            return replace(quirks, unsupported=quirks.unsupported | {option}), omissions
    return quirks, omissions


def _final_parts(decoder: Decoder) -> tuple[Part, ...]:
    parts: list[Part] = []
    for part in decoder.parts():
        if isinstance(part, ToolCall):
            if decoder.stop == "refusal":
                continue
            if not part.arguments.strip() and decoder.stop != "length":
                part = replace(part, arguments="{}")
        elif isinstance(part, Text):
            if parts and isinstance(previous := parts[-1], Text):
                parts[-1] = Text(previous.text + part.text)
                continue
            if not part.text:
                continue
        parts.append(part)
    return tuple(parts)
