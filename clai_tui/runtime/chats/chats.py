"""Finds, lists, switches, renames and deletes chats."""

from collections import Counter
from collections.abc import Callable

import anyio
import anyio.lowlevel
from msgspec.structs import replace

from clai_tui.config.models.values import ModelName
from clai_tui.protocol.chats import Chat
from clai_tui.protocol.errors import Conflict, NotFound, UsageError
from clai_tui.protocol.events import ChatChanged
from clai_tui.protocol.plain_text import one_line
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.chats import typed_commands
from clai_tui.runtime.chats.search import Search
from clai_tui.runtime.chats.titles import Titles
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.model_choice import why_stopped
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.chats import ChatRows
from clai_tui.tools.chat_search import SearchChat

DEFAULT_WORKSPACE = "default"
_SHORTEST_PREFIX = 3
_REMOVED_AT_ONCE = 50
_REST_SECONDS = 0.002
"""An answer takes several turns of the event loop, and should not wait for a batch at each."""


class Chats(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._journal = services.journal
        self._store = services.journal.store
        self._rows = ChatRows(self._store.db)
        self.listeners: list[Callable[[ChatChanged], None]] = []
        self.search = Search(self._journal)
        self._titles = Titles(services, self._rows, self._set_problem, self._announce)
        services.gate.add(SearchChat(self.search.in_chat, self._store.messages.in_chat))

    async def serve(self) -> None:
        async with anyio.create_task_group() as parts:
            parts.start_soon(self.search.serve)
            parts.start_soon(self._titles.serve)

    async def at_rest(self, active: ActiveRun) -> None:
        if active.job.command and active.job.trigger == "chat":
            await self._journal.persist(lambda: typed_commands.tell_model(active))

    def listed(self, workspace: str | None) -> list[Chat]:
        """Last used first. Chats of removed workspaces are left out."""
        known = self._services.config.known
        chats = [chat for chat in self._rows.select(workspace) if chat.workspace in known]
        places = Counter(chat.workspace for chat in chats if chat.current)
        for position, chat in enumerate(chats):
            if not chat.current and (most := known[chat.workspace].settings.max_chats):
                places[chat.workspace] += 1
                chats[position] = replace(chat, archived=places[chat.workspace] > most)
        return chats

    def find(self, name: str | None, workspace: str | None) -> Chat:
        """By its id, its title or the start of its id. Without a name, the workspace's current chat."""
        if name is None:
            workspace = workspace or DEFAULT_WORKSPACE
            if (current := self._store.workspaces.get(workspace).chat) and (
                chat := self._by_id(current, workspace)
            ):
                return chat
            raise NotFound(f"{workspace} has no current chat. Name one: `clai chat list` shows them.")
        if chat := self._by_id(name, workspace):
            return chat
        chats = self.listed(workspace)
        found = [chat for chat in chats if chat.title.casefold() == name.casefold()] or [
            chat for chat in chats if len(name) >= _SHORTEST_PREFIX and chat.id.startswith(name)
        ]
        if len(found) > 1:
            ids = one_line(", ".join(f"{chat.id} ({chat.workspace})" for chat in found))
            raise UsageError(f'"{one_line(name)}" fits {len(found)} chats. Give an id: {ids}')
        if not found:
            where = f" in {workspace}" if workspace else ""
            raise NotFound(f'There is no chat "{one_line(name)}"{where}. `clai chat list` shows them.')
        return found[0]

    def agent_of(self, chat: str) -> str:
        """The one that began it."""
        return self._rows.agent(chat)

    def with_windows(self, chats: list[Chat]) -> list[Chat]:
        """With their models' context windows, where those are known."""
        providers, windows = self._services.config.home().providers, self._services.providers.windows
        names = {model: ModelName.parse(model) for model in {chat.model for chat in chats} if model}
        known: dict[str | None, int | None] = {
            model: windows.known(name, providers[name.provider])
            for model, name in names.items()
            if name.provider in providers
        }
        return [replace(chat, context_window=known.get(chat.model)) for chat in chats]

    async def look_up_window(self, chat: Chat) -> None:
        config = self._services.config
        if chat.model and not why_stopped(config):
            name = ModelName.parse(chat.model)
            if settings := config.home().providers.get(name.provider):
                await self._services.providers.windows.look_up(name, settings)

    def switch(self, workspace: str, chat: str | None) -> None:
        with self._journal.transaction():
            self._store.workspaces.set(workspace, "chat", chat)
            if chat:
                self._rows.touch(chat, self._journal.clock.now())
        self._announce(ChatChanged(workspace=workspace, chat=chat))

    def rename(self, chat: Chat, title: str) -> None:
        if not (title := one_line(self._services.masker().mask(title))):
            raise UsageError("The title is empty.")
        with self._journal.transaction():
            self._rows.set_title(chat.id, title, "operator")
        self._announce(ChatChanged(workspace=chat.workspace, chat=chat.id, title=title))

    async def remove(self, chat: Chat) -> None:
        """Oldest first and a few runs at a time, so that a long one does not hold up the runtime."""
        store, runs = self._store, self._rows.runs(chat.id)
        for start in range(0, len(runs), _REMOVED_AT_ONCE):
            if busy := store.runs.going_under(chat.id):
                raise Conflict(f"This chat is still at work. Wait, or end it with `clai cancel {busy}`.")
            with self._journal.transaction():
                marks = store.workspaces.get(chat.workspace)
                if marks.chat == chat.id:
                    store.workspaces.set(chat.workspace, "chat", None)
                if marks.flag in runs:
                    store.workspaces.set(chat.workspace, "flag", None)
                store.runs.delete(*runs[start : start + _REMOVED_AT_ONCE])
                store.events.forget()  # they hold copies of its messages
            with anyio.CancelScope(shield=True):  # it goes on if the client leaves
                await anyio.sleep(_REST_SECONDS)
        self._announce(ChatChanged(workspace=chat.workspace, chat=chat.id, removed=True))

    def _by_id(self, chat: str, workspace: str | None) -> Chat | None:
        for found in self._rows.select(workspace, chat):
            if owner := self._services.config.known.get(found.workspace):
                if (
                    owner.settings.max_chats and not found.current
                ):  # whether it is archived depends on the others
                    return next(each for each in self.listed(owner.name) if each.id == chat)
                return found
        return None

    def _announce(self, change: ChatChanged) -> None:
        self._services.changed(change.workspace)
        for hear in self.listeners:
            hear(change)

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._services.changed(None)
