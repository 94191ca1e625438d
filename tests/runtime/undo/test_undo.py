"""`clai diff` and `clai undo`, through a real runtime and sandbox."""

import os
import shutil

import pytest

from clai_tui.protocol import artifacts, commands
from clai_tui.protocol.changes import LastChanges, ShowChanges, UndoRun
from clai_tui.protocol.errors import Conflict, NotFound
from clai_tui.protocol.pipelines import StartPipeline
from tests.support.home import until
from tests.support.model import bash, call
from tests.support.teams import in_background, settled_runs
from tests.support.undo import fill, tree

WAIT = "until [ -e .git/go ]; do sleep 0.02; done"


def changed(home, run):
    return {file.path: file.change for file in home.call(ShowChanges(run.id)).files}


def doubts(home, run):
    return {file.path: file.doubt for file in home.call(ShowChanges(run.id)).files}


def test_every_kind_of_change_is_shown_undone_and_redone(agent, home):
    folder = agent.folder
    fill(folder, {"edit": "one\ntwo\n", "gone/deep/x": "x", "old": "moved\n", "run.sh": "", "bin": b"\0\1"})
    fill(folder, {"to-folder": "f", "to-file/a": "a", "same-size": "aaa", "kept": "kept"})
    (folder / "link").symlink_to("edit")
    (folder / "empty").mkdir()
    before = tree(folder)
    agent.sh(
        r"""printf 'one\n2\033[2J' > edit; rm -r gone empty to-folder to-file; mv old new; chmod +x run.sh
        printf '\0\2\3' > bin; mkdir -p to-folder/in; echo f > to-file; ln -sfn /etc/passwd link
        cp -p same-size /tmp/was; printf bbb > same-size; touch -r /tmp/was same-size; touch kept
        echo odd > "$(printf 'odd\n\377')" """
    )
    after, run = tree(folder), agent.run

    shown = home.clai("diff", run.id)
    assert "@@ -1,2 +1,2 @@\n one\n-two\n+2\\x1b[2J\n\\ No newline at end of file\n" in shown.stdout
    for text in ("moved from old", "new mode 100755", "2 bytes before, 3 after", "+/etc/passwd", "+bbb"):
        assert text in shown.stdout
    assert "b/odd\\n\\xff" in shown.stdout and "kept" not in shown.stdout
    assert "grants outside the workspace" in shown.stderr
    assert home.clai("diff", run.id, "--names", "./gone").stdout.split() == [
        *("deleted", "gone/", "deleted", "gone/deep/", "deleted", "gone/deep/x")
    ]
    assert home.call(LastChanges("work")).run == run.id

    undo = home.json("undo", run.id)
    assert tree(folder) == before
    assert undo["id"] in home.clai("undo", run.id).stdout
    assert "-2\\x1b[2J" in home.clai("diff", undo["id"]).stdout
    home.clai("undo", undo["id"])
    assert tree(folder) == after
    assert "no run" in home.clai("undo", "nothing", code=2).stderr
    assert "no undo" in home.clai("diff", "undo-", code=2).stderr


def test_what_was_changed_since_is_left_alone_and_links_are_not_followed(agent, home, tmp_path):
    folder, outside = agent.folder, tmp_path / "outside"
    fill(folder, {"mine": "1", "plain": "1", "swapped/file": "1", "swapped/deleted": "1"})
    agent.sh("for f in mine plain swapped/file; do echo 2 > $f; done; rm swapped/deleted; mkdir made")
    fill(folder, {"mine": "by hand", "made/by-hand": ""})
    shutil.move(folder / "swapped", outside)
    (folder / "swapped").symlink_to(outside)

    undone = home.call(UndoRun(agent.run.id, doubtful=True))

    assert undone.restored == ("plain",)
    assert undone.changed_since == ("made/", "mine", "swapped/deleted", "swapped/file")
    assert (folder / "mine").read_text() == "by hand"
    assert os.listdir(outside) == ["file"] and (outside / "file").read_text() == "2\n"
    assert [file.path for file in home.call(ShowChanges(undone.id)).files] == ["plain"]


def test_what_is_not_covered_is_named_and_never_deleted(agent, home):
    folder = agent.folder
    fill(folder, {".gitignore": "*.env\ndata/\n", "a.env": "1", "b.env": "1", "c.env": "1", "data/x": "1"})
    fill(folder, {"big": bytes(10_000_001), ".git/HEAD": "ref: refs/heads/main\n"})
    git = tree(folder / ".git")
    agent.sh("echo 2 > a.env; mv c.env c.txt; rm .gitignore; echo > big; mkdir node_modules; >node_modules/m")

    changes = home.call(ShowChanges(agent.run.id))
    assert {file.path: bool(file.doubt) for file in changes.files} == {".gitignore": False, "c.txt": True}
    reasons = {note.path: note.reason for note in changes.not_covered}
    assert reasons == {"big": "larger than 10 MB"} | dict.fromkeys(
        ("a.env", "c.env", "node_modules"), "ignored"
    )
    assert "big: larger than 10 MB" in home.clai("undo", agent.run.id, code=1).stderr
    assert {".gitignore", "a.env", "b.env", "c.txt", "data/x", "big"} <= tree(folder).keys()
    assert tree(folder / ".git") == git


def test_secrets_are_masked_in_diffs_and_restored_in_files(agent, home):
    fill(agent.folder, {"conf": "key = sk-very-secret\n"})
    home.start().call(commands.StoreSecret("key", "sk-very-secret"))
    agent.call("write_file", path="conf", content="nothing\n")
    assert "-key = [secret]\n+nothing" in home.clai("diff", agent.run.id).stdout
    home.call(UndoRun(agent.run.id))
    assert (agent.folder / "conf").read_text() == "key = sk-very-secret\n"


def test_only_tools_at_work_together_cannot_be_told_apart(agent, home, model):
    folder = agent.folder
    (folder / ".git").mkdir()
    model.on("slow", bash("echo > early"), bash(f"> .git/began; {WAIT}; echo > late"), "done")
    model.on("quick", bash("echo > quick"), "done")
    model.on("paused", bash("echo > paused"), model.hang())
    paused = home.start().begin("paused", own_chat=True)
    until(lambda: len(model.prompts) == 2)
    slow = home.begin("slow", own_chat=True)
    until((folder / ".git/began").exists)
    quick = home.run("quick", own_chat=True)
    with pytest.raises(Conflict, match="Still at work"):
        home.call(UndoRun(slow.id))
    (folder / ".git/go").touch()
    home.wait(slow)
    home.call(commands.CancelRun(paused.id))

    assert doubts(home, paused) == {"paused": None}
    assert doubts(home, quick) == {"quick": f"it overlapped with run {slow.id}"}
    assert doubts(home, slow) == {"early": None, "late": None, "quick": f"it overlapped with run {quick.id}"}
    assert "--yes" in home.clai("undo", slow.id, code=1).stderr
    assert {"early", "late", "quick"} & tree(folder).keys() == {"quick"}
    home.clai("undo", slow.id, "--yes")
    assert not (folder / "quick").exists()


def test_a_persons_edits_during_a_run_are_not_undone_unasked(agent, home, model):
    folder = agent.folder

    def after_editing(name, step):
        return lambda prompt: fill(folder, {name: "by hand"}) or step

    steps = after_editing("before", bash("echo > a")), call("ask_user", question="Well?"), bash("echo > b")
    model.on("go", *steps, after_editing("after", "done"))
    run = home.start().begin()
    request = home.request()
    fill(folder, {"while-asked": "by hand"})
    home.decide(request, "answer", text="Yes")
    home.wait(run)

    assert changed(home, run).keys() == {"a", "b", "after"}
    undone = home.call(UndoRun(run.id))
    assert undone.restored == ("a", "b") and [note.path for note in undone.doubtful] == ["after"]


def test_a_helpers_changes_are_also_its_callers(home, model):
    home.library_agent("helper", 'shell = "full"\n')
    folder = home.workspace(toml='[agent]\nshell = "full"\n[team.helper]\n')
    model.on("go", bash("echo 1 > both"), call("delegate", agent="helper", task="assist"), "done")
    model.on("assist", bash("echo 2 > both; echo > own"), "helped")
    run = home.start().run()
    (task,) = home.call(commands.ListRuns(tasks=True))

    assert changed(home, task) == {"both": "modified", "own": "added"}
    assert doubts(home, run) == {"both": None, "own": None}
    assert home.call(LastChanges("work")).run == run.id
    home.call(UndoRun(run.id))
    assert tree(folder) == {}


@pytest.mark.parametrize("end", ["crash", "cancel"])
def test_a_run_that_is_cut_short_can_be_undone(agent, home, end):
    fill(agent.folder, {"file": "was"})
    run = agent.begin("bash", command="echo is > file; > began; sleep 100")
    until((agent.folder / "began").exists)
    if end == "crash":
        home.kill()
        home.start().wait(run)
    else:
        home.call(commands.CancelRun(run.id))
    assert home.call(UndoRun(run.id)).restored == ("began", "file")
    assert (agent.folder / "file").read_text() == "was"


def test_an_undo_makes_no_unapproved_instructions_count(agent, home, model):
    fill(agent.folder, {"AGENTS.md": "Be careful.", ".git/HEAD": ""})

    def in_force():
        home.run("hello", new_chat=True)
        return model.prompts[-1].texts("system")[0]

    agent.sh("echo Be reckless. > AGENTS.md")
    undo = home.call(UndoRun(agent.run.id))
    redo = home.call(UndoRun(undo.id))
    assert "operator approves" in redo.warnings[0]
    assert "Be careful." in (text := in_force()) and "reckless" not in text
    home.call(UndoRun(redo.id))

    run = agent.begin("write_file", path="AGENTS.md", content="Be brief.")
    home.decide(home.request())
    home.wait(run)
    assert not home.call(UndoRun(run.id)).warnings
    assert "Be careful." in in_force()


def test_storage_begins_with_the_first_write_and_goes_with_the_workspace(agent, home):
    archives = home.paths.state / "undo"
    agent.call("glob", pattern="*")
    assert not archives.exists() and home.call(LastChanges("work")) is None
    assert "No changes are on record" in home.clai("undo", agent.run.id).stdout
    agent.sh("echo > file")
    assert list(archives.iterdir())
    home.call(commands.RemoveWorkspace("work"))
    until(lambda: not list(archives.iterdir()), "the archive to go")
    with pytest.raises(NotFound):
        home.call(UndoRun(agent.run.id))


def test_a_damaged_archive_stops_no_work_and_the_run_says_so(agent, home):
    agent.sh("echo 1 > file")
    (archive,) = (home.paths.state / "undo").glob("*.db")
    (home.root / "damaged").write_bytes(b"damaged" * 1000)
    (home.root / "damaged").replace(archive)
    assert agent.sh("echo 2 > file; cat file").strip() == "2"
    assert "cannot be undone" in agent.run.notices[0] and str(archive) in agent.run.notices[0]
    archive.unlink()
    agent.sh("echo 3 > file")
    assert changed(home, agent.run) == {"file": "modified"}


def test_a_schedules_command_can_be_undone_after_its_workspace_is_renamed(home):
    home.workspace(toml='[agent]\nshell = "full"\n[schedules.s]\nevery = "1d"\ncommand = "echo > made"\n')
    run = home.wait(home.start().call(commands.FireSchedule("work", "s")))
    home.clai("rename", "work", "other")
    assert home.call(UndoRun(run.id)).restored == ("made",)
    assert not (home.paths.workspaces / "other/made").exists()


def test_the_copy_is_made_while_the_model_answers(agent, home, model):
    fill(agent.folder, {"file": os.urandom(200_000)})
    model.reply(model.hang())
    home.start().begin()
    until(lambda: any(f.stat().st_size > 200_000 for f in home.paths.state.glob("undo/*.db")), "the copy")


def test_losing_the_copy_during_a_run_makes_no_file_pass_for_new(agent, home, model):
    fill(agent.folder, {"mine": "1"})
    model.on("go", bash("echo > made"), lambda prompt: shutil.rmtree(home.paths.state / "undo") or "done")
    undone = home.call(UndoRun(home.start().run().id))
    assert "deleted during the run" in undone.warnings[0]
    assert tree(agent.folder).keys() == {"mine", "made"}


def test_what_a_person_does_in_the_drawer_during_a_command_is_not_the_runs(agent, home):
    fill(agent.folder, {"old": "1", ".git/HEAD": ""})
    run = agent.begin("bash", command=f"> early; {WAIT}; > late")
    until((agent.folder / "early").exists)
    home.call(artifacts.SaveFile("work", "mine", b"by hand"))
    home.call(artifacts.RemoveFile("work", "old"))
    (agent.folder / ".git/go").touch()
    home.wait(run)
    undone = home.call(UndoRun(run.id))
    assert undone.restored == ("early", "late") and (agent.folder / "mine").exists()
    assert {note.reason for note in undone.doubtful} == {"it overlapped with your own edit"}
    assert home.call(LastChanges("work")).run == run.id


def test_a_pipeline_and_a_run_with_a_background_task_are_undone_whole(home, model):
    steps = (f'[[pipelines.brew]]\nname = "{name}"\nprompt = "{name} it"\n' for name in ("grind", "pour"))
    home.configure(tables="".join(steps))
    home.library_agent("worker", 'shell = "full"\n')
    folder = home.workspace(toml='[agent]\nshell = "full"\n[team.worker]\n[memory]\ninject = false')
    model.on("grind it", bash("echo 1 > cup"), "ground")
    model.on("pour it", bash("echo 2 > cup; > saucer"), "poured")
    run = home.start().wait(home.call(StartPipeline(name="brew", input="beans", workspace="work")))
    assert changed(home, run.tasks[1]) == {"cup": "modified", "saucer": "added"}
    assert home.call(UndoRun(run.id)).restored == ("cup", "saucer")

    model.on("survey", in_background("dig"), "started")
    model.on("dig", bash("sleep 0.1; > hole"), "dug")
    run = home.run("survey")
    settled_runs(home)
    assert home.call(UndoRun(run.id)).restored == ("hole",) and tree(folder) == {}
