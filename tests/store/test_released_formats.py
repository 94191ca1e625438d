import sqlite3
from contextlib import closing
from pathlib import Path

from clai_tui.protocol import commands
from tests.support.home import until

WORKSPACE = """
[team.reviewer]

[schedules.nightly]
cron = "0 3 * * *"
prompt = "Check the backups."
catch_up = false
"""


def test_what_the_first_release_stored_opens_whole_and_its_work_goes_on(home, model):
    with closing(sqlite3.connect(home.paths.database)) as db:
        db.executescript((Path(__file__).parent / "released/format-1.sql").read_text())
    home.library_agent("reviewer")
    old_log = home.workspace(toml=WORKSPACE) / "old.log"
    old_log.touch()
    home.start()

    runs = [run for run in home.call(commands.ListRuns()) if run.status != "missed"]
    queued, waiting, _, nightly, first = runs
    assert (queued.status, waiting.status, nightly.outcome) == ("queued", "waiting", "alert")
    shown = home.show(first)
    assert (shown.messages[0].text, shown.output) == ("Plan the migration to Zürich.", "The plan is sound.")
    assert [task.output for task in shown.tasks] == ["No objections."]
    assert home.call(commands.GetUsage(days=100_000))[0].calls == 7

    home.decide(home.request())
    assert (home.wait(waiting).status, home.wait(queued).status) == ("ok", "ok")
    until(lambda: not old_log.exists())
    assert model.prompts[-1].texts("user") == ["What is a WAL file?", "Tidy up.", "Then say goodbye."]
    assert home.card().state == "alert"
