"""A workspace's chats, to search, switch, rename, export and delete."""

import asyncio
import os
import re
from collections.abc import Iterable
from functools import partial
from typing import ClassVar, Literal

from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.protocol import chats
from clai_tui.protocol.chats import Chat, ChatHit
from clai_tui.protocol.commands import WaitRun
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.runs import Usage
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.chat.transcript import RunWindow
from clai_tui.ui.confirm import confirm
from clai_tui.ui.drawer.long_list import LongList
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.look import fit, line, passage
from clai_tui.ui.settings.entries import TextField
from clai_tui.ui.settings.form import Field, Form
from clai_tui.ui.window import Window
from clai_tui.ui.wording import spend

_MOST_HITS = 100
_TYPING_SECONDS = 0.03


async def export_chat(link: Link, chat: Chat, path: str = "") -> None:
    """Asks for the path if there is none. It never replaces a file."""

    async def save(values: dict[str, str]) -> None:
        file = os.path.abspath(os.path.expanduser(values["file"]))
        await in_thread(partial(_write_new, file, await link.call(chats.ExportChat(chat.id, chat.workspace))))
        link.tell(f"Saved as {file}")

    if path:
        await save({"file": path})
        return
    name = "-".join(re.findall(r"\w+", chat.title.lower()))[:50] or chat.id
    await link.app.push_screen_wait(Form("Export as Markdown", [Field("file", "File", f"~/{name}.md")], save))


def _write_new(path: str, text: str) -> None:
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error


class ChatList(Window[Chat | Literal["new"]]):
    """Is dismissed with the chat that has been made the current one."""

    AUTO_FOCUS = "LongList"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Chats")
    DEFAULT_CSS = "ChatList #note { padding: 0 1; } ChatList LongList { margin-top: 1; }"

    def __init__(self, link: Link, workspace: str, words: str = "") -> None:
        super().__init__(f"Chats of {workspace}")
        self._link = link
        self._workspace = workspace
        self._chats: dict[str, Chat] = {}
        self._field = TextField(words, f"Press {key_for('Chats', 'search')} to search titles and messages")
        self._rows = LongList[Chat | ChatHit](self._row, self._switch, lines=1)
        self._note = Static(id="note")

    def contents(self) -> Iterable[Widget]:
        yield from (self._field, self._rows, self._note)

    def on_mount(self) -> None:
        self._link.attempt(self._load, self)

    async def _load(self) -> None:
        self._chats = {chat.id: chat for chat in await self._link.call(chats.ListChats(self._workspace))}
        await self._search(self._field.value)

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        async def search_after_a_pause() -> None:
            await asyncio.sleep(_TYPING_SECONDS)
            await self._search(event.value)

        self._link.attempt(search_after_a_pause, self)

    async def _search(self, words: str) -> None:
        if words != self._field.value:
            return
        search = chats.SearchChats(words[:1000], self._workspace, limit=_MOST_HITS)
        hits = await self._link.call(search) if re.search(r"[^\s\"]", words) else None
        if words != self._field.value:
            return
        rows: dict[str, Chat | ChatHit]
        if hits is None:
            rows, note = {**self._chats}, "No chats yet. Your first message starts one."
        else:
            rows = {f"{hit.chat}:{hit.message}": hit for hit in hits}
            note = "Nothing holds all of these words. Try fewer."
        self._rows.show(rows, 0, len(rows))
        self._rows.refresh()  # the same hits may be for other words
        self._note.update(passage("" if rows else note, "muted"))
        self.refresh_bindings()

    def _row(self, item: Chat | ChatHit, width: int) -> list[Text]:
        return [self._chat_row(item, width) if isinstance(item, Chat) else self._hit_row(item, width)]

    def _chat_row(self, chat: Chat, width: int) -> Text:
        left = Text.assemble(("● " if chat.current else "  ", "primary"), line(chat.title))
        cost = spend(Usage(cost_usd=max(chat.cost_usd, 0), unpriced_tokens=chat.unpriced_tokens))
        state = "current" if chat.current else "archived" * chat.archived
        return fit(
            left, Text(f"{state}  {cost:>9}  {self._link.clock.when(chat.used_at):>12}", "muted"), width
        )

    def _hit_row(self, hit: ChatHit, width: int) -> Text:
        title = line(hit.title, "bold")
        if hit.message:
            title.truncate(width // 3, overflow="ellipsis")
        excerpt = line(hit.excerpt if hit.message else "", "muted")
        excerpt.highlight_words(self._field.value.replace('"', " ").split(), "accent", case_sensitive=False)
        return fit(Text.assemble(title, "  ", excerpt), Text(self._link.clock.when(hit.at), "muted"), width)

    @property
    def _chat(self) -> Chat | None:
        item = self._rows.selected
        return self._chats.get(item.chat) if isinstance(item, ChatHit) else item

    @property
    def _hit(self) -> ChatHit | None:
        return item if isinstance(item := self._rows.selected, ChatHit) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("to_list", "search"):
            return self._field.has_focus == (action == "to_list")
        if action == "open_hit":
            return bool(self._hit and self._hit.run)
        return action not in ("rename", "export", "remove") or self._chat is not None

    def action_search(self) -> None:
        self.set_focus(self._field)

    def action_to_list(self) -> None:
        self.set_focus(self._rows)

    def action_new(self) -> None:
        self.dismiss("new")

    def _switch(self, _: Chat | ChatHit) -> None:
        async def switch(chat: Chat) -> None:
            switched = await self._link.call(chats.SwitchChat(chat.id, self._workspace))
            if self.is_active:
                self.dismiss(switched)

        if self._chat:
            self._link.attempt(partial(switch, self._chat))

    def action_open_hit(self) -> None:
        async def show(run: str) -> None:
            words = re.findall(r'"([^"]+)"|([^\s"]+)', self._field.value)
            found = await self._link.call(WaitRun(run, timeout=0))
            self.app.push_screen(RunWindow(self._link, found, "".join(words[0]) if words else ""))

        if self._hit and self._hit.run:
            self._link.attempt(partial(show, self._hit.run), self)

    def action_rename(self) -> None:
        async def rename(chat: Chat) -> None:
            async def save(values: dict[str, str]) -> Chat:
                return await self._link.call(chats.RenameChat(values["title"], chat.id, self._workspace))

            await self.app.push_screen_wait(
                Form("Rename the chat", [Field("title", "Title", chat.title)], save)
            )
            await self._load()

        if self._chat:
            self._link.attempt(partial(rename, self._chat), self)

    def action_export(self) -> None:
        if self._chat:
            self._link.attempt(partial(export_chat, self._link, self._chat), self)

    def action_remove(self) -> None:
        async def remove(chat: Chat) -> None:
            words = f"“{chat.title}” goes for good, with its runs and their audit entries."
            if await confirm(self._link, "Delete the chat?", words):
                await self._link.call(chats.RemoveChat(chat.id, self._workspace))
                await self._load()

        if self._chat:
            self._link.attempt(partial(remove, self._chat), self)
