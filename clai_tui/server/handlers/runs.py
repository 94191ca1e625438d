"""Runs, their transcripts and their cost."""

from collections.abc import AsyncGenerator
from datetime import timedelta

from clai_tui.config import workspaces
from clai_tui.protocol import commands
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.events import TranscriptPage
from clai_tui.protocol.messages import LARGEST_IMAGE
from clai_tui.protocol.runs import MAIN_AGENT, Run, Transcript, UsageRow
from clai_tui.runtime.model_choice import choose_model, working_home
from clai_tui.server.context import Context
from clai_tui.store.runs import Job

_DEFAULT_WORKSPACE = "default"
_LONGEST_PROMPT = 4_000_000


def start_run(context: Context, command: commands.StartRun) -> Run:
    runtime = context.runtime
    _check_prompt(command)
    replied = runtime.store.runs.get(command.reply_to) if command.reply_to else None
    if replied and (replied.parent or command.new_chat or command.workspace not in (None, replied.workspace)):
        raise UsageError("A reply goes into the chat of a chat run or a scheduled run, in its own workspace.")
    name = replied.workspace if replied else command.workspace or _DEFAULT_WORKSPACE
    working_home(runtime.config)
    try:
        workspace = runtime.config.workspace(name)
    except NotFound:
        if name != _DEFAULT_WORKSPACE:
            raise
        workspaces.create(runtime.config, commands.CreateWorkspace(name))
        workspace = runtime.config.workspace(name)
    agent = replied.agent if replied and replied.agent in workspace.team else MAIN_AGENT
    choose_model(working_home(runtime.config, name), workspace.team[agent], command.model, command.prompt)
    with runtime.journal.transaction():
        job = Job(
            workspace=name,
            prompt=command.prompt,
            images=command.images,
            agent=agent,
            model=command.model,
            chat=replied.chat if replied else runtime.supervisor.current_chat(name, new=command.new_chat),
            unattended=command.unattended,
        )
        return runtime.supervisor.submit(job)


async def wait_run(context: Context, command: commands.WaitRun) -> Run:
    return await context.runtime.supervisor.wait(command.run)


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


def usage(context: Context, command: commands.GetUsage) -> list[UsageRow]:
    if command.workspace:
        context.check_workspace(command.workspace)
    since = context.runtime.journal.clock.today() - timedelta(days=command.days - 1)
    return context.runtime.store.spending.report(command.by, command.workspace, since)


def _check_prompt(command: commands.StartRun) -> None:
    if not command.prompt.strip():
        raise UsageError("The prompt is empty.")
    if len(command.prompt) > _LONGEST_PROMPT:
        raise UsageError(f"The prompt is over {_LONGEST_PROMPT:,} characters. Give the agent a file instead.")
    if any(len(image.data) > LARGEST_IMAGE for image in command.images):
        raise UsageError("An image is over 10 MB.")
