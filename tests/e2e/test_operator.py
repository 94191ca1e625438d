"""Check on a schedule, ask before anything risky, tell me only when something is wrong: all by keys."""

import json
import re

from clai_tui.protocol.commands import ListRequests, ListRuns
from tests.support.home import until
from tests.support.model import bash, call, http_error
from tests.support.tmux import Terminal
from tests.support.web import Site

JOBS = {
    "calm": [call("report", status="quiet", summary="All is well"), "Nothing to say."],
    "noisy": [call("report", status="alert", summary="Errors doubled"), "Look at this."],
    "stuck": [call("report", status="blocked", summary="No login"), "I cannot go on."],
    "wrong": [http_error(400, "Bad request")],
    "risky": [bash("rm -rf old"), call("report", status="done", summary="Cleaned up"), "Done."],
}


def set_up_and_run(home, terminal, name):
    terminal.press("n")
    terminal.sees("New workspace")
    terminal.fill(name, "", "")
    terminal.sees(f"┏ {name}")
    terminal.press("s")
    terminal.sees(f"Add a schedule to {name}")
    terminal.fill(f"{name}-job", "15m", f"Do the {name} job.", "")
    terminal.sees(f"Scheduled {name}-job")
    terminal.press("R")
    until(lambda: home.call(ListRuns(name)), "the run")


def test_outcomes_are_told_apart_and_a_risky_step_waits_through_a_crash_for_its_approval(home, model):
    for name, steps in JOBS.items():
        model.on(f"Do the {name} job.", *steps)
    with Site() as phone:
        with Terminal(home.start(), size=(100, 30)) as terminal:
            terminal.sees("0 workspaces")
            terminal.fill(":notifications")
            terminal.sees("Add a target")
            terminal.press("a")
            terminal.sees("Apprise URL")
            terminal.fill(f"json://127.0.0.1:{phone.server_port}/")
            terminal.sees("Send a test")
            terminal.press("q")
            for name in JOBS:
                set_up_and_run(home, terminal, name)
        request = home.request()
        (old := home.paths.workspaces / "risky/old").mkdir()
        until(lambda: len(phone.seen) == 4, "the notifications")
        told = {json.loads(each.body)["title"].split()[1]: each.body.decode() for each in phone.seen}
    assert told.keys() == {"noisy:", "stuck:", "wrong:", "risky:"}
    assert f"clai approve {request.id}" in told["risky:"]

    home.kill()
    with Terminal(home, size=(80, 24)) as terminal:  # it starts the runtime again
        terminal.sees("1 in inbox", "rm -rf old", "· quiet")
        states = dict(re.findall(r"(\w+) [─━]+ (\S \w+)", terminal.text))
        assert states == {
            "calm": "· quiet",
            "noisy": "! alert",
            "stuck": "■ blocked",
            "wrong": "✗ failed",
            "risky": "? waiting",
        }
        terminal.press("2")
        terminal.sees("risky/risky-job", "? waiting")
        assert old.exists()
        terminal.press("1")
        terminal.sees("risky · main wants to run")
        terminal.press("Enter", "y")
        terminal.sees("Nothing waits")
        until(lambda: home.card("risky").state == "ok", "the run to end")
        terminal.press("q")
        terminal.sees("Cleaned up", "✓ ok")  # the Fleet changed behind the page
    assert not old.exists() and not home.call(ListRequests())
