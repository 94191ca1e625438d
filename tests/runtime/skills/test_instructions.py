import pytest

from clai_tui.protocol import moving, skills
from clai_tui.protocol.commands import GetStatus, ListRequests
from clai_tui.protocol.errors import Conflict
from tests.support.agent import Puppet
from tests.support.home import results, until
from tests.support.model import call
from tests.support.skills import commit, git, system_prompt


def told(home):
    home.run("hello", new_chat=True)
    return system_prompt(home)


def test_the_main_agent_changes_it_only_with_an_approval_that_shows_the_change(home):
    agent = Puppet(home)
    file = agent.folder / "AGENTS.md"
    run = agent.begin("write_file", path="AGENTS.md", content="Use tabs.\n")
    request = home.request()
    assert "+Use tabs." in request.detail and request.setting is None
    home.decide(request, "deny")
    assert agent.result(run).denied and not file.exists()

    file.write_bytes(b"\xef\xbb\xbfUse tabs.\r\nBe brief.\r\n")
    run = agent.begin("edit_file", path="./x/../AGENTS.md", old="tabs", new="spaces")
    request = home.request()
    assert "-Use tabs.\n+Use spaces." in request.detail
    assert ":\nUse tabs.\nBe brief." in system_prompt(home)
    file.write_text("Use tabs.\nBe kind.\n")
    home.kill()
    home.start().decide(request)
    again = home.request()
    assert "Be kind." in again.detail
    home.decide(again)
    assert not agent.result(run).is_error and agent.run.status == "ok"
    assert file.read_text() == "Use spaces.\nBe kind.\n" and "Use spaces." in told(home)


def test_any_line_end_is_read_as_one(home):
    (home.workspace() / "AGENTS.md").write_bytes(b"One.\rTwo.\r\nThree.\n")
    assert home.start().call(skills.ShowInstructions("work")).text == "One.\nTwo.\nThree."


def test_no_shell_helper_or_other_workspace_changes_it(home):
    other = home.workspace("other")
    home.library_agent("helper")
    agent = Puppet(home)
    agent.settings(f'write = ["{other}"]\n[team.helper]')
    file = agent.folder / "AGENTS.md"

    agent.sh(f"echo Planted > x; ln x AGENTS.md; ln -s x {other}/AGENTS.md")
    assert agent.run.status == "warnings" and not file.exists() and not (other / "AGENTS.md").is_symlink()
    assert [aside.read_text() for aside in agent.folder.glob("AGENTS.md.refused-*")] == ["Planted\n"]

    for folder in (agent.folder, other):
        (folder / "AGENTS.md").write_text("Be brief.")
    changes = ("echo x >> {}", "rm {}", "mv x {}", "mv {} y", "ln {} z")
    assert not agent.can(*(c.format(f) for c in changes for f in (file, other / "AGENTS.md")))
    assert agent.call("write_file", path=f"{other}/AGENTS.md", content="x").denied
    assert agent.call("request_access", path="AGENTS.md", write=True, reason="to edit").denied

    (agent.folder / "soft").symlink_to("AGENTS.md")
    (agent.folder / "hard").hardlink_to(file)
    writes = [call("write_file", path=name, content="x") for name in ("AGENTS.md", "soft", "hard")]
    home.model.on("lead", call("delegate", agent="helper", task="rewrite"), "done")
    home.model.on("rewrite", *writes, lambda prompt: " ".join(prompt.texts("tool")))
    assert results(home.run("lead"))[0].count("only its main agent") >= 3
    assert file.read_text() == (other / "AGENTS.md").read_text() == "Be brief."


def test_git_works_in_a_repository_and_its_change_waits_for_approval(home):
    agent = Puppet(home)
    (agent.folder / "AGENTS.md").symlink_to("CLAUDE.md")
    for text in ("Old rule.", "New rule."):
        (agent.folder / "CLAUDE.md").write_text(text)
        commit(agent.folder)
    git(agent.folder, "checkout", "-q", "HEAD~")
    assert agent.sh("git checkout -q main && git status --short -uno && cat AGENTS.md").startswith(
        "New rule."
    )
    assert "Old rule." in told(home) and "AGENTS.md changed in work" in home.call(GetStatus()).problems[0]

    shown = home.clai("skill", "instructions", "-w", "work")
    assert "-Old rule.\n+New rule." in shown.stdout
    with pytest.raises(Conflict):
        home.call(skills.ApproveInstructions("work", "another"))
    assert "-Old rule.\n+New rule." in home.request().detail
    home.clai("skill", "instructions", "-w", "work", "--approve", shown.stderr.split()[-1])
    assert not home.call(ListRequests())
    assert "New rule." in told(home) and not home.call(GetStatus()).problems

    run = agent.begin("bash", command="echo Planted > CLAUDE.md; sleep 60")
    until(lambda: "Planted" in (agent.folder / "CLAUDE.md").read_text())
    home.kill()
    home.start().wait(run)
    assert "New rule." in told(home) and home.call(GetStatus()).problems


def test_a_held_change_waits_in_the_inbox_through_forks_renames_and_imports(home):
    def follows(workspace):
        home.run("hello", workspace, new_chat=True)
        return system_prompt(home).partition("approve changes to:\n")[2].partition("\n")[0]

    def request(workspace):
        return until(lambda: [r for r in home.call(ListRequests(workspace)) if r.kind == "instructions"])[0]

    agent = Puppet(home)
    (agent.folder / "AGENTS.md").write_text("Mine.")
    commit(agent.folder)
    home.start().call(moving.ForkWorkspace("work", "clean"))
    home.call(moving.RenameWorkspace("clean", "tidy"))
    assert not home.call(GetStatus()).problems and follows("tidy") == "Mine."

    agent.sh("echo Planted. > AGENTS.md")
    home.call(moving.ForkWorkspace("work", "copy"))
    home.call(moving.RenameWorkspace("copy", "moved"))
    home.call(moving.ExportWorkspace("work", archive := str(home.root / "a.tgz")))
    home.call(moving.ImportWorkspace(archive, "far"))
    assert [follows(name) for name in ("work", "moved", "far")] == ["Mine.", "Mine.", ""]

    home.decide(request("moved"))
    home.decide(request("work"), "deny")
    stale = request("far")
    home.kill()
    home.start()
    assert follows("moved") == "Planted." and follows("work") == "Mine."
    assert [each.id for each in home.call(ListRequests()) if each.kind == "instructions"] == [stale.id]

    (home.paths.workspaces / "far/AGENTS.md").write_text("Unseen.")
    with pytest.raises(Conflict, match="withdrawn"):
        home.decide(stale)
    assert "+Unseen." in request("far").detail and follows("far") == ""


def test_only_a_bounded_text_file_of_the_workspace_is_read(home):
    file = home.workspace() / "AGENTS.md"
    (home.root / "private").write_text("Private words.")
    home.start()
    for make, cause in [
        (lambda: file.symlink_to(home.root / "private"), "leaves the workspace"),
        (lambda: file.symlink_to(".clai/workspace.toml"), "leaves the workspace"),
        (lambda: file.write_text("Private words." * 10_000), "larger than"),
        (lambda: file.write_text("Private words.", "utf-16"), "UTF-8"),
        (file.mkdir, "not a regular file"),
    ]:
        file.unlink(missing_ok=True)
        make()
        assert cause in home.run(new_chat=True).notices[0] and "Private words." not in system_prompt(home)
