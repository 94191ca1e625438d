"""Decides when a chat is summarised, and which of its latest steps stay word for word."""

from collections.abc import Sequence

from clai_tui.agent.conversation import BYTES_PER_TOKEN, Conversation, size_of
from clai_tui.agent.history import as_asked
from clai_tui.agent.host import Host
from clai_tui.agent.summaries import Summariser, clip
from clai_tui.config.models.values import ModelName
from clai_tui.protocol.messages import Message, Summary
from clai_tui.protocol.plain_text import count
from clai_tui.providers.base import ProviderError

_NEARLY_FULL = 0.8
_WORTH_A_LOOK = 1000
"""A chat of fewer tokens has nothing to gain, so nobody is asked for the model's window."""
_SHORTEST_SUMMARY, _LONGEST_SUMMARY = 200, 4000
_MOST_KEPT = 20_000
_CAUTIOUS_WINDOW = 32_000
"""Assumed after an overflow that names none, since the request is sent only once more."""


def first_kept(steps: Sequence[Message], run: str, room: float) -> int:
    """Where the steps that stay begin, given room for so many tokens. Never between a call and its result.

    Whole turns stay, up to a quarter of the room; of a longer turn under way, its last steps. What the model
    has not read yet always stays if it is a message, and up to half the room if it is a tool's result.
    """
    kept, size, whole_turn = len(steps), 0, False
    for position in reversed(range(len(steps))):
        step = steps[position]
        size += size_of(step)
        if step.role == "tool":
            continue
        unread = kept == len(steps)
        if size > (room / 2 if unread else min(room / 4, _MOST_KEPT)):
            return position if unread and step.role == "user" else kept
        if step.role == "user" or (step.run == run and not whole_turn):
            kept, whole_turn = position, step.role == "user"
    return kept


class Compactor:
    def __init__(self, host: Host, conversation: Conversation, max_output_tokens: int | None = None) -> None:
        self._host = host
        self._conversation = conversation
        self._max_output_tokens = max_output_tokens or 0
        self._failed: set[ModelName] = set()

    async def if_nearly_full(self, model: ModelName) -> None:
        conversation = self._conversation
        if conversation.tokens - conversation.preamble < _WORTH_A_LOOK or model in self._failed:
            return
        window = await self._host.context_window(model)
        if window and conversation.tokens > self._limit(window):
            await self._try_to_make_room(model, window, least_gain=1 / 4)

    async def after_overflow(self, model: ModelName, overflow: ProviderError) -> bool:
        """Whether the chat is shorter now."""
        window, refused = await self._host.context_window(model, overflow), self._conversation.tokens
        return await self._try_to_make_room(model, min(window or _CAUTIOUS_WINDOW, refused), least_gain=0)

    async def on_request(self, model: ModelName, keep: str) -> None:
        """Summarise all of it. Raises `ProviderError`."""
        window = await self._host.context_window(model)
        room = self._room(window) if window else _LONGEST_SUMMARY * 8
        await self._summarise(model, len(self._conversation.steps), room, "", keep)

    def _limit(self, window: int) -> int:
        return min(int(window * _NEARLY_FULL), max(window - self._max_output_tokens, window // 2))

    def _room(self, window: int) -> int:
        return max(self._limit(window) - self._conversation.preamble, window // 8)

    async def _try_to_make_room(self, model: ModelName, window: int, least_gain: float) -> bool:
        """It is worth a model call only if more than the share `least_gain` of the room can be summarised."""
        try:
            return await self._make_room(model, window, least_gain)
        except ProviderError as error:
            self._failed.add(model)
            self._host.notice(f"The chat needs more room, and {model} could not summarise it: {error}")
            return False

    async def _make_room(self, model: ModelName, window: int, least_gain: float) -> bool:
        conversation, run = self._conversation, self._host.run.id
        steps, room = conversation.steps, self._room(window)
        # In the tokens of `size_of`, which may be fewer than the provider counts.
        our_room = min(room * conversation.estimate / (conversation.tokens - conversation.preamble), room)
        cut = first_kept(steps, run, min(our_room, conversation.estimate))
        if sum(map(size_of, steps[:cut])) <= our_room * least_gain:
            return False
        earlier = (
            conversation.summary.request if conversation.summary_run == run and conversation.summary else ""
        )
        asked = [
            earlier,
            *(
                as_asked(step)
                for step in steps[:cut]
                if step.run == run and step.role == "user" and not step.from_task
            ),
        ]
        request = clip("\n\n".join(filter(None, asked)), max(room // 6, _SHORTEST_SUMMARY) * BYTES_PER_TOKEN)
        await self._summarise(model, cut, room, request, "")
        return True

    async def _summarise(self, model: ModelName, cut: int, room: int, request: str, keep: str) -> None:
        conversation = self._conversation
        steps, earlier = conversation.steps, conversation.summary.text if conversation.summary else ""
        most_tokens = min(max(room // 8, _SHORTEST_SUMMARY), _LONGEST_SUMMARY)
        text = await Summariser(self._host, most_tokens, keep).summarise(earlier, steps[:cut], model)
        kept = steps[cut:]
        tokens = conversation.preamble + len(f"{text}{request}".encode()) // BYTES_PER_TOKEN
        recorded = await self._host.record_summary(
            f"Summarised {count(cut, 'earlier message')} to save room. The originals stay stored.",
            Summary(text, request),
            kept[0].id if kept else max(step.id for step in steps) + 1,
            tokens + sum(map(size_of, kept)),
        )
        conversation.restart(recorded, kept)
