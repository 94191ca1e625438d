import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import click
import pytest
from click.testing import CliRunner

from clai_tui.cli.main import clai


def leaves(group=clai, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*path, name))
        else:
            yield (*path, name)


def test_every_command_has_help_and_takes_json():
    helps = {path: CliRunner().invoke(clai, [*path, "--help"], catch_exceptions=False) for path in leaves()}
    assert {shown.exit_code for shown in helps.values()} == {0}
    print_no_data = {"serve", "demo", "mcp serve", "terminal", "host bridge", "completion", "man"}
    assert {" ".join(path) for path, shown in helps.items() if "--json" not in shown.output} == print_no_data


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "needs a terminal"),
        (("shedule",), "Did you mean 'schedule'"),
        (("run", "-"), "prompt is empty"),
        (("run", "--image", "clai/config.toml", "look"), "not a PNG"),
        (("run", "-w", "nowhere", "hi"), "nowhere"),
        (("wait", "nothing"), "nothing"),
        (("schedule", "add", "x", "5s", "Hurry."), "interval must be"),
        (("schedule", "pause"), "NAME or --all"),
        (("provider", "add", "mystery"), "no preset"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_cause(shared, arguments, cause):
    done = shared.clai(*arguments, code=2)
    assert done.stdout == "" and cause in done.stderr


def test_check_names_file_and_line_without_a_runtime(home):
    assert home.json("check") == []
    home.workspace(toml='[agent]\nshel = "off"')
    (error,) = home.json("check", code=2)
    assert (error["file"], error["line"]) == (str(home.paths.workspace_file("work")), 2)
    assert "shell" in home.clai("check", code=2).stdout
    assert home.pid is None


def test_status_shows_the_schedulers_tick(shared):
    assert "last tick" in shared.clai("status").stdout


def test_backup_writes_a_database_and_overwrites_nothing(shared):
    assert shared.clai("backup", "copy.db").stdout == f"{shared.root / 'copy.db'}\n"
    with closing(sqlite3.connect(shared.root / "copy.db")) as copy:
        assert copy.execute("select count(*) from sqlite_master").fetchone()[0] > 0
    assert "copy.db" in shared.clai("backup", "copy.db", code=2).stderr


def test_a_test_notification_arrives(home):
    received = []

    class Target(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Target) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        home.configure(tables=f'[notify]\nurls = ["json://127.0.0.1:{server.server_port}"]')
        assert [finding["level"] for finding in home.json("notify", "test")] == ["ok"]
    assert b"clai" in received[0]


def test_a_schedule_that_cannot_run_is_not_listed_as_on(home):
    table = '[schedules.job]\nevery = "1d"\nprompt = "work"\n'
    home.workspace(toml=table)
    home.start()
    config = home.paths.config_file
    config.write_text("enabled = false\n" + config.read_text())
    assert "`enabled = false`" in home.clai("schedule", "list").stderr
    config.write_text("oops\n" + config.read_text())
    assert "config.toml:1" in home.clai("ls").stderr
    home.workspace(toml=table + "promt = 1")
    row = home.clai("schedule", "list").stdout.splitlines()[1]
    assert row.split()[2] == "broken" and "workspace.toml:" in row


def test_starting_says_when_the_runtime_will_not_stay(home):
    config = home.paths.config_file
    config.write_text("background = false\n" + config.read_text())
    assert "`background = false`" in home.clai("start").stderr
