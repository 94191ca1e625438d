import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from clai_tui.client import launch
from clai_tui.protocol.commands import Hello
from tests.support.home import CLAI, until
from tests.support.terminal import Command

OLD_RUNTIME = """
import runpy
from clai_tui.protocol import version
version.VERSION = "0.0.1"
runpy.run_module("clai_tui.server.main", run_name="__main__")
"""


def test_racing_starts_share_one_runtime_and_stop_waits_for_it(home):
    with ThreadPoolExecutor(4) as pool:
        pids = set(pool.map(lambda _: home.json("start")["pid"], range(4)))
    assert pids == {home.json("status")["pid"]}
    runtime = psutil.Process(home.pid)

    assert home.json("stop") == {"stopped": True}
    assert not runtime.is_running() or runtime.status() == psutil.STATUS_ZOMBIE
    assert home.json("stop") == {"stopped": False}
    assert home.json("status", code=1) == {"pid": None}
    assert home.pid is None


def test_the_runtime_takes_nothing_from_the_shell_that_started_it(home):
    (home.root / "anyio.py").write_text("raise SystemExit('imported from the current directory')")
    reader, writer = os.pipe()
    environment = {**home.env, "CLAI_HOME": "clai"}
    subprocess.run([CLAI, "start"], env=environment, cwd=home.root, pass_fds=[writer], check=True)
    os.close(writer)

    with open(reader, "rb", buffering=0) as pipe:
        os.set_blocking(reader, False)
        assert pipe.read() == b""
    runtime = psutil.Process(home.pid)
    assert os.getsid(runtime.pid) == runtime.pid
    assert runtime.cwd() == "/"
    assert runtime.environ()["CLAI_HOME"] == str(home.paths.config)


def test_a_failed_start_shows_its_cause(home):
    home.paths.log.mkdir()
    assert "Is a directory" in home.clai("start", code=1).stderr


def test_a_home_that_cannot_be_made_is_named(home):
    home.env["CLAI_HOME"] = str(home.paths.config_file / "below")
    assert "Not a directory" in home.clai("ls", code=1).stderr


def test_serve_stays_in_the_foreground_and_a_stopped_runtime_is_not_revived(home):
    with Command(home, "serve") as serving:
        assert until(lambda: home.pid) == serving.process.pid
        assert "already running" in home.clai("serve", code=1).stderr
        serving.process.send_signal(signal.SIGTERM)
        serving.finish()
    with pytest.raises(launch.Stopped):
        launch.reconnect(home.paths, print, grace=0)


def test_an_older_runtime_is_replaced_once_it_is_idle(home, model):
    def version():
        return (greeting := launch.greet(home.paths)) and greeting.version

    home.workspace()
    model.reply(model.hang())
    with subprocess.Popen([sys.executable, "-c", OLD_RUNTIME], env=home.env) as old:
        try:
            until(version)
            run = home.begin()
            assert "0.0.1" in home.clai("ls").stderr
            assert version() == "0.0.1"
            model.released.set()
            until(lambda: version() == launch.VERSION)
            assert home.show(run).finished
        finally:
            old.kill()


def test_an_idle_older_runtime_is_replaced_before_the_command_runs(home):
    with subprocess.Popen([sys.executable, "-c", OLD_RUNTIME], env=home.env) as old:
        try:
            until(lambda: home.pid)
            assert "restarting" in home.clai("ls").stderr
            assert home.call(Hello()).version == launch.VERSION
        finally:
            old.kill()
