"""The slash commands."""

import os
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clai_tui.protocol import chats, mcp
from clai_tui.protocol.changes import LastChanges
from clai_tui.protocol.commands import ListProviders
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.pipelines import StartPipeline
from clai_tui.protocol.tasks import WithdrawQueued
from clai_tui.ui.chat.attachments import locate, read_image
from clai_tui.ui.link import Link, in_thread

if TYPE_CHECKING:
    from clai_tui.ui.chat.pane import ChatPane

_SLASH = re.compile(r"/([a-z]+)(?:\s+|$)")


class Typed(NamedTuple):
    pane: ChatPane
    link: Link
    workspace: str
    words: str
    """What follows the command's name."""


class SlashCommand(NamedTuple):
    argument: str
    """In brackets if it may be left out."""
    help: str
    run: Callable[[Typed], Awaitable[object]]


def parse(text: str) -> tuple[str, str] | None:
    """A name and what follows it. A path such as /etc/hosts is none."""
    return (match[1], text[match.end() :].strip()) if (match := _SLASH.match(text)) else None


async def run(name: str, typed: Typed) -> None:
    if name not in COMMANDS:
        raise UsageError(f"There is no command /{name}. To send it as a message, put a space before it.")
    command = COMMANDS[name]
    if typed.words and not command.argument:
        raise UsageError(f"/{name} takes nothing after it.")
    if not typed.words and command.argument[:1].isalpha():
        raise UsageError(f"Write /{name} {command.argument}")
    await command.run(typed)


async def _model(typed: Typed) -> None:
    from clai_tui.ui.settings.pickers import pick_model

    provider, _, name = typed.words.partition(":")
    known = [each.name for each in await typed.link.call(ListProviders(), typed.workspace)]
    model: str | None = None
    if typed.words != "auto":
        if typed.words and provider not in known:
            raise UsageError(f"Write /model PROVIDER:MODEL. The providers are: {', '.join(known) or 'none'}.")
        if not (
            model := typed.words if name else await pick_model(typed.link, provider or None, typed.workspace)
        ):
            return
    typed.pane.drafts.unsent(typed.workspace).model = model


async def _new(typed: Typed) -> None:
    await typed.link.call(chats.NewChat(typed.workspace))
    typed.pane.enter_chat(typed.workspace, None)
    if typed.words:
        await typed.pane.say(typed.workspace, typed.words, None)


async def _clear(typed: Typed) -> None:
    await typed.link.call(chats.NewChat(typed.workspace))
    typed.pane.enter_chat(typed.workspace, None, clear=True)


async def _compact(typed: Typed) -> None:
    await typed.link.call(chats.CompactChat((await _chat(typed)).id, typed.workspace, typed.words))


async def _rename(typed: Typed) -> None:
    await typed.link.call(chats.RenameChat(typed.words, (await _chat(typed)).id, typed.workspace))


async def _export(typed: Typed) -> None:
    from clai_tui.ui.chat.chat_list import export_chat

    await export_chat(typed.link, await _chat(typed), typed.words)


async def _chat(typed: Typed) -> chats.Chat:
    if chat := await typed.pane.status.current():
        return chat
    raise UsageError("This chat has no message yet. /chats lists the others.")


async def _chats(typed: Typed) -> None:
    await typed.pane.choose_chat(typed.words)


async def _all(typed: Typed) -> None:
    typed.pane.transcript.follow(typed.workspace)


async def _find(typed: Typed) -> None:
    typed.pane.transcript.action_find(typed.words)


async def _changes(typed: Typed, undo: bool) -> None:
    run = typed.words
    if not run:
        if not (last := await typed.link.call(LastChanges(typed.workspace))):
            raise UsageError("No run has changed a file here.")
        run = last.run
    await typed.pane.transcript.with_changes(run, undo)


async def _fork(typed: Typed) -> None:
    from clai_tui.ui.fleet.manage import fork_workspace

    await fork_workspace(typed.link, typed.workspace)


async def _attach(typed: Typed) -> None:
    path = locate(typed.words, typed.link.fleet.cards[typed.workspace].folder)
    await in_thread(partial(read_image, path))
    images = typed.pane.drafts.unsent(typed.workspace).images
    if (path := os.path.realpath(path)) not in images:
        images.append(path)


async def _detach(typed: Typed) -> None:
    typed.pane.drafts.unsent(typed.workspace).images.clear()


async def _copy(typed: Typed) -> None:
    from clai_tui.ui.chat.markdown import code_in

    if typed.words not in ("", "code"):
        raise UsageError("Write /copy, or /copy code.")
    transcript = typed.pane.transcript
    for run in reversed(transcript.timeline.shown_runs()):
        reply = transcript.outline.reply_of(run.id) if run.status != "skipped" else ""
        if text := "".join(code_in(reply)[-1:]) if typed.words else reply:
            return typed.link.copy(text)
    raise UsageError(f"There is no {typed.words or 'reply'} to copy.")


async def _withdraw(typed: Typed) -> None:
    if not (queued := typed.pane.transcript.outline.queued()):
        raise UsageError("No message is queued.")
    await typed.link.call(WithdrawQueued(queued[-1].id))


async def _pipeline(typed: Typed) -> None:
    name, *text = typed.words.split(maxsplit=1)
    await typed.link.call(StartPipeline(name, "".join(text), typed.workspace))


async def _prompt(typed: Typed) -> None:
    """It lands in the composer: what a server wrote is read before it is sent as the operator's."""
    from clai_tui.ui.settings.dialogs import while_saying
    from clai_tui.ui.settings.form import Field, Form
    from clai_tui.ui.settings.pickers import choose, pick

    link, (server, _, name) = typed.link, typed.words.partition(" ")
    if not (server := server or await pick(link, "MCP server", None) or ""):
        return
    listed = await while_saying(link, f"Asking {server} for its prompts…", mcp.ListMcpPrompts(server))
    prompts = {prompt.name: prompt for prompt in listed}
    if (name := name.strip()) not in prompts:
        notes = {prompt.name: prompt.description for prompt in listed}
        if not (
            name := await choose(link, f"A prompt of {server}", notes, f"{server} has no prompts.") or ""
        ):
            return

    async def fill(values: dict[str, str]) -> mcp.McpResult:
        return await link.call(mcp.GetMcpPrompt(server, name, {k: v for k, v in values.items() if v}))

    prompt = prompts[name]
    fields = [Field(each, each, required=each in prompt.required) for each in prompt.arguments]
    form = partial(Form, name, fields, fill, prompt.description, verb="Fill in")
    if result := await (link.app.push_screen_wait(form()) if fields else fill({})):
        typed.pane.drafts.give_back(typed.workspace, result.text)


async def _edit(typed: Typed) -> None:
    typed.pane.composer.action_editor()


async def _settings(typed: Typed) -> None:
    typed.link.go("settings")


async def _help(typed: Typed) -> None:
    typed.link.go("help")


COMMANDS = {
    "new": SlashCommand("[MESSAGE]", "Start a new chat", _new),
    "chats": SlashCommand("[WORDS]", "Search, switch, rename, export or delete chats", _chats),
    "model": SlashCommand("[MODEL]", "Choose the model for your messages here", _model),
    "compact": SlashCommand("[KEEP]", "Summarise the chat to free its context", _compact),
    "clear": SlashCommand("", "New chat, empty screen; nothing is deleted", _clear),
    "diff": SlashCommand("[RUN]", "Show the files that the last run changed", partial(_changes, undo=False)),
    "undo": SlashCommand(
        "[RUN]", "Put back the files that the last run changed", partial(_changes, undo=True)
    ),
    "attach": SlashCommand("PATH", "Attach an image to the next message", _attach),
    "detach": SlashCommand("", "Drop the attached images", _detach),
    "pipeline": SlashCommand("NAME [INPUT]", "Run a pipeline", _pipeline),
    "prompt": SlashCommand("[SERVER [NAME]]", "Fill the composer from an MCP server's prompt", _prompt),
    "find": SlashCommand("[WORDS]", "Find in the transcript", _find),
    "copy": SlashCommand("[code]", "Copy the last reply, or its last block of code", _copy),
    "edit": SlashCommand("", "Write the message in $EDITOR", _edit),
    "withdraw": SlashCommand("", "Take back the last queued message", _withdraw),
    "rename": SlashCommand("TITLE", "Rename the chat", _rename),
    "export": SlashCommand("[FILE]", "Save the chat as Markdown", _export),
    "all": SlashCommand("", "Show every chat and scheduled run again", _all),
    "fork": SlashCommand("", "Fork the workspace", _fork),
    "settings": SlashCommand("", "Open the settings", _settings),
    "help": SlashCommand("", "Show the keys", _help),
}
