"""How a sandboxed step grows with what the sandbox must protect."""

import time
from statistics import median

from benchmarks.rig import rig
from benchmarks.scenarios import _step_gaps


def _settled_gaps(clai, count):
    time.sleep(2)  # folders that changed just now are always listed again
    return _step_gaps(clai, count)


def repositories():
    with rig() as clai:
        clai.warm_up()
        for count in (50, 300):
            for number in range(count):
                git = clai.paths.workspaces / "default" / f"{number}" / ".git"
                (git / "hooks").mkdir(parents=True, exist_ok=True)
                (git / "config").write_text("[core]\n\tbare = false\n")
            gaps = _settled_gaps(clai, 10)
            yield f"Sandboxed step, {count} writable git repositories", median(gaps), "ms", None


def dependencies(count=20_000):
    with rig() as clai:
        clai.warm_up()
        for number in range(count):
            (clai.paths.workspaces / "default" / "node_modules" / f"{number % 500}/{number}").mkdir(
                parents=True
            )
        yield (
            f"Sandboxed step, {count:,} folders of dependencies",
            median(_settled_gaps(clai, 30)),
            "ms",
            None,
        )


SCENARIOS = {"repositories": repositories, "dependencies": dependencies}
