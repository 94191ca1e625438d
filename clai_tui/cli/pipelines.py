"""`clai pipeline`."""

from contextlib import closing, suppress

import click
from msgspec.structs import replace

from clai_tui.cli.follow import Follower
from clai_tui.cli.options import json_option
from clai_tui.cli.output import DIM, examples, print_json, say, table
from clai_tui.cli.run import read_prompt, start_and_follow
from clai_tui.cli.session import connect, mention_problems, reconnect
from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.protocol.commands import FollowTranscript
from clai_tui.protocol.events import RunChanged, TranscriptSnapshot
from clai_tui.protocol.pipelines import ListPipelines, ShowPipelineRun, StartPipeline, StepInfo
from clai_tui.protocol.runs import MAIN_AGENT, Run


@click.command(
    epilog=examples(
        "clai pipeline",
        'clai pipeline build "A guide to log rotation" > guide.md',
        "git diff | clai pipeline -w web review -",
    )
)
@click.argument("name", required=False)
@click.argument("words", nargs=-1, metavar="[INPUT]")
@click.option("-w", "--workspace", metavar="NAME", help="If not given: `default`, made on first use.")
@click.option("--async", "unattended", is_flag=True, help="Print the run's id and leave it unattended.")
@json_option
def pipeline(
    name: str | None, words: tuple[str, ...], workspace: str | None, unattended: bool, as_json: bool
) -> None:
    """Run a pipeline; without NAME, list them.

    An INPUT of - reads stdin. Each step streams to a terminal; a pipe gets only the last one's reply.
    Progress goes to stderr. Ctrl-C cancels the run.
    """
    if name is None:
        _list(workspace, as_json)
    else:
        command = StartPipeline(name, read_prompt(words) if any(words) else "", workspace, unattended)
        start_and_follow(command, unattended, as_json, _StepByStep)


def _list(workspace: str | None, as_json: bool) -> None:
    client = connect()
    pipelines = client.call(ListPipelines(workspace))
    mention_problems(client)
    if as_json:
        print_json(pipelines)
        return
    rows = [(each.name, " > ".join(map(_label, each.steps))) for each in pipelines]
    table(("PIPELINE", "STEPS"), rows, "No pipelines. Add [[pipelines.NAME]] tables to config.toml.")
    for each in pipelines:
        if each.problem:
            say(f"! {each.name}: {each.problem}", "yellow")


def _label(step: StepInfo) -> str:
    details = ", ".join(filter(None, (None if step.agent == MAIN_AGENT else step.agent, step.model)))
    return f"{step.name} ({details})" if details else step.name


class _StepByStep(Follower):
    """Follows each step as `clai run` follows a run."""

    def __init__(self, client: Client, run: str, *, steps: bool, stream: bool = False) -> None:
        super().__init__(client, run, steps=steps, stream=stream)
        self._followed: list[Follower] = []

    def until_finished(self) -> Run:
        subscription = FollowTranscript(run=self._run, deltas=False)
        while True:
            with suppress(NotRunning, Disconnected), closing(self._client.subscribe(subscription)) as feed:
                for event in feed:
                    moved = isinstance(event, RunChanged) and self._run in (event.run.id, event.run.parent)
                    if (moved or isinstance(event, TranscriptSnapshot)) and (run := self._advance()).finished:
                        return run
            reconnect(self._client.paths)

    def conclude(self, run: Run, as_json: bool) -> None:
        if self._followed:  # each step's follower has told its notices, and the last knows what it streamed
            self._followed[-1].conclude(run if as_json else replace(run, notices=()), as_json)
        else:
            super().conclude(run, as_json)

    def _advance(self) -> Run:
        progress = self._client.call(ShowPipelineRun(self._run))
        for step in progress.steps[len(self._followed) :]:
            if step.run is None:
                break
            self._followed.append(Follower(self._client, step.run.id, steps=True, stream=self._stream))
            say(f"Step {len(self._followed)} of {len(progress.steps)}: {_label(step)}", "cyan")
            ended = self._followed[-1].until_finished()
            if not self._stream and ended.output.strip() and step is not progress.steps[-1]:
                say(ended.output.rstrip("\n"), DIM)
        return progress.run
