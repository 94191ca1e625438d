"""A workspace's chats."""

import anyio.lowlevel

from clai_tui.protocol import chats
from clai_tui.protocol.chats import Chat, ChatHit
from clai_tui.protocol.events import TranscriptPage
from clai_tui.protocol.runs import Run
from clai_tui.runtime.chats import markdown
from clai_tui.runtime.model_choice import working_home
from clai_tui.server.context import Context
from clai_tui.store.runs import Job


def list_chats(context: Context, command: chats.ListChats) -> list[Chat]:
    context.check_workspace(command.workspace)
    feature = context.runtime.chats
    return feature.with_windows(feature.listed(command.workspace))


async def show_chat(context: Context, command: chats.ShowChat) -> Chat:
    chat = _find(context, command.chat, command.workspace)
    if command.look_up:
        await context.runtime.chats.look_up_window(chat)
    return _fresh(context, chat)


def chat_messages(context: Context, command: chats.ChatMessages) -> TranscriptPage:
    store, chat = context.runtime.store, _find(context, command.chat, command.workspace)
    messages, more = store.messages.page("chat", chat.id, command.before)
    return TranscriptPage(messages=messages, runs=store.runs.with_tasks({m.run for m in messages}), more=more)


async def search_chats(context: Context, command: chats.SearchChats) -> list[ChatHit]:
    context.check_workspace(command.workspace)
    feature = context.runtime.chats
    among = (
        [feature.find(command.chat, command.workspace)] if command.chat else feature.listed(command.workspace)
    )
    return await feature.search.hits(command.query, among, command.limit)


async def export_chat(context: Context, command: chats.ExportChat) -> str:
    chat = _find(context, command.chat, command.workspace)
    mask = context.runtime.services.masker().mask
    parts, after = [mask(markdown.heading(chat))], 0
    while page := context.runtime.store.messages.following(chat.id, after):
        parts.append(mask("".join(f"\n\n{block}" for message in page for block in markdown.blocks(message))))
        after = page[-1].id
        await anyio.lowlevel.checkpoint()
    return "".join([*parts, "\n"])


def new_chat(context: Context, command: chats.NewChat) -> None:
    context.check_workspace(command.workspace)
    context.runtime.chats.switch(command.workspace, None)


def switch_chat(context: Context, command: chats.SwitchChat) -> Chat:
    chat = _find(context, command.chat, command.workspace)
    context.runtime.chats.switch(chat.workspace, chat.id)
    return _fresh(context, chat)


def rename_chat(context: Context, command: chats.RenameChat) -> Chat:
    chat = _find(context, command.chat, command.workspace)
    context.runtime.chats.rename(chat, command.title)
    return _fresh(context, chat)


def compact_chat(context: Context, command: chats.CompactChat) -> Run:
    chat = _find(context, command.chat, command.workspace)
    working_home(context.runtime.config, chat.workspace)
    job = Job(workspace=chat.workspace, chat=chat.id, prompt=command.keep, compact=True)
    return context.runtime.supervisor.submit(job)


async def remove_chat(context: Context, command: chats.RemoveChat) -> Chat:
    chat = _find(context, command.chat, command.workspace)
    await context.runtime.chats.remove(chat)
    await context.runtime.memory.run_notes.settle(chat.workspace)
    return chat


def _find(context: Context, name: str | None, workspace: str | None) -> Chat:
    context.check_workspace(workspace)
    return context.runtime.chats.find(name, workspace)


def _fresh(context: Context, chat: Chat) -> Chat:
    feature = context.runtime.chats
    return feature.with_windows([feature.find(chat.id, chat.workspace)])[0]
