import os

import anyio
import pytest

from clai_tui.sandbox import bubblewrap, nursery
from tests.support.shell import Shell


@pytest.fixture(params=["nursery", "older kernel", "no capabilities"])
async def sh(request, home, tmp_path, monkeypatch):
    """A shell, in each way that a sandbox can be built."""
    if request.param == "older kernel":
        monkeypatch.setattr(nursery, "_LANDLOCK_WITH_SOCKETS", float("inf"))
    if request.param == "no capabilities":  # as under Ubuntu's profile for bubblewrap
        (stub := tmp_path / "bin" / "bwrap").parent.mkdir()
        real = bubblewrap.find_program()
        stub.write_text(f'#!/bin/bash\nexec {real} "${{@/#--cap-add/--cap-drop}}"')
        stub.chmod(0o755)
        monkeypatch.setenv("PATH", f"{stub.parent}:{os.defpath}")
    shell = Shell(home)
    assert (await shell.sandbox.probe()).level == "ok"
    assert (await shell("cat /proc/1/comm") == "bwrap") == (request.param == "no capabilities")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(shell.sandbox.spares.serve)
        yield shell
        tasks.cancel_scope.cancel()
