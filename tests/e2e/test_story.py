"""A scheduled team does real work while nobody is looking."""

import threading
from datetime import UTC, datetime, timedelta

import psutil

from clai_tui.protocol.commands import ListRuns
from tests.support.home import results, until
from tests.support.model import bash, call
from tests.support.tmux import Terminal

REQUESTS = [("/", 200), ("/checkout", 504), ("/cart", 200), ("/checkout", 504), ("/checkout", 502)]


def script_the_team(model, logs, terminal_closed):
    def search(prompt):
        terminal_closed.wait(120)
        return bash(f"grep -c '\" 50[0-9] ' {logs}/access.log")

    def found(prompt):
        return prompt.texts("tool")[0].split()[0]

    model.on(
        "Look into new 5xx errors",
        search,
        lambda p: call("delegate", agent="reviewer", task=f"Confirm that there are {found(p)} errors."),
        lambda p: call(
            "write_file", path="report.md", content=f"# Errors\n\n**{found(p)}** requests failed.\n"
        ),
        lambda p: call("report", status="done", summary=f"{found(p)} errors at checkout"),
        "The report is written.",
    )
    model.on("Confirm that there are", "Confirmed by the reviewer.")


def schedule_soon(terminal):
    """False if the machine was so slow that the time had passed."""
    terminal.press("C-u")
    terminal.loses("That time has passed")
    terminal.type((datetime.now(UTC) + timedelta(seconds=4)).isoformat(timespec="seconds"))
    terminal.press("C-s")
    answers = ("Scheduled errors", "✗ That time has passed")
    return until(lambda: [answer for answer in answers if answer in terminal.text])[0] == answers[0]


def test_a_team_set_up_by_keys_works_after_the_terminal_is_closed(home, model):
    logs = home.root / "logs"
    logs.mkdir()
    lines = (f'10.0.0.7 - - [05/Mar/2030:13:52:01 +0000] "GET {p} HTTP/1.1" {s} 512\n' for p, s in REQUESTS)
    (logs / "access.log").write_text("".join(lines))
    home.paths.config_file.unlink()
    terminal_closed = threading.Event()
    script_the_team(model, logs, terminal_closed)

    with Terminal(home) as terminal:
        terminal.sees("Where do your models run?")
        terminal.fill("other openai")
        terminal.sees("Address")
        terminal.fill("local", model.url, "sk-dummy-key-for-the-story")
        terminal.sees("Default model", "scripted")
        terminal.press("Enter")

        terminal.sees("New workspace")
        terminal.fill("web", "Keep the web servers healthy.", "")
        terminal.sees("Nothing has run here yet")
        terminal.press("g")
        terminal.sees("Grant a folder")
        terminal.fill(logs, "", "")
        terminal.sees("main may read")
        terminal.press("t")
        terminal.sees("reviewer")
        terminal.press("Enter")
        terminal.sees("reviewer joined web")
        terminal.press("s")
        terminal.sees("Add a schedule")
        terminal.fill("errors", "15m", "Look into new 5xx errors.")
        terminal.sees("Every 15 minutes", "Next:")
        terminal.press("Up", "Up")
        until(lambda: schedule_soon(terminal), "the schedule to be saved")
        ui = psutil.Process(terminal.pid)
    until(lambda: not ui.is_running() or ui.status() == psutil.STATUS_ZOMBIE, "the UI to end")
    terminal_closed.set()

    run = home.wait(until(lambda: home.call(ListRuns("web")), "the schedule to fire")[0])
    assert (run.status, run.trigger, run.report.summary) == ("ok", "schedule", "3 errors at checkout")
    assert "Confirmed by the reviewer." in results(run)[1]
    assert model.prompts[-1].headers["authorization"] == "Bearer sk-dummy-key-for-the-story"
    assert "sk-dummy" not in home.paths.config_file.read_text()

    with Terminal(home, size=(80, 24)) as terminal:
        terminal.sees("◆ web", "✓ ok", "3 errors at checkout")
        terminal.press("Enter")
        terminal.sees("schedule errors", "bash grep -c", "delegate reviewer", "write_file report.md")
        terminal.sees("The report is written.", "Report: done")
        until(lambda: not home.card("web").unread, "the card to be marked as seen")
        terminal.press("F3", "Right")
        terminal.sees("Tasks", "reviewer ·")
        terminal.press("Enter")
        terminal.sees("Confirm that there are 3 errors.", "Confirmed by the reviewer.")
        terminal.press("q", "Left", "Left")
        terminal.sees("Artifacts", "report.md")
        terminal.press("End", "Enter")
        terminal.sees("3 requests failed.")
