import random
import sqlite3
import time
from contextlib import closing

import psutil

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from tests.support.home import results, until
from tests.support.model import bash, call


def integrity(database):
    with closing(sqlite3.connect(database)) as db:
        return db.execute("PRAGMA integrity_check").fetchone()[0]


def test_after_a_kill_the_call_under_way_is_not_repeated_and_the_next_one_runs(home, model):
    log = home.workspace() / "log"
    steps = ["echo a >> log", "echo b >> log; sleep 100", "echo c >> log"]
    model.on("go", Say(calls=[("bash", {"command": step}) for step in steps]), "done")
    run, queued = home.start().begin(), home.begin("later")
    until(lambda: log.exists() and "b" in log.read_text())
    home.kill()
    run = home.start().wait(run)
    assert (run.status, log.read_text()) == ("ok", "a\nb\nc\n")
    assert ["may have had effects" in text for text in results(run)] == [False, True, False]
    assert home.wait(queued).status == "ok"


def test_kills_at_random_points_lose_no_step_and_repeat_no_effect(home, model):
    steps = 40

    def worker(prompt):
        name = prompt.texts("user")[-1].split()[-1]
        return bash(f"echo {name}-{prompt.step} >> log") if prompt.step < steps else "done"

    home.library_agent("helper")
    logs = [home.workspace(name, "[team.helper]") / "log" for name in "ab"]
    model.on("count", worker)
    model.on("lead", call("delegate", agent="helper", task="count helper"), "led")
    runs = [home.start().begin("count main", "a"), home.begin("lead", "b")]
    dice = random.Random(7)
    for _ in range(8):
        wait_for_steps(home, runs)  # with none between kills, a run is rightly failed
        time.sleep(dice.uniform(0, 0.03))
        home.kill()
        home.start()
    assert [home.wait(run).status for run in runs] == ["ok", "ok"]
    assert len(home.show(runs[1]).tasks) == 1
    for shown, log, name in zip(working(home, runs), logs, ("main", "helper"), strict=True):
        effects, told = log.read_text().split(), results(shown)
        assert len(told) == steps and len(effects) == len(set(effects))
        assert {f"{name}-{n}" for n, text in enumerate(told) if "Interrupted" not in text} <= set(effects)
    home.kill()
    assert integrity(home.paths.database) == "ok"


def wait_for_steps(home, runs):
    before = {shown.id: len(results(shown)) for shown in working(home, runs)}
    until(lambda: all(s.finished or len(results(s)) > before[s.id] + 1 for s in working(home, runs)))


def working(home, runs):
    return [home.show(runs[0]), until(lambda: home.show(runs[1]).tasks)[0]]


def test_a_run_fails_after_three_restarts_with_no_progress(home, model):
    home.workspace()
    model.on("go", model.hang())
    run = home.start().begin()
    for attempt in 1, 2, 3:
        until(lambda: len(model.prompts) == attempt)  # noqa: B023
        home.kill()
        home.start()
    run = home.wait(run)
    assert run.status == "failed" and "restarted 3 times" in run.error


def test_orderly_stops_are_not_held_against_a_run(home, model):
    home.workspace()
    model.on("go", model.hang("fine"))
    run = home.start().begin()
    for attempt in 1, 2, 3:
        until(lambda: len(model.prompts) == attempt)  # noqa: B023
        home.clai("stop", "--now")
        home.start()
    model.released.set()
    assert home.wait(run).status == "ok"


def test_stop_lets_the_step_finish_and_starts_no_other(home, model):
    folder = home.workspace()
    model.reply(bash("touch begun; until [ -e proceed ]; do sleep 0.01; done; echo finished"), "done")
    run = home.start().begin()
    until((folder / "begun").exists)
    home.call(commands.Stop())
    (folder / "proceed").touch()
    until(lambda: not home.pid)
    home.kill()
    assert len(model.prompts) == 1
    run = home.start().wait(run)
    assert run.status == "ok" and "finished" in results(run)[0]


def test_a_disk_that_takes_no_writes_pauses_work_and_loses_nothing(home, model):
    folder = home.workspace()
    model.reply(model.hang("an expensive reply"))
    run = home.start().begin()
    until(lambda: model.prompts)
    runtime = psutil.Process(home.pid)
    limits = runtime.rlimit(psutil.RLIMIT_FSIZE)
    runtime.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    model.released.set()
    assert "Work is paused" in until(lambda: home.call(commands.GetStatus()).problems)[0]
    assert "Work is paused" in home.clai("run", "-w", folder.name, "more", code=1).stderr
    runtime.rlimit(psutil.RLIMIT_FSIZE, limits)
    run = home.wait(run)
    assert (run.status, run.output, len(model.prompts)) == ("ok", "an expensive reply", 1)
    assert home.call(commands.GetStatus()).problems == ()
    assert integrity(home.call(commands.Backup())) == "ok"


def test_backups_doctor_and_a_search_do_not_disturb_runs_that_are_writing(home, model):
    def search(prompt):
        return call("grep", pattern=f"SQLite{prompt.step}", path=str(home.root), glob="clai.db*")

    model.on("go", *[search] * 20, "done")
    for name in "ab":
        home.workspace(name, f'[agent]\nread = ["{home.root}"]')
    runs = [home.start().begin(workspace="a"), home.begin(workspace="b")]

    def looked_while_they_ran():
        assert integrity(home.call(commands.Backup())) == "ok"
        assert [f.level for f in home.call(commands.Diagnose()) if f.name == "database"] == ["ok"]
        return all(home.show(run).finished for run in runs)

    until(looked_while_they_ran)
    home.kill()
    assert [results(home.start().show(runs[0])), results(home.show(runs[1]))] == [["No matches."] * 20] * 2
    assert integrity(home.paths.database) == "ok"
