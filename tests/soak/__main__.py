"""The long soak, on a small disk of its own that really fills up. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.soak.soak import growth, soaking
from tests.support import forking

_DISK = "200m"
_LOADED_ON_USE = [
    *("tests.soak.rig", "clai_tui.providers.api.anthropic_sdk", "clai_tui.providers.api.adapter"),
    *("clai_tui.tools.mcp.connection", "clai_tui.sandbox.judge.verdict", "mcp", "jsonschema", "croniter"),
    *("cron_descriptor", "genai_prices.data"),
]
"""Imported once, or most kills would hit a runtime that is still importing."""


def main():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=60, help="without a kill, to see leaks")
    parser.add_argument("--keep", type=Path, help="copy the home here afterwards")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        with tempfile.TemporaryDirectory(prefix="soak") as folder:
            again = [sys.executable, "-m", "tests.soak", *sys.argv[1:], "--inside", folder]
            return subprocess.call(["unshare", "--map-root-user", "--mount", *again])
    root, outside = options.inside / "disk", options.inside / "outside"
    root.mkdir()
    outside.mkdir()
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", f"size={_DISK}", "soak", root])
    try:
        return _soak(root, outside, options)
    finally:
        if options.keep:
            subprocess.call(["cp", "-a", options.inside, options.keep])


def _soak(root, outside, options):
    forking._PRELOADED += _LOADED_ON_USE
    began = time.monotonic()
    with soaking(root, outside, options.seed, own_disk=True) as soak:
        while soak.counts["kill"] < options.kills:
            soak.round(soak.random.choice([*soak.mishaps(), soak.restart]))
            for _ in range(2):
                soak.round(soak.kill)
            print(f"{soak.counts['kill']} kills", end="\r" if os.isatty(1) else "\n", flush=True)
        soak.may_kill = False
        footprints = []
        for _ in range(3):
            for _ in range(options.rounds // 3):
                soak.round(soak.random.choice(soak.mishaps()))
            footprints.append(soak.footprint())
            print(footprints[-1], flush=True)
        found = soak.findings() + growth(footprints[0], footprints[-1])
        for name, times in sorted((soak.counts + soak.home.model.counts).items()):
            print(f"{times:7} {name}")
    seconds = time.monotonic() - began
    print(*found, f"Seed {options.seed}: {len(found)} findings in {seconds:.0f} s", sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
