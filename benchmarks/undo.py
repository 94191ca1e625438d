"""What recording for undo adds to a run."""

import time
from statistics import median

from benchmarks.rig import Failed, directive, rig, settle
from benchmarks.scenarios import _step_gaps
from clai_tui.protocol import commands
from clai_tui.protocol.changes import LastChanges


def _run_ms(clai, kind, size):
    _, prompt = directive(kind, size)
    started = time.monotonic()
    run = clai.client.call(commands.WaitRun(clai.client.call(commands.StartRun(prompt, new_chat=True)).id))
    if run.status != "ok" or run.notices:
        raise Failed(f"the run ended {run.status}: {run.error or run.notices}")
    return (time.monotonic() - started) * 1000


def _figures(clai):
    return (
        median(_run_ms(clai, "text", 20) for _ in range(15)),
        median(_run_ms(clai, "steps", 1) for _ in range(15)),
        median(_step_gaps(clai, 50)),
    )


def undo(count=10_000):
    """The files are ignored at first, so that the sandbox's own look at the folders is in both figures."""
    with rig() as clai:
        runtime, folder = clai.warm_up(), clai.paths.workspaces / "default"
        for number in range(count):
            file = folder / "src" / f"{number % 20}" / f"{number % 500}" / f"{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"value = {number}\n" * 200)
        (folder / ".gitignore").write_text("src/\n")
        time.sleep(2)  # folders that changed just now are always listed again
        _run_ms(clai, "steps", 1)
        settle(runtime)
        without = _figures(clai)
        (folder / ".gitignore").write_text("".join(f"*.kind{number}\n" for number in range(50)))
        what = f"Undo, {count:,} files"
        yield f"{what}: the first copy, with an instant model", _run_ms(clai, "steps", 1) / 1000, "s", None
        if clai.client.call(LastChanges("default")):
            raise Failed("a run that wrote nothing has changes on record")
        if sum(file.stat().st_size for file in (clai.paths.state / "undo").iterdir()) < count * 100:
            raise Failed("the files were not copied")
        settle(runtime)
        parts = (("a run with no tool calls", 2), ("a run with a command", 100), ("each further step", 2))
        for (part, target), base, figure in zip(parts, without, _figures(clai), strict=True):
            yield f"{what}: added to {part}", figure - base, "ms", target


SCENARIOS = {"undo": undo}
