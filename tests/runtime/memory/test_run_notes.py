import subprocess

import pytest

from clai_tui.protocol import changes, chats, commands, memory
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.pipelines import StartPipeline
from tests.support.home import until
from tests.support.model import bash, call
from tests.support.notes import recalled, run_notes
from tests.support.teams import Held


def test_a_run_leaves_one_masked_note_that_names_its_files(home, model):
    home.workspace(toml='[agent]\nshell = "full"')
    home.start().call(commands.StoreSecret("TOKEN", "hunter2-hunter2"))
    key = "sk-ant-" + "a1b2c3d4" * 4
    model.reply(
        call("write_file", path="./bin/rotate.sh", content="echo"),
        bash("date > stamp"),
        call("edit_file", path="missing.sh", old="a", new="b"),
        f"It keeps 14 days. hunter2-hunter2 postgres://app:swordfish@db/x {key}",
    )
    run = home.run('---\nWrite a "rotation" script: now')

    assert [note.path.rpartition("-")[2] for note in recalled(home, "rotation script")] == [f"{run.id}.md"]
    (note,) = run_notes(home).values()
    assert (note["model"], note["status"], note["files"]) == (
        "local:scripted",
        "ok",
        ["bin/rotate.sh", "stamp"],
    )
    assert note["date"] == run.finished_at.replace(microsecond=0)
    assert '"rotation" script' in note["body"] and "It keeps 14 days." in note["body"]
    assert not any(secret in note["path"].read_text() for secret in ("hunter2", "swordfish", key))
    assert list(note["path"].parent.iterdir()) == [note["path"]]


def test_only_runs_that_end_with_a_reply_leave_a_note(home, model):
    home.library_agent("worker")
    home.workspace(toml='[team.worker]\n[schedules.tick]\nevery = "1d"\ncommand = "echo tock"')
    home.start()
    held = Held(call("delegate", agent="worker", task="count the sheep"))
    model.reply(held, "Twelve.", "The worker found twelve.", model.hang("half a"))
    first = home.begin("How many?")
    held.reached()
    joined = home.begin("Black ones too.")
    held.release()
    (task,) = home.wait(first).tasks
    assert home.wait(joined).joined == first.id
    cut = home.begin("never mind")
    until(lambda: len(model.prompts) == 4)
    home.call(commands.CancelRun(cut.id))
    assert home.wait(home.call(commands.FireSchedule("work", "tick"))).output.strip() == "tock"
    assert home.wait(home.call(chats.CompactChat(workspace="work"))).output

    notes = run_notes(home)
    assert set(notes) == {first.id, task.id}
    assert "How many?\n\nBlack ones too." in notes[first.id]["body"]
    assert (notes[task.id]["agent"], notes[task.id]["caller"]) == ("worker", first.id)


def test_a_pipeline_and_its_steps_leave_notes_that_go_with_their_history(home, model):
    steps = '[[pipelines.brew]]\nname = "grind"\nprompt = "Grind {input}"'
    home.configure(tables=steps)
    home.workspace()
    run = home.start().wait(home.call(StartPipeline(name="brew", input="beans", workspace="work")))
    notes = run_notes(home)
    assert set(notes) == {run.id, run.tasks[0].id} and notes[run.tasks[0].id]["step"] == "grind"
    assert notes[run.id]["pipeline"] == "brew" and "beans" in notes[run.id]["body"]

    home.kill()
    home.configure('keep_history = "0.001s"', tables=steps)
    home.start()
    until(lambda: not run_notes(home), "retention")


@pytest.mark.parametrize("planted", ["memory", "memory/runs"])
def test_a_link_leads_nowhere_and_the_note_waits_even_through_a_crash(home, planted):
    folder, outside = home.workspace(), home.root / "outside"
    outside.mkdir()
    (outside / "private.md").write_text("The safe opens with 4711.")
    (folder / planted).parent.mkdir(exist_ok=True)
    (folder / planted).symlink_to(outside)
    run = home.start().run("What opens the safe?")

    assert not recalled(home, "safe opens") and "4711" not in str(home.model.prompts)
    assert "link" in "".join(home.call(commands.GetStatus()).problems)
    for command in (memory.ShowNote, memory.RemoveNote):
        with pytest.raises(UsageError, match="link"):
            home.call(command("work", f"{planted}/private.md"))
    home.kill()
    (folder / planted).unlink()
    home.start()
    until(lambda: list(folder.glob("memory/runs/*.md")), "the note")
    assert list(run_notes(home)) == [run.id] and not home.call(commands.GetStatus()).problems
    assert [path.name for path in outside.iterdir()] == ["private.md"]


def test_a_deleted_chat_takes_its_notes_but_not_facts_or_edited_notes(home, model):
    home.workspace()
    model.reply(call("remember", text="The cat is called Miso."), "A walrus.", "A narwhal.")
    plain, edited = home.start().run("Name an animal"), home.run("Another")
    notes = run_notes(home)
    with notes[edited.id]["path"].open("a") as file:
        file.write("Worth keeping.\n")

    home.call(chats.RemoveChat(plain.chat, "work"))
    assert not notes[plain.id]["path"].exists() and not recalled(home, "walrus")
    assert list(run_notes(home)) == [edited.id] and recalled(home, "Miso")


def test_a_repository_that_an_agent_makes_later_gets_no_notes(agent, home):
    agent.call("remember", text="Deploys go out on Tuesdays.")
    keeper = agent.run
    titles = {note.title for note in home.call(memory.ListNotes("work")).notes}
    assert titles == {"go", "Deploys go out on Tuesdays."}
    assert agent.sh("git init -q; touch own; git add -A; git ls-files memory own").split() == ["own"]
    (fact,) = home.call(changes.UndoRun(keeper.id)).restored
    assert fact.startswith("memory/facts/deploys")


@pytest.mark.parametrize("has_rules", [False, True])
def test_an_adopted_repository_stays_clean_and_its_own_notes_count(home, has_rules):
    folder = home.root / "project"
    (folder / "memory").mkdir(parents=True)
    (folder / "memory/design.md").write_text("The allocator uses slabs.")
    (folder / "memory/slab.c").write_text("/* allocator slabs */")
    if has_rules:
        (folder / "memory/.gitignore").write_text("*.o\n")

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=folder, env=home.env, text=True)

    git("init", "-q")
    home.start().call(commands.CreateWorkspace("work", str(folder)))
    before = git("status", "--porcelain", "-uall")
    run = home.run("hello")
    home.call(memory.AddNote("work", "Deploys go out on Tuesdays."))
    assert list(run_notes(home)) == [run.id] and git("status", "--porcelain", "-uall") == before
    (folder / "memory/runs/projects-own.md").touch()
    assert "projects-own.md" in git("status", "--porcelain", "-uall")
    assert [note.path for note in recalled(home, "allocator slabs")] == ["memory/design.md"]
