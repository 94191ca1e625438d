"""The chat that the next message goes to: its title, model, context and cost."""

from collections.abc import Callable
from contextlib import suppress

from rich.text import Text

from clai_tui.protocol.chats import Chat, ShowChat
from clai_tui.protocol.errors import ClaiError, NotFound
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Usage
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.wording import short_number, spend

_NEARLY_FULL = 0.7
_LONGEST_MODEL = 44


class ChatStatus:
    """Asks the runtime only when something has changed, and one question at a time."""

    def __init__(self, link: Link, changed: Callable[[], None]) -> None:
        self._link = link
        self._changed = changed
        self._wanted: tuple[str | None, str | None, int] = (None, None, 0)
        self._asking = False
        self._looked_up: set[str] = set()
        self.known = False
        self.chat: Chat | None = None

    def track(self, workspace: str | None, chat: str | None, revision: int) -> None:
        """Without `chat`, the workspace's current one."""
        if (workspace, chat, revision) == self._wanted:
            return
        if (workspace, chat) != self._wanted[:2]:
            self.known, self.chat = False, None
        self._wanted = workspace, chat, revision
        if workspace and revision and not self._asking:
            self._asking = True
            self._link.attempt(self._catch_up)

    async def current(self, look_up: bool = False) -> Chat | None:
        workspace, chat, _ = self._wanted
        try:
            return await self._link.call(ShowChat(chat, workspace, look_up)) if workspace else None
        except NotFound:
            return None

    async def _catch_up(self) -> None:
        with suppress(ClaiError):  # the header says when the runtime is gone
            try:
                while not await self._ask(look_up=False):
                    pass
            finally:
                self._asking = False
            chat = self.chat
            if chat and chat.model and not chat.context_window and chat.model not in self._looked_up:
                self._looked_up.add(chat.model)
                await self._ask(look_up=True)

    async def _ask(self, look_up: bool) -> bool:
        """False if the answer came too late."""
        wanted = self._wanted
        chat = await self.current(look_up)
        if wanted[:2] == self._wanted[:2]:
            self.known, self.chat = True, chat
            self._changed()
        return wanted == self._wanted


def status_line(model: str, chat: Chat | None) -> Text:
    parts = [line(one_line(model, _LONGEST_MODEL))] if model else []
    if chat and chat.context_tokens:
        used, window = chat.context_tokens, chat.context_window
        words = f"context {short_number(used)}"
        words += f" of {short_number(window).replace('.0', '')} ({used / window:.0%})" if window else ""
        parts.append(Text(words, "warning" if window and used / window >= _NEARLY_FULL else ""))
    if chat:
        parts.append(Text(spend(Usage(cost_usd=max(chat.cost_usd, 0), unpriced_tokens=chat.unpriced_tokens))))
    return Text(" · ").join(parts)
