"""Runs, their transcripts and their cost."""

from collections.abc import AsyncGenerator
from datetime import timedelta

import anyio

from clai_tui.protocol import chats, commands
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.events import TranscriptPage
from clai_tui.protocol.messages import LARGEST_IMAGE, LONGEST_PROMPT
from clai_tui.protocol.runs import MAIN_AGENT, Run, Transcript, UsageRow
from clai_tui.runtime.chats.chats import DEFAULT_WORKSPACE
from clai_tui.runtime.model_choice import choose_model, working_home
from clai_tui.server.context import Context
from clai_tui.server.default_workspace import workspace_or_default
from clai_tui.store.runs import Job
from clai_tui.store.spending import Spending


def start_run(context: Context, command: commands.StartRun) -> Run:
    runtime = context.runtime
    _check_prompt(command)
    name, chat, agent = _destination(context, command)
    working_home(runtime.config)
    workspace = workspace_or_default(runtime.config, name)
    agent = agent if agent in workspace.team else MAIN_AGENT
    choose_model(working_home(runtime.config, name), workspace.team[agent], command.model, command.prompt)
    with runtime.journal.transaction():
        if command.chat:
            runtime.chats.switch(name, chat)
        elif not chat and not command.own_chat:
            chat = runtime.supervisor.current_chat(name, new=command.new_chat)
        job = Job(
            workspace=name,
            prompt=command.prompt,
            images=command.images,
            agent=agent,
            model=command.model,
            chat=chat,
            unattended=command.unattended,
        )
        return runtime.supervisor.submit(job)


def run_command(context: Context, command: chats.RunCommand) -> Run:
    runtime = context.runtime
    if not command.command.strip():
        raise UsageError("The command is empty.")
    context.check_workspace(command.workspace)
    place = commands.StartRun("", command.workspace, new_chat=command.new_chat, reply_to=command.reply_to)
    name, chat, _ = _destination(context, place)
    working_home(runtime.config, name)
    with runtime.journal.transaction():
        chat = chat or runtime.supervisor.current_chat(name, new=command.new_chat)
        return runtime.supervisor.submit(Job(workspace=name, command=command.command, chat=chat))


async def wait_run(context: Context, command: commands.WaitRun) -> Run:
    with anyio.move_on_after(command.timeout):
        return await context.runtime.supervisor.wait(command.run)
    return context.runtime.store.runs.get(command.run)


async def cancel_run(context: Context, command: commands.CancelRun) -> Run:
    return await context.runtime.supervisor.cancel(command.run)


def show_run(context: Context, command: commands.ShowRun) -> Transcript:
    return context.runtime.transcripts.show(context.runtime.store.runs.get(command.run))


def list_runs(context: Context, command: commands.ListRuns) -> list[Run]:
    if command.workspace:
        context.check_workspace(command.workspace)
    return context.runtime.store.runs.newest(
        command.workspace, command.schedule, command.tasks, command.limit
    )


def older_messages(context: Context, command: commands.OlderMessages) -> TranscriptPage:
    return context.runtime.transcripts.older(command)


def follow_transcript(context: Context, command: commands.FollowTranscript) -> AsyncGenerator[bytes]:
    if command.run:
        context.runtime.store.runs.get(command.run)
    elif command.workspace:
        context.check_workspace(command.workspace)
    return context.runtime.transcripts.follow(command)


def watch(context: Context, command: commands.Watch) -> AsyncGenerator[bytes]:
    if command.workspace:
        context.check_workspace(command.workspace)
    return context.runtime.transcripts.watch(command)


async def usage(context: Context, command: commands.GetUsage) -> list[UsageRow]:
    if command.workspace:
        context.check_workspace(command.workspace)
    since = context.runtime.journal.clock.today() - timedelta(days=command.days - 1)
    return await context.runtime.store.read_aside(
        lambda db: Spending(db).report(command.by, command.workspace, since)
    )


def _destination(context: Context, command: commands.StartRun) -> tuple[str, str | None, str]:
    """The workspace, the chat if the command names one, and the agent to answer."""
    runtime = context.runtime
    if command.chat is not None:
        if command.new_chat or command.own_chat or command.reply_to:
            raise UsageError("Name a chat, reply to a run or start a new chat, but only one of them.")
        context.check_workspace(command.workspace)
        chat = runtime.chats.find(command.chat, command.workspace)
        return chat.workspace, chat.id, runtime.chats.agent_of(chat.id)
    if command.reply_to:
        replied = runtime.store.runs.get(command.reply_to)
        if replied.parent or command.new_chat or command.workspace not in (None, replied.workspace):
            raise UsageError(
                "A reply goes into the chat of a chat run or a scheduled run, in its own workspace."
            )
        return replied.workspace, replied.chat, replied.agent
    name = command.workspace or DEFAULT_WORKSPACE
    current = None if command.new_chat or command.own_chat else runtime.store.workspaces.get(name).chat
    return name, None, runtime.chats.agent_of(current) if current else MAIN_AGENT


def _check_prompt(command: commands.StartRun) -> None:
    if not command.prompt.strip():
        raise UsageError("The prompt is empty.")
    if len(command.prompt) > LONGEST_PROMPT:
        raise UsageError(f"The prompt is over {LONGEST_PROMPT:,} characters. Give the agent a file instead.")
    if any(len(image.data) > LARGEST_IMAGE for image in command.images):
        raise UsageError("An image is over 10 MB.")
