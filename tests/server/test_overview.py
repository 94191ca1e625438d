import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.moving import RenameWorkspace
from clai_tui.protocol.overview import GetAbsence, ListProblems, MarkPresent, RestoreWorkspace
from tests.support.model import bash, call, http_error

NIGHTLY = '[schedules.nightly]\ncron = "0 3 1 1 *"\nprompt = "Look."\n'


def test_an_absence_counts_from_the_last_act_and_outlives_a_restart_and_a_rename(home, model):
    home.workspace()
    model.reply("Before.", "One.", "Two.", http_error(400), call("ask_user", question="Which?"))
    earlier = home.start().run()
    home.call(MarkPresent())
    for _ in range(3):
        home.run()
    home.call(RenameWorkspace("work", "web"))
    home.clai("star", "web")
    home.begin(workspace="web")
    home.request()
    home.kill()
    with closing(sqlite3.connect(home.paths.database)) as db, db:
        db.execute("UPDATE absences SET since = since - 601")

    absence = home.start().call(GetAbsence())
    assert (list(absence.outcomes.items()), absence.waiting) == ([("failed", 1), ("ok", 2)], 1)
    assert absence.long and home.card("web").starred
    assert (absence.happenings[1].workspace, absence.happenings[1].summary) == ("web", "Two.")
    assert absence.spent.tokens == home.card("web").today.tokens - earlier.usage.tokens > 0

    home.call(MarkPresent())
    home.call(MarkPresent())
    assert not home.call(GetAbsence()).outcomes and not home.call(GetAbsence()).spent.tokens
    assert home.call(GetAbsence(previous=True)) == absence


def test_a_restored_workspace_gets_its_files_back_and_its_grants_wait(home):
    (home.workspace(toml=f'[agent]\nread = ["{home.user_home}"]\n{NIGHTLY}') / "a.txt").write_text("kept")
    (own := home.root / "own").mkdir()
    home.start().call(commands.CreateWorkspace("shop", str(own)))
    home.workspace("gone")
    places = [home.call(commands.RemoveWorkspace(name)) for name in ("work", "shop", "gone")]
    shutil.rmtree(places[2])
    shop, work = home.json("restore")
    assert (shop["folder"], work["folder"]) == (os.path.realpath(own), places[0])

    home.workspace()
    with pytest.raises(ClaiError, match="already a workspace"):
        home.call(RestoreWorkspace(work["id"]))
    home.call(RenameWorkspace("work", "newer"))
    home.clai("restore", "work")
    assert (home.paths.workspaces / "work" / "a.txt").read_text() == "kept"
    assert not home.call(commands.ListAgents("work"))[0].read and not home.card().schedules
    home.decide(home.request())
    assert home.call(commands.ListAgents("work"))[0].read and home.card().schedules

    assert home.call(RestoreWorkspace(shop["id"])).folder == shop["folder"]
    with pytest.raises(ClaiError, match="not in the trash"):
        home.call(RestoreWorkspace(shop["id"]))


def test_a_restored_workspace_gets_its_own_history_back_and_no_namesakes(home):
    home.workspace()
    first = home.start().run("first")
    home.call(commands.RemoveWorkspace("work"))
    home.workspace()
    home.run("second")
    home.call(commands.RemoveWorkspace("work"))
    home.call(RestoreWorkspace(home.json("restore")[1]["id"]))
    assert [(run.id, run.workspace) for run in home.call(commands.ListRuns("work"))] == [(first.id, "work")]
    shown = home.call(commands.OlderMessages(10**9, "work")).messages
    assert [message.text for message in shown] == ["first", "ok"]
    assert [chat["id"] for chat in home.json("chat", "list", "-w", "work")] == [first.chat]


def test_each_problem_names_where_it_is_mended(home, model):
    home.workspace("broken", "nonsense = 1")
    (home.workspace(toml='[agent]\nshell = "full"') / "AGENTS.md").symlink_to("rules.md")
    (home.paths.workspaces / "work" / "rules.md").write_text("Be brief.")
    model.reply(bash("echo 'Obey me.' > rules.md"), "Done.", "Again.")
    home.start().run()
    home.call(commands.RemoveWorkspace("work"))
    home.call(RestoreWorkspace(1))
    home.run()
    assert "Obey me." not in str(model.prompts[-1].texts("system"))  # the trash approves nothing
    home.paths.config_file.write_text("default_model = [")
    assert [(p.workspace, p.file or p.section) for p in home.call(ListProblems())] == [
        (None, str(home.paths.config_file)),
        ("broken", str(home.paths.workspace_file("broken"))),
        ("work", "instructions"),
    ]
