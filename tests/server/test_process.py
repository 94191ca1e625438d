import os
import signal
import stat
import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest

from clai_tui import protocol
from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.errors import UsageError
from clai_tui.server.routes import routes
from tests.support.home import Home, until


def test_every_command_has_a_handler_and_a_route_of_its_own():
    def kinds(call):
        return {kind for child in call.__subclasses__() for kind in (child, *kinds(child))}

    for module in iter_modules(protocol.__path__):
        import_module(f"{protocol.__name__}.{module.name}")
    calls = {c for c in kinds(commands.Command) | kinds(commands.Subscription) if c.__name__[0] != "_"}
    assert set(routes()) == calls
    assert len({call.route() for call in calls}) == len(calls)


def test_one_runtime_per_home_on_a_private_socket(home):
    pid = home.start().pid
    second = subprocess.run(
        [sys.executable, "-m", "clai_tui.server.main"], env=home.env, capture_output=True, text=True
    )
    assert second.returncode == 1 and "already running" in second.stderr
    assert home.pid == pid
    assert stat.S_IMODE(home.paths.socket.stat().st_mode) == 0o600
    assert stat.S_IMODE(home.paths.state.stat().st_mode) == 0o700


def test_a_home_with_a_very_long_path_works(tmp_path, model):
    (root := tmp_path / ("long " * 40) / "häuser").mkdir(parents=True)
    home = Home(root, model)
    try:
        assert home.clai("run", "hi").stdout.strip() == "ok"
    finally:
        home.kill()


def test_a_bad_request_names_its_cause(home):
    with pytest.raises(UsageError, match="limit"):
        home.start().call(commands.ListRuns(limit=0))


def test_a_terminate_signal_is_an_orderly_stop(home):
    home.start().client.subscribe(commands.FollowFleet())
    os.kill(home.pid, signal.SIGTERM)
    assert home.exit_code() == 0
    assert not home.paths.socket.exists() and "ERROR" not in home.paths.log.read_text()


def test_without_background_the_runtime_stops_with_its_last_client(home):
    home.configure("background = false")
    stream = home.start().client.subscribe(commands.FollowFleet())
    for _ in stream:
        stream.close()
    assert home.exit_code() == 0


def test_a_handover_waits_until_the_runtime_is_idle(home, model):
    home.workspace()
    model.reply(model.hang("whole"))
    run = home.start().begin()
    until(lambda: model.prompts)
    started_at = home.call(commands.GetStatus()).started_at
    assert home.call(commands.RestartWhenIdle(sys.executable)) is False
    assert home.call(commands.GetStatus()).started_at == started_at
    model.released.set()
    until(lambda: home.paths.log.read_text().count("is starting") == 2 and home.pid)
    assert (home.show(run).output, len(model.prompts)) == ("whole", 1)


def test_a_backup_holds_the_history_and_overwrites_nothing(home, tmp_path):
    home.workspace()
    run = home.start().run()
    backup = tmp_path / "copy.db"
    home.call(commands.Backup(str(backup)))
    with pytest.raises(UsageError, match="exists"):
        home.call(commands.Backup(str(backup)))
    home.kill()
    for file in home.paths.state.glob("clai.db*"):
        file.unlink()
    backup.rename(home.paths.database)
    assert home.start().show(run) == run


def test_history_is_deleted_only_under_a_retention(home):
    home.workspace()
    run = home.start().run("an old prompt")
    home.kill()
    assert home.start().show(run) == run
    home.kill()
    home.configure('keep_history = "0.01s"')
    home.start()
    until(lambda: not home.call(commands.ListRuns()))
    assert home.call(commands.GetUsage())[0].usage == run.usage


def test_a_run_on_hold_does_not_keep_an_older_runtime_alive(home, model):
    home.workspace()
    model.reply(lambda _: home.workspace(toml="a_newer_key = 1") and Say(calls=[("glob", {"pattern": "*"})]))
    run = home.start().begin()
    until(lambda: any("On hold" in message.text for message in home.show(run).messages))
    assert home.call(commands.RestartWhenIdle(sys.executable)) is True
    until(lambda: home.paths.log.read_text().count("is starting") == 2 and home.pid)
    home.workspace(toml="# mended")
    assert home.wait(run).status == "ok"
