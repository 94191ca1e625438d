"""`search_chat`: an agent's way back to the messages of its own chat that were summarised."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from msgspec import Meta

from clai_tui.protocol.errors import Unavailable
from clai_tui.protocol.messages import Message
from clai_tui.protocol.words import excerpt, terms
from clai_tui.tools.base import Arguments, Caller, Output, Tool, ToolError

_HITS = 10
_EXCERPT_CHARACTERS = 400
_PAGE_CHARACTERS = 8000
Number = Annotated[int, Meta(ge=0, le=2**53)]


class SearchChatArguments(Arguments, frozen=True):
    query: Annotated[str, Meta(description="Words that must all occur.", max_length=1000)] = ""
    before: Annotated[Number, Meta(description="Search only before this message.")] = 0
    message: Annotated[Number, Meta(description="Read this message instead.")] = 0
    offset: Number = 0


class SearchChat(Tool[SearchChatArguments]):
    name = "search_chat"
    description = "Search this chat's original messages, newest first, for what its summary left out."
    arguments = SearchChatArguments
    concurrent = True
    resumable = True

    def __init__(
        self,
        search: Callable[[str, list[str], int | None, int], Awaitable[list[Message]]],
        read: Callable[[str, int], Message | None],
    ) -> None:
        self._search = search
        self._read = read

    async def execute(self, arguments: SearchChatArguments, caller: Caller) -> Output:
        if arguments.message:
            return Output(self._page(arguments, caller))
        if not (wanted := terms(arguments.query)):
            raise ToolError("Give `query` with at least one word, or `message`.")
        try:
            found = await self._search(caller.run.chat, wanted, arguments.before or None, _HITS + 1)
        except Unavailable as error:
            raise ToolError(str(error)) from error
        lines = [
            f"{_label(message)}: {excerpt(caller.masker.mask(message.content), wanted, _EXCERPT_CHARACTERS)}"
            for message in found[:_HITS]
            if not any(call.name == self.name for call in message.calls)  # a query finds itself
        ]
        if len(found) > _HITS:
            lines.append(f"There are older matches: before={found[_HITS - 1].id}")
        return Output("\n".join(lines) or "No message has all of these words.")

    def _page(self, arguments: SearchChatArguments, caller: Caller) -> str:
        message = self._read(caller.run.chat, arguments.message)
        if message is None or message.role == "notice":
            raise ToolError(f"This chat has no message {arguments.message}.")
        text, end = caller.masker.mask(message.content), arguments.offset + _PAGE_CHARACTERS
        more = f"\n[There is more: offset={end}]" if len(text) > end else ""
        return f"{_label(message)}:\n{text[arguments.offset : end]}{more}"


def _label(message: Message) -> str:
    return f"message {message.id} ({message.role}, {message.at:%Y-%m-%d %H:%M})"
