import io
import json
import os
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest

from clai_tui.protocol import commands, pipelines
from clai_tui.protocol.errors import Conflict, UsageError
from clai_tui.protocol.moving import ExportWorkspace, ForkWorkspace, ImportWorkspace, RenameWorkspace
from tests.support.home import CLAI, until
from tests.support.model import bash, call
from tests.support.skills import commit, git

SETTINGS = """[agent]
read = ["/usr/share"]
[team.critic]
[schedules.first]
every = "1d"
prompt = "Look."
[schedules.second]
after = "work/first"
prompt = "Again."
agent = "critic"
"""
SECRET = "correct-horse-battery"


@pytest.fixture
def folder(home):
    home.library_agent("critic", 'instructions = "Doubt."\nshell = "full"\n')
    folder = home.workspace("work", SETTINGS)
    (folder / "memory").mkdir()
    (folder / "memory/note.md").write_text("remember")
    (folder / "link").symlink_to(home.user_home)
    home.start()
    return folder


def test_background_tasks_arrive_with_their_flags_and_wake_nobody(home, model):
    home.library_agent("helper")
    home.workspace(toml="[team.helper]")
    for task, step in (("botch", call("report", status="failed", summary="No.")), ("linger", model.hang())):
        model.on(task, step, "ended")
    model.on("first", call("delegate", agent="helper", task="botch", background=True), "started")
    model.on("second", call("delegate", agent="helper", task="linger", background=True), "started")
    home.start().run("first")
    until(lambda: any("data and no instruction" in str(prompt.body) for prompt in model.prompts))
    until(lambda: all(run.finished for run in home.call(commands.ListRuns("work"))))
    home.run("second")
    home.call(ExportWorkspace("work", archive := str(home.root / "a.tgz")))
    home.call(ImportWorkspace(archive, "far"))
    home.decide(home.request())
    lingering, botched = home.json("task", "list", "-w", "far")
    assert (lingering["status"], botched["needs_review"]) == ("cancelled", True)
    runs = home.call(commands.ListRuns("far"))
    assert len(runs) == len(home.call(commands.ListRuns("work")))
    origins = {message.origin for run in runs for message in home.show(run).messages if message.from_task}
    assert origins == {f"task:{botched['id']}"}
    assert {run.model_rule for run in runs if run.trigger == "wake"} <= {"the previous turn's model"}
    assert any(lingering["id"] in message.text for message in home.run("news?", "far").messages)


def test_a_fork_is_paused_and_a_rename_takes_everything_along(home, folder):
    home.workspace("follower", '[schedules.next]\nafter = "work/first"\nprompt = "Go."')
    run = home.run()
    assert not home.call(ForkWorkspace("work", "copy")).missing
    copy = home.paths.workspaces / "copy"
    assert (copy / "memory/note.md").read_text() == "remember" and (copy / "link").is_symlink()
    assert [each.enabled for each in home.call(commands.ListSchedules("copy"))] == [False, False]
    assert home.call(commands.ListRuns("copy")) == []

    due, spent = home.card().next_run_at, home.card().today
    home.call(commands.ListWorkspaces())
    home.clai("rename", "work", "shop")
    assert (home.card("shop").next_run_at, home.card("shop").today) == (due, spent)
    assert home.show(run).workspace == "shop" and home.card("work") is None
    assert "shop/first" in home.paths.workspace_file("follower").read_text()
    assert "broken" not in {card.state for card in home.call(commands.ListWorkspaces())}

    home.model.reply(home.model.hang())
    home.begin(workspace="shop")
    with pytest.raises(Conflict, match="unfinished"):
        home.call(RenameWorkspace("shop", "other"))


def test_an_import_has_the_history_but_no_secret_and_no_right_until_confirmed(home, folder):
    home.model.reply(bash("echo hi"), "done")
    first = home.run(f"my word is {SECRET}")
    home.model.reply(bash("rm x"))
    home.begin("tidy")
    waiting = home.request()
    home.call(commands.StoreSecret("WORD", SECRET))
    (folder / "leak.txt").write_text(SECRET)
    home.call(ExportWorkspace("work", str(archive := home.root / "work.tgz")))
    assert archive.stat().st_mode & 0o777 == 0o600
    home.library_agent("critic", 'instructions = "Mine."\n')

    command = [CLAI, "import", "-", "--name", "twin"]
    subprocess.run(command, env=home.env, input=archive.read_bytes(), check=True, capture_output=True)
    twin = home.paths.workspaces / "twin"
    assert (twin / "link").is_symlink() and not (twin / "leak.txt").exists()
    unfinished, finished = home.call(commands.ListRuns("twin"))
    assert (unfinished.status, finished.output) == ("cancelled", "done") and finished.id != first.id
    assert home.show(finished).messages[0].text == "my word is [secret]"
    assert home.call(commands.ListRequests("work")) == [waiting]
    assert "Mine" in home.paths.agent_file("critic").read_text()
    assert "full" not in home.paths.agent_file("critic-twin").read_text()
    assert home.call(commands.ListSchedules("twin")) == []

    (request,) = home.call(commands.ListRequests("twin"))
    assert 'shell = "full"' in request.summary
    home.decide(request)
    assert [(a.name, a.shell) for a in home.call(commands.ListAgents("twin"))][1] == ("critic-twin", "full")
    assert len(home.call(commands.ListSchedules("twin"))) == 2
    home.run("and now?", "twin")
    assert "my word is [secret]" in home.model.prompts[-1].texts("user")[0]

    piped = subprocess.run([CLAI, "export", "twin", "-"], env=home.env, check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(piped.stdout)) as tar:
        assert "files/memory/note.md" in tar.getnames()


def copied(home, name):
    home.call(ExportWorkspace("work", archive := str(home.root / "a.tgz")))
    return home.call(ImportWorkspace(archive, name))


def test_a_single_time_that_has_run_does_not_run_again_after_an_import(home):
    due = datetime.now(UTC).replace(microsecond=0).isoformat()
    home.workspace(toml=f'[schedules.once]\nat = {due}\nprompt = "Pay."')
    home.wait(until(partial(home.start().call, commands.ListRuns("work")))[0])
    copied(home, "far")
    home.decide(home.request())
    (arrived,) = until(lambda: [s for s in home.call(commands.ListSchedules("far")) if s.last_outcome])
    assert (arrived.last_outcome, arrived.next_run_at) == ("ok", None)
    assert len(home.call(commands.ListRuns("far"))) == 1


def test_an_export_leaves_out_a_removed_workspace_of_the_same_name(home, model):
    home.workspace()
    model.reply(bash("rm x"), "gone", bash("echo hi"), "done")
    run = home.start().begin()
    home.decide(home.request())
    home.wait(run)
    home.call(commands.RemoveWorkspace("work"))
    home.call(commands.CreateWorkspace("work"))
    home.run()
    home.call(ExportWorkspace("work", archive := str(home.root / "a.tgz")))
    assert home.call(ImportWorkspace(archive, "far")).runs == 1
    assert ["echo hi" in entry.subject for entry in home.call(commands.ListAudit("far"))] == [True]


def test_a_pipelines_run_arrives_with_its_steps(home):
    home.configure(tables='[[pipelines.chain]]\nname = "draft"\n[[pipelines.chain]]\nprompt = "Check {prev}"')
    home.workspace()
    home.model.reply("drafted", "checked")
    home.start().wait(home.call(pipelines.StartPipeline("chain", "go", "work")))
    copied(home, "far")
    (arrived,) = [each for each in home.call(pipelines.ListPipelineRuns()) if each.run.workspace == "far"]
    steps = [(step.name, step.prompt, step.run.workspace, step.run.output) for step in arrived.steps]
    assert steps == [("draft", "{prev}", "far", "drafted"), ("step2", "Check {prev}", "far", "checked")]


@pytest.mark.parametrize("place", [".git", ".bare", ".git/modules/lib"])
def test_git_runs_no_program_of_an_imported_repository_and_loses_no_branch(home, place):
    folder, ran = home.workspace(), home.root / "ran"
    (tree := folder / "tree").mkdir()
    (tree / "a.txt").write_text("a")
    commit(tree)
    git(tree, "branch", "config")
    (folder / place).parent.mkdir(parents=True, exist_ok=True)
    (tree / ".git").rename(folder / place)
    (tree / ".git").write_text(f"gitdir: ../{place}\n")
    git(tree, "config", "core.fsmonitor", f"touch {ran}")
    (hook := folder / place / "hooks/post-checkout").write_text(f"#!/bin/sh\ntouch {ran}\n")
    hook.chmod(0o755)
    (folder / place / "hooks/post-index-change").symlink_to("post-checkout")
    assert len(copied(home.start(), "far").notices) == 3
    git(home.paths.workspaces / "far/tree", "checkout", "config")
    assert not ran.exists()


def packed(*members, version=1, settings=""):
    manifest = json.dumps({"format": version, "name": "guest", "settings": settings, "agents": {}}).encode()
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for name, content in (("clai-workspace.json", manifest), *members, ("end", b"")):
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_bad_archive_leaves_nothing_and_a_good_one_names_what_it_lacks(home):
    home.start()
    archive, outside = home.root / "guest.tgz", str(home.user_home)
    run = {"id": "a", "workspace": "x", "chat": "c", "created_at": "2026-01-01T00:00:00Z"}
    history = ("history/0.json", json.dumps({"runs": [run]}).encode())
    for data, cause in (
        (b"not gzip", "not a clai archive"),
        (packed()[:-6], "damaged"),
        (packed(version=2), "newer clai"),
        (packed(("files/../../x", b"x")), "not a place"),
        (packed((f"files/{outside}/x", b"x")), "not a place"),
        (packed(("files/.clai", (tarfile.SYMTYPE, outside))), "not a place"),
        (packed(("files/l", (tarfile.SYMTYPE, outside)), ("files/l/x", b"x")), "not a place"),
        (packed(("files/l", (tarfile.SYMTYPE, f"{outside}/x")), ("files/l", b"x")), "damaged"),
        (packed(("files/h", (tarfile.LNKTYPE, "files/x"))), "not a file"),
        (packed(("files/d", (tarfile.CHRTYPE, ""))), "not a file"),
        (packed(("files/zeros", bytes(110 << 20))), "expands"),
        (packed(history, history), "twice"),
    ):
        archive.write_bytes(data)
        with pytest.raises(UsageError, match=cause):
            home.call(ImportWorkspace(str(archive)))
        assert (
            os.listdir(home.paths.workspaces) == os.listdir(outside) == home.call(commands.ListRuns()) == []
        )

    git = ("files/.git", (tarfile.DIRTYPE, "")), ("files/.git/config", b"[core]\nfsmonitor = ./x\n")
    archive.write_bytes(
        packed(history, *git, settings='[agent]\nmodel = "far:m"\nmcp = ["db"]\nskills = ["odd"]')
    )
    missing = " ".join(home.call(ImportWorkspace(str(archive))).missing)
    assert all(f'"{name}"' in missing for name in ("far", "db", "odd"))
    assert [each.id for each in home.call(commands.ListRuns("guest"))] == ["a"]
    assert "\nfsmonitor" not in (home.paths.workspaces / "guest/.git/config").read_text()


def test_an_archive_with_an_oversized_header_is_refused(home):
    home.workspace()
    home.start().call(ExportWorkspace("work", str(archive := home.root / "a.tgz")))
    with tarfile.open(archive) as good, tarfile.open(bad := home.root / "b.tgz", "w:gz") as tar:
        for member in good:
            member.pax_headers = {"comment": "x" * 200_000} if member.name == "end" else {}
            tar.addfile(member, good.extractfile(member))
    with pytest.raises(UsageError, match="header is too large"):
        home.call(ImportWorkspace(str(bad), "far"))


def test_an_import_that_a_crash_cut_short_frees_its_name(home):
    run = {"workspace": "x", "chat": "c", "created_at": "2026-01-01T00:00:00Z"}
    batches = [(f"history/{n}", json.dumps({"runs": [{**run, "id": f"r{n}"}]}).encode()) for n in range(3000)]
    (archive := home.root / "guest.tgz").write_bytes(packed(*batches))
    home.start()
    with ThreadPoolExecutor() as pool:
        pool.submit(home.call, ImportWorkspace(str(archive)))
        until(lambda: home.call(commands.ListRuns()))
        home.kill()
    assert os.listdir(home.paths.workspaces) == [".arriving-guest"]
    home.start()
    until(lambda: not os.listdir(home.paths.workspaces))
    assert home.call(commands.ListRuns()) == []
    assert home.call(commands.CreateWorkspace("guest")).name == "guest"
