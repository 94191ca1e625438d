"""What notes add to a turn: recalling some before it, and writing one after it."""

import time
from statistics import median

from benchmarks.rig import Failed, cpu_seconds, directive, rig, settle
from clai_tui.protocol import commands, memory

NOTES = 10_000
TURNS = 21
AT_ONCE = 20


def notes_in_a_turn():
    with rig() as clai:
        given, bare = clai.workspaces(2)
        clai.paths.workspace_file(bare).write_text("[memory]\ninject = false")
        runs = clai.paths.workspaces / given / "memory/runs"
        runs.mkdir(parents=True)
        for number in range(NOTES):
            (runs / f"{number}.md").write_text(
                f"Check the disk of host{number}.\n\nIt is {number % 90}% full."
            )
        (runs.parent / "database.md").write_text("The staging database listens on port 6543.")
        runtime = clai.warm_up()
        clai.client.call(memory.SyncMemory())
        settle(runtime)

        def turn(workspace):
            prompt = f"Which port does the staging database listen on? {directive('text', 20)[1]}"
            cpu, started = cpu_seconds(runtime), time.monotonic()
            run = clai.client.call(commands.StartRun(prompt, workspace, new_chat=True))
            clai.client.call(commands.WaitRun(run.id))
            wall = time.monotonic() - started
            if bool(clai.client.call(commands.ShowRun(run.id)).messages[0].recalled) != (workspace == given):
                raise Failed(f"the wrong notes were recalled in {workspace}")
            clai.client.call(memory.ListNotes(workspace, limit=1))  # waits for its note
            return wall * 1000, (cpu_seconds(runtime) - cpu) * 1000

        for label, workspace in (("with inject = false", bare), (f"among {NOTES:,} notes", given)):
            wall, cpu = map(median, zip(*(turn(workspace) for _ in range(TURNS)), strict=True))
            yield f"A turn {label}", wall, "ms", None
            yield f"A turn {label}: CPU, its note included", cpu, "ms", None


def notes_at_once():
    """Like a team's helpers: their prompts are alike, and so are the notes of the rounds before."""
    with rig() as clai:
        given, bare = clai.workspaces(2)
        clai.paths.workspace_file(bare).write_text("[memory]\ninject = false")
        runtime = clai.warm_up()

        def cpu_of_a_round(workspace):
            before = cpu_seconds(runtime)
            prompts = (f"Review billing module {n}. {directive('text', 20)[1]}" for n in range(AT_ONCE))
            for run in [clai.client.call(commands.StartRun(p, workspace, own_chat=True)) for p in prompts]:
                clai.client.call(commands.WaitRun(run.id))
            clai.client.call(memory.SyncMemory(workspace))
            return cpu_seconds(runtime) - before

        added = median(cpu_of_a_round(given) - cpu_of_a_round(bare) for _ in range(7))
        yield (
            f"The CPU that recall adds to each of {AT_ONCE} turns at once",
            added / AT_ONCE * 1000,
            "ms",
            None,
        )


SCENARIOS = {"notes_in_a_turn": notes_in_a_turn, "notes_at_once": notes_at_once}
