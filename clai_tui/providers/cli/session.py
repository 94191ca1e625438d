"""One CLI process for one run, cut into replies: each ends with calls of our tools, or with the turn."""

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from itertools import groupby
from typing import Any

import anyio
from msgspec.structs import replace

from clai_tui.config.coding_clis import DEFAULT_MODEL
from clai_tui.config.models.values import Duration
from clai_tui.protocol.messages import Message, Part, Text, Thinking
from clai_tui.protocol.plain_text import storable
from clai_tui.protocol.runs import Usage
from clai_tui.providers.api import estimates
from clai_tui.providers.api.decoder import count
from clai_tui.providers.base import Listener, ModelRequest, ProviderError, Reply
from clai_tui.providers.cli.bookmark import Bookmark, Position
from clai_tui.providers.cli.bridge import Bridge, HeldCall
from clai_tui.providers.cli.driver import ConversationLost, Driver, Prompt, Setup, TurnEnd
from clai_tui.providers.cli.launcher import Launcher
from clai_tui.providers.cli.meter import Meter
from clai_tui.providers.cli.retelling import ABOUT_TOOLS, as_content, as_prompt, without_images
from clai_tui.providers.endpoint import Endpoint

_SETTLE_SECONDS = 0.02
"""A call comes by another way than the text before it, and than the calls beside it."""
_LONGEST_REPLY = 32 << 20
MOST_REQUESTS = 20
"""In one reply. Budgets are checked only between replies, and a model can call a missing tool for ever."""
log = logging.getLogger(__name__)


class Session:
    """It is the driver's `Events`."""

    def __init__(
        self,
        driver: Driver,
        launcher: Launcher,
        request: ModelRequest,
        resume: dict[str, Any] | None,
        interrupted: bool = False,
    ) -> None:
        self.launcher = launcher
        self.model = request.model
        self.closed = anyio.Event()
        self._driver = driver
        tools = request.tools if driver.has_tools else ()
        self._tools = [replace(tool, name=driver.offered_name(tool.name)) for tool in tools]
        self._our_names = {driver.offered_name(tool.name): tool.name for tool in tools}
        self._concurrent = set(map(driver.offered_name, request.concurrent_tools))
        self._setup = Setup(
            model=None if request.model == DEFAULT_MODEL else request.model,
            system=f"{request.system}\n\n{ABOUT_TOOLS}" if self._tools else request.system,
            effort=request.effort,
            thinking=request.thinking,
            max_output_tokens=request.max_output_tokens,
            resume=resume,
            once=not request.run,
            interrupted=interrupted,
        )
        self._meter = Meter(Endpoint.of(launcher.name, launcher.settings), request.model)
        self._scope = anyio.CancelScope()
        self._changed = anyio.Event()
        self._position: Position | None = None
        self._prompt: Prompt | None = None
        self._prompted = anyio.Event()
        self._listener: Listener | None = None
        self._pieces: list[tuple[type[Text | Thinking], str]] = []
        self._characters = self._steps = 0
        self._notices: list[str] = []
        self._calls: list[HeldCall] = []
        self._held: dict[str, HeldCall] = {}
        self._replying = False
        self._context_tokens = 0
        self._last_heard = 0.0
        self._end: TurnEnd | None = None
        self._failure: Exception | None = None
        launcher.heard, launcher.notice = self._heard, self.notice

    async def serve(self) -> None:
        """Runs the CLI until `close`, beside the run."""
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    setup = self._setup
                    if self._tools:
                        bridge = Bridge(self._tools, self._concurrent, self._called, self._abandoned)
                        setup = replace(setup, bridge=await stack.enter_async_context(bridge.serving()))
                    conversation = await stack.enter_async_context(
                        self._driver.open(self.launcher, setup, self)
                    )
                    while True:
                        await self._prompted.wait()
                        self._prompted = anyio.Event()
                        assert self._prompt
                        self._end = await conversation.turn(self._prompt)
                        if self._held:
                            self._abandoned()
                        self._changed.set()
        except Exception as error:
            self._fail(error)
        finally:
            self.close()
            self.closed.set()

    @property
    def idle_since(self) -> float | None:
        """When it was last heard, if it is running and waits for its run."""
        return None if self._listener or self._failure or not self._position else self._last_heard

    @property
    def running(self) -> bool:
        return not self._failure

    def close(self) -> None:
        self._fail(ProviderError("server", f"{self.launcher.title} was stopped."))

    def unseen(self, request: ModelRequest) -> Sequence[Message] | None:
        """What is new in this request, if the CLI can go on with it."""
        if self._failure or not self._position or not self._driver.remembers:
            return None
        unseen = self._position.unseen(request.messages, self.launcher.name)
        if unseen and self._held:
            told = sum(len(message.text.encode()) for message in unseen)
            longest = max(len(result.text.encode()) for message in unseen for result in message.results)
            if told and told + min(longest, self._driver.largest_result // 2) > self._driver.largest_result:
                return None  # a message is never cut, and this one does not fit beside a result
        return unseen

    async def reply(self, request: ModelRequest, unseen: Sequence[Message], listener: Listener) -> Reply:
        """Raises `ProviderError` or `ConversationLost`."""
        if not self.launcher.settings.vision and (without := without_images(unseen)) != list(unseen):
            self.notice(f"Images were left out: [providers.{self.launcher.name}] has `vision = false`.")
            unseen = without
        if self._held:
            self._answer_calls(request.messages[-len(unseen) - 1], unseen)
        else:
            Bookmark.take(self.launcher.scratch)
            self._meter.new_turn()
            self._prompt = as_prompt(unseen)
            self._prompted.set()
        self._position = Position.of(request.messages)
        self._listener = listener
        for kind, text in self._pieces:
            self._show(kind, text)
        try:
            await self._until_reply()
        except ProviderError as error:
            if (spent := self._meter.take()).tokens:
                error.usage = spent
            error.args = (" ".join([str(error), *self._notices]),)  # there is no reply to carry them
            raise
        finally:
            self._listener = None
        return self._take_reply(request)

    # What a driver tells: see `Events`.

    def text(self, text: str) -> None:
        self._add(Text, text)

    def thinking(self, text: str) -> None:
        self._add(Thinking, text)

    def usage(self, usage: Usage, model: str | None = None, *, whole_turn: bool = False) -> None:
        self._meter.report(usage, model, whole_turn)
        if self._driver.usage_as_it_goes and self._meter.reports >= MOST_REQUESTS:
            self._stop_looping(f"asked its model {MOST_REQUESTS} times")

    def stepped(self) -> None:
        self._steps += 1
        if self._steps > 2 * MOST_REQUESTS:  # one request may make several calls
            self._stop_looping(f"took {2 * MOST_REQUESTS} steps")

    def context(self, tokens: int) -> None:
        self._context_tokens = count(tokens)

    def replying(self, under_way: bool) -> None:
        self._replying = under_way
        self._changed.set()

    def notice(self, text: str) -> None:
        if text not in self._notices:
            self._notices.append(text)

    def _answer_calls(self, reply: Message, unseen: Sequence[Message]) -> None:
        results = {result.call: result for message in unseen for result in message.results}
        written = [message for message in unseen if message.role == "user"]
        for call in reply.calls:
            result = results[call.id]
            content = as_content(
                result, written if call is reply.calls[-1] else (), self._driver.largest_result
            )
            self._held.pop(call.wire_id).answer(content, result.is_error)

    async def _until_reply(self) -> None:
        patience = self.launcher.settings.first_token_timeout
        self._heard()
        while not self._end:
            if self._failure:
                raise self._failure
            if self._calls and not self._replying:
                waiting = len(self._calls)
                await anyio.sleep(_SETTLE_SECONDS)
                if len(self._calls) == waiting and not (self._replying or self._failure):
                    return
            elif (left := self._last_heard + patience - anyio.current_time()) > 0:
                self._changed = anyio.Event()
                with anyio.move_on_after(left):
                    await self._changed.wait()
            else:
                raise ProviderError("stall", f"{self.launcher.title} was silent for {Duration(patience)}.")

    def _take_reply(self, request: ModelRequest) -> Reply:
        end, self._end = self._end, None
        calls, self._calls = ([] if end else self._calls), []
        self._steps = -len(calls)
        self._held = {held.call.wire_id: held for held in calls}
        parts: list[Part] = [
            kind(self._driver.restored("".join(text for _, text in pieces)))
            for kind, pieces in groupby(self._pieces, lambda p: p[0])
        ]
        counted = self._meter.reports or (calls and self._driver.usage_as_it_goes)
        if not counted or (calls and self._driver.usage_is_late):
            written = self._characters + sum(len(held.call.arguments) for held in calls)
            self._meter.estimate(estimates.usage(request, written))
        if end and end.resume and self._position and request.run:
            Bookmark(self.launcher.settings.kind, self._position, end.resume).save(self.launcher.scratch)
        notices, self._notices, self._pieces, self._characters = self._notices, [], [], 0
        return Reply(
            parts=(*parts, *(held.call for held in calls)),
            usage=self._meter.take(),
            context_tokens=self._context_tokens,
            stop=end.stop if end else "end",
            notices=tuple(notices),
        )

    def _add(self, kind: type[Text | Thinking], text: str) -> None:
        self._characters += len(text)
        if self._characters > _LONGEST_REPLY:
            cause = f"{self.launcher.title} wrote a reply of over {_LONGEST_REPLY >> 20} million characters."
            self._fail(ProviderError("request", cause))
        elif text := storable(text):
            self._pieces.append((kind, text))
            self._show(kind, text)

    def _show(self, kind: type[Text | Thinking], text: str) -> None:
        if self._listener:
            (self._listener.text if kind is Text else self._listener.thinking)(text)

    def _heard(self) -> None:
        self._last_heard = anyio.current_time()

    def _called(self, held: HeldCall) -> None:
        name = self._our_names.get(held.call.name, held.call.name)
        held.call = replace(held.call, name=name, arguments=self._driver.restored(held.call.arguments))
        self._calls.append(held)
        self._changed.set()

    def _stop_looping(self, deed: str) -> None:
        cause = f"it {deed} without an answer or a call of clai's tools"
        self._fail(ProviderError("request", f"{self.launcher.title} was stopped: {cause}."))

    def _abandoned(self) -> None:
        """Left running, it would go on as if the call had failed."""
        self._fail(ProviderError("server", f"{self.launcher.title} stopped waiting for a tool."))

    def _fail(self, error: Exception) -> None:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if not isinstance(error, ProviderError | ConversationLost):
            log.error("The driver of %s failed", self.launcher.title, exc_info=error)
            error = ProviderError("request", f"clai cannot follow what {self.launcher.title} sent: {error!r}")
        self._failure = self._failure or error
        self._scope.cancel()
        self._changed.set()
