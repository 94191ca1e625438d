"""`clai run`. Scripts call it in loops, so it imports nothing heavy."""

import signal
import sys
from pathlib import Path

import click

from clai_tui.cli.follow import Follower
from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, print_json, result, say
from clai_tui.cli.session import UNSANDBOXED, AgentLabels, connect, mention_switches
from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.protocol.commands import CancelRun, Command, StartRun
from clai_tui.protocol.errors import Unavailable, UsageError
from clai_tui.protocol.messages import Image
from clai_tui.protocol.runs import Run

_MOST_MEGABYTES = 10


@click.command(
    epilog=examples(
        'clai run -w web "Why did the 5xx rate rise?"',
        'git diff | clai run --new "Review this change:" - > review.md',
        'id=$(clai run --async -w web "Audit the configs") && clai wait "$id"',
    )
)
@click.argument("prompt", nargs=-1, required=True)
@click.option("-w", "--workspace", metavar="NAME", help="If not given: `default`, made on first use.")
@click.option("-m", "--model", metavar="PROVIDER:MODEL", help="The model for this turn.")
@click.option("--async", "unattended", is_flag=True, help="Print the run's id and leave it unattended.")
@click.option("--new", "new_chat", is_flag=True, help="Start a new chat.")
@click.option("--chat", metavar="CHAT", help="Switch to this chat first: an id or a title.")
@click.option("--reply", metavar="RUN", help="Continue the chat of this run, such as a scheduled one.")
@click.option(
    "--image",
    "images",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach a PNG, JPEG, GIF or WebP image. Repeatable.",
)
@json_option
def run(
    prompt: tuple[str, ...],
    workspace: str | None,
    model: str | None,
    unattended: bool,
    new_chat: bool,
    chat: str | None,
    reply: str | None,
    images: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Run one turn of a workspace's chat.

    A last argument of - reads stdin. Replies stream to a terminal; a pipe gets only the final one.
    Steps go to stderr. Ctrl-C cancels the run.
    """
    if sum(map(bool, (new_chat, chat, reply))) > 1:
        raise click.UsageError("--new, --chat and --reply name different chats; give one of them.")
    attached = tuple(map(_read_image, images))
    command = StartRun(read_prompt(prompt), workspace, model, new_chat, reply, attached, unattended, chat)
    start_and_follow(command, unattended, as_json)


def start_and_follow(
    command: Command[Run], unattended: bool, as_json: bool, follow: type[Follower] = Follower
) -> None:
    client = connect()
    # Ctrl-C waits until we know which run to cancel.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    started = _start(client, command)
    follower = follow(client, started.id, steps=True, stream=sys.stdout.isatty() and not as_json)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        for agent in AgentLabels(client).unsandboxed(started.workspace):
            say(f"! The shell of {agent} {UNSANDBOXED} runs on the host.", "yellow")
        if unattended:
            mention_switches(client, "background", workspace=started.workspace)
            result(as_json, started, started.id)
            return
        finished = follower.until_finished()
    except KeyboardInterrupt:
        _cancel(client, started, as_json)
        raise
    follower.conclude(finished, as_json)


def _start(client: Client, command: Command[Run]) -> Run:
    try:
        return client.call(command)
    except Disconnected as error:
        raise Unavailable(f"{error} `clai runs` shows whether it took the prompt.") from error


def _cancel(client: Client, started: Run, as_json: bool) -> None:
    try:
        ended = client.call(CancelRun(started.id))
    except NotRunning, Disconnected:
        say(f"The runtime is down, and will continue the run. To end it: clai cancel {started.id}", "yellow")
        return
    say(f"Run {ended.id} {ended.status}.")
    if as_json:
        print_json(ended)


def read_prompt(words: tuple[str, ...]) -> str:
    if words[-1] == "-":
        piped = _within_limit(sys.stdin.buffer.read(_MOST_MEGABYTES * 2**20 + 1), "The input")
        prompt = "\n\n".join(filter(None, [" ".join(words[:-1]), piped.decode("utf-8-sig", "replace")]))
    else:
        prompt = " ".join(words)
    if not prompt.strip():
        raise UsageError("The prompt is empty.")
    return prompt


def _read_image(file: Path) -> Image:
    with file.open("rb") as image:
        data = _within_limit(image.read(_MOST_MEGABYTES * 2**20 + 1), str(file))
    if not (media_type := Image.media_type_of(data)):
        raise UsageError(f"{file} is not a PNG, JPEG, GIF or WebP image.")
    return Image(media_type, data)


def _within_limit(data: bytes, what: str) -> bytes:
    if len(data) > _MOST_MEGABYTES * 2**20:
        raise UsageError(f"{what} is larger than {_MOST_MEGABYTES} MB.")
    return data
