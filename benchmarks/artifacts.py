"""How soon the drawer shows a tree of 100,000 files."""

import os
import time

from benchmarks.rig import rig, settle

FILES = 100_000
_POLL_SECONDS = 0.002


def _timed(clai, text, *keys):
    started = time.monotonic()
    clai.keys(*keys)
    clai.see(text, _POLL_SECONDS)
    return 1000 * (time.monotonic() - started)


def tree():
    for folders, shape in ((1000, "in 1,000 folders"), (0, "in one folder")):
        with rig() as clai:
            (workspace,) = clai.workspaces(1)
            top = clai.paths.workspaces / workspace
            for number in range(folders):
                (top / f"d{number:04}").mkdir()
            for number in range(FILES):
                folder = f"d{number % folders:04}/" if folders else ""
                os.close(os.open(f"{top}/{folder}f{number:06}.txt", os.O_CREAT))
            clai.clai("start")
            with clai.ui() as (ui, _):
                clai.see(workspace)
                clai.keys("d")
                clai.see("network")
                settle(ui, clai.runtime)
                first, last = ("d0000", "d0999") if folders else ("f000000", "f099999")
                yield f"Open a tree of {FILES:,} files {shape}", _timed(clai, first, "Left"), "ms", 250
                yield "Jump to its last row", _timed(clai, last, "End"), "ms", 250
                yield "Find one file in it", _timed(clai, "f054321.txt", "/", "054321"), "ms", None


SCENARIOS = {"tree": tree}
