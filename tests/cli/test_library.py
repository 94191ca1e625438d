import subprocess

from clai_tui.protocol import commands
from clai_tui.protocol.library import SetTeammate, ShowAgent


def test_a_library_agent_from_creation_to_deletion(home):
    home.workspace("one"), home.workspace("two")
    home.start()
    home.clai("agent", "create", "dba", "--instructions", "-", "description=42", "shell=off", stdin="Locks.")
    for workspace in ("one", "two"):
        home.call(commands.AddTeammate(workspace, "dba"))
    home.clai("agent", "set", "dba", "shell=restricted", "allow+=make test", "max_processes=64")
    home.call(SetTeammate("two", "dba", enabled=False, context="Version 16."))
    shown = home.call(ShowAgent("dba"))
    assert (shown.settings["description"], shown.settings["allow"]) == ("42", ["make test"])
    assert shown.used_by == {"one": {"enabled": True}, "two": {"enabled": False, "context": "Version 16."}}
    assert home.call(commands.ListAgents("one"))[1].shell == "restricted"
    assert "Version 16." in home.clai("agent", "show", "dba").stdout
    assert "one, two" in home.clai("agent", "delete", "dba", code=2).stderr
    home.clai("agent", "delete", "dba", "--force")
    assert home.call(commands.ListAgents()) == [] and home.card("one").state == "idle"


def test_templates_work_at_once_and_call_no_model_while_nothing_changes(home):
    (logs := home.root / "it's $logs").mkdir()
    (logs / "app.log").write_text("ERROR one\n")
    git = ["git", "-C", logs, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "First commit"]):
        subprocess.run([*git, *arguments], env=home.env, check=True)
    home.start()
    assert "--set logs=" in home.clai("templates").stdout
    assert "--set topic=" in home.clai("new", "x", "-t", "research-digest", code=2).stderr
    for template, key, schedule, seen in (
        ("log-watch", "logs", "errors", "app.log:1"),
        ("repo-review", "repo", "review", "First commit"),
    ):
        home.call(commands.CreateWorkspace(key, template=template, answers={key: str(logs)}))
        ends = [home.wait(home.call(commands.FireSchedule(key, schedule))) for _ in range(2)]
        assert [(run.status, run.notices) for run in ends] == [("ok", ()), ("skipped", ())]
        assert seen in home.model.prompts[-1].texts("user")[-1]
    card = home.json("new", "news", "-t", "research-digest", "--set", "topic=${sites} and SQLite")
    assert card["next_run_at"] and "${sites} and SQLite" in home.paths.workspace_file("news").read_text()
