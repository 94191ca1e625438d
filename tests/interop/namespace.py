"""Runs a test where the only network is loopback, so that third-party programs can reach nothing else.

    @loopback_only
    @pytest.mark.parametrize("program", ["a", "b"])
    def test_it(home, model, program): ...

The test is run by a second pytest inside a new network namespace. Its fixtures, and all that they start, are
in there with it. Put the decorator above the test's marks. The test must not be a coroutine.
"""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import home

_INSIDE = "CLAI_TEST_LOOPBACK_ONLY"
_PATIENCE = 240
"""A turn of some coding CLIs takes ten seconds of CPU, which on a busy machine is minutes."""
# bubblewrap brings loopback up and keeps the user's id, for root and for anyone else.
_UNSHARE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def loopback_only(test):
    if _INSIDE in os.environ:
        routed = {line.split()[0] for line in Path("/proc/net/route").read_text().splitlines()[1:]}
        assert routed <= {"lo"}, "not in the namespace"
        home.PATIENCE = _PATIENCE
        return test

    def outside(request, tmp_path, **_parameters):
        env = {_INSIDE: "1", "HOME": str(tmp_path), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        inner = f"{request.path}::{request.node.name}"
        options = ["-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "in"]
        done = subprocess.run(
            [*_UNSHARE, sys.executable, "-m", "pytest", *options, inner],
            env=env,
            cwd=request.config.rootpath,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            pytest.fail(done.stdout, pytrace=False)
        if " passed" not in done.stdout.splitlines()[-1]:
            pytest.skip(done.stdout)

    # Only parameters are kept: a fixture must not start anything outside.
    names = ["request", "tmp_path", *_parameters_of(test)]
    outside.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    )
    outside.__name__, outside.pytestmark = test.__name__, getattr(test, "pytestmark", [])
    return outside


def _parameters_of(test):
    of_module = test.__globals__.get("pytestmark", [])
    marks = [*getattr(test, "pytestmark", []), *(of_module if isinstance(of_module, list) else [of_module])]
    for mark in marks:
        if mark.name == "parametrize":
            names = mark.args[0]
            yield from names.replace(",", " ").split() if isinstance(names, str) else names
