import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil
import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.errors import Unavailable
from tests.support.home import CLAI, PATIENCE, until


@contextmanager
def full_disk(home):
    runtime = psutil.Process(home.pid)
    limits = runtime.rlimit(psutil.RLIMIT_FSIZE)
    runtime.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    yield
    runtime.rlimit(psutil.RLIMIT_FSIZE, limits)


def problems(home):
    return home.call(commands.GetStatus()).problems


def test_an_idle_runtime_notices_that_there_is_space_again(home):
    home.workspace()
    with full_disk(home.start()), pytest.raises(Unavailable, match="Work is paused"):
        home.begin()
    until(lambda: not problems(home))


def test_a_cancel_says_that_it_cannot_be_recorded_yet_and_holds(home, model):
    home.workspace()
    model.on("go", model.hang("half"))
    run, queued = home.start().begin(), home.begin("next")
    until(lambda: model.prompts)
    with full_disk(home):
        for each in queued, run:
            with pytest.raises(Unavailable, match="cannot write"):
                home.call(commands.CancelRun(each.id))
    assert home.wait(run).status == "cancelled"


def test_the_pause_does_not_count_against_a_deadline(home, model):
    home.workspace(toml='[schedules.job]\nevery = "1d"\nprompt = "go"\ntimeout = "3s"')
    model.on("Hello", "warm")
    model.on("go", model.hang("an expensive reply"))
    home.start().run("Hello")
    run = home.call(commands.FireSchedule("work", "job"))
    until(lambda: len(model.prompts) == 2)
    with full_disk(home):
        model.released.set()
        until(lambda: problems(home))
        time.sleep(3)
    run = home.wait(run)
    assert (run.status, run.output) == ("ok", "an expensive reply")


def test_a_runtime_that_cannot_open_its_store_for_lack_of_space_says_so(home):
    home.workspace()
    run = home.start().run()
    home.clai("stop")
    failed = subprocess.run(
        [sys.executable, "-m", "clai_tui.server.main"],
        env=home.env,
        capture_output=True,
        text=True,
        timeout=20,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1)),
    )
    assert failed.returncode == 1 and "disk is full" in failed.stderr
    assert home.start().show(run) == run


_FILL_AND_START = """
"$0" run -w work first && "$0" stop || exit
cp "$CLAI_HOME"/state/clai.db copy.db
cat /dev/zero > "$CLAI_HOME/ballast"
"$0" run -w work second 2>&1
rm "$CLAI_HOME/ballast"
"$0" run -w work third
"$0" stop
"""


@pytest.mark.skipif(sys.platform != "linux", reason="makes a small disk with bubblewrap")
def test_a_runtime_starts_paused_on_a_disk_that_filled_up_after_a_clean_stop(home, model):
    home.workspace()
    model.reply("one", "three")
    disk = home.root / "disk"
    disk.mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--size", str(8 << 20), "--tmpfs", disk]
    script = f'cp -a "{home.paths.config}/." "$CLAI_HOME"{_FILL_AND_START}'
    said = subprocess.run(
        [*small, "--proc", "/proc", "--die-with-parent", "sh", "-c", script, CLAI],
        env={**home.env, "CLAI_HOME": str(disk)},
        cwd=home.root,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    ).stdout
    assert said.startswith("one") and "Work is paused" in said and "three" in said
    with closing(sqlite3.connect(home.root / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM runs").fetchone() == (1,)
