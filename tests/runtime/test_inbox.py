import shutil
import tomllib

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.errors import Conflict, UsageError
from tests.support.home import results, until
from tests.support.model import bash, call


@pytest.fixture
def victim(home):
    home.library_agent("reviewer", "# shared\n")
    file = home.workspace(toml="# mine\n[team.reviewer]\n") / "victim"
    file.touch()
    return file


def test_a_risky_command_waits_across_a_restart_and_runs_once_approved(home, model, victim):
    home.workspace("other")
    model.on("clean", bash("rm victim"), "cleaned")
    run = home.start().begin("clean", unattended=True)
    request = home.request()
    assert (request.kind, request.summary, request.run) == ("command", "rm victim", run.id)
    assert "rm" in request.rule
    assert home.run("hi", "other").status == "ok"
    for _ in range(4):  # waiting is not a lack of progress
        home.kill()
        home.start()
    assert home.call(commands.ListRequests()) == [request]
    assert (home.show(run).status, home.card().state, victim.exists()) == ("waiting", "waiting", True)
    home.decide(request)
    assert (home.wait(run).status, victim.exists()) == ("ok", False)
    with pytest.raises(Conflict, match="already approved"):
        home.decide(request, "deny")
    audit = [(e.action, e.decision, e.decided_by) for e in home.call(commands.ListAudit(run=run.id))]
    assert audit == [("bash", "allowed", "test"), ("request:command", "approved", "test")]


def test_a_denial_carries_its_reason_and_the_run_ends_with_warnings(home, model, victim):
    model.reply(bash("rm victim"), "left it")
    run = home.start().begin()
    home.decide(home.request(), "deny", text="we need that")
    run = home.wait(run)
    assert (run.status, run.notices, victim.exists()) == ("warnings", ("Denied: rm victim",), True)
    assert "we need that" in model.prompts[1].texts("tool")[0]


def test_no_answer_means_no(home, model, victim):
    home.configure('request_timeout = "1s"')
    model.reply(bash("rm victim"), "left it")
    run = home.start().run()
    assert (run.status, victim.exists()) == ("warnings", True)
    assert [(e.decision, e.decided_by) for e in home.call(commands.ListAudit())] == [("expired", "timeout")]


def test_a_block_added_during_the_wait_beats_the_approval(home, model, victim):
    model.reply(bash("rm victim"), "left it")
    run, request = home.start().begin(), home.request()
    home.workspace(toml='[agent]\nblock = ["rm"]')
    home.decide(request)
    assert (home.wait(run).status, victim.exists()) == ("warnings", True)


def test_always_is_saved_with_comments_kept_and_not_asked_again(home, model, victim):
    model.on("go", bash("rm -f victim"), "done")
    run = home.start().begin()
    home.decide(home.request(), scope="always")
    assert home.wait(run).status == home.run().status == "ok"
    assert home.paths.workspace_file("work").read_text().startswith("# mine\n")


def test_helpers_share_the_queue_and_always_goes_to_the_owner_of_the_rule(home, model, victim, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    tasks = [("delegate", {"agent": "reviewer", "task": task}) for task in ("remove", "look")]
    model.on("go", Say(calls=tasks), "done")
    model.on("remove", bash("rm victim"), "removed")
    model.on("look", call("request_access", path=str(logs), reason="to read"), "looked")
    run = home.start().begin()
    requests = until(lambda: len(pending := home.call(commands.ListRequests())) == 2 and pending)
    assert {(r.run, r.agent) for r in requests} == {(run.id, "reviewer")}
    home.decide(requests[0], scope="always")
    assert home.show(run).status == "waiting"
    home.decide(requests[1], scope="always")
    assert home.wait(run).status == "ok"
    assert list(tomllib.loads(home.paths.agent_file("reviewer").read_text())) == ["allow"]
    assert tomllib.loads(home.paths.workspace_file("work").read_text()) == {
        "team": {"reviewer": {"read": [str(logs)]}}
    }


def test_a_path_granted_for_one_run_survives_a_restart_and_ends_with_the_run(home, model, victim, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (logs / "today").write_text("42 errors")
    read = call("read_file", path=str(logs / "today"))
    ask = call("request_access", path=str(logs), reason="to read")
    model.reply(ask, model.hang(), read, "done", read, "done")
    run = home.start().begin()
    home.decide(home.request())
    until(lambda: len(model.prompts) == 2)
    home.kill()
    assert "42 errors" in results(home.start().wait(run))[-1]
    assert "42 errors" not in results(home.run())[-1]


def test_a_question_waits_across_a_restart_for_its_answer(home, model, victim):
    model.reply(call("ask_user", question="Which box?", options=["web1", "web2"]), "ok")
    run, request = home.start().begin(), home.request()
    home.kill()
    assert home.start().request() == request and request.options == ("web1", "web2")
    with pytest.raises(UsageError, match="question"):
        home.decide(request)
    home.decide(request, "answer", text="web2")
    assert results(home.wait(run)) == ["web2"]


def test_an_answer_does_not_approve_a_command_and_cancel_withdraws_it(home, model, victim):
    model.reply(bash("rm victim"))
    run, request = home.start().begin(), home.request()
    with pytest.raises(UsageError, match="not a question"):
        home.decide(request, "answer", text="no!")
    home.call(commands.CancelRun(run.id))
    assert home.call(commands.ListRequests()) == []
    with pytest.raises(Conflict, match="withdrawn"):
        home.decide(request)
    assert victim.exists()


def test_an_adopted_folders_policy_counts_only_once_confirmed(home, model, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "diary").write_text("dear diary")
    (settings := tmp_path / "cloned" / ".clai").mkdir(parents=True)
    (settings / "workspace.toml").write_text(f'[agent]\nread = ["{private}"]')
    model.on("go", call("read_file", path=str(private / "diary")), "done")
    card = home.start().call(commands.CreateWorkspace("work", folder=str(settings.parent)))
    request = home.request()
    assert card.needs_attention and request.kind == "policy" and str(private) in request.summary
    assert "dear diary" not in results(home.run())[0]
    home.decide(request)
    assert "dear diary" in results(home.run())[0]
    assert home.call(commands.ListRequests()) == []


def test_a_request_that_policy_no_longer_needs_is_withdrawn_when_its_call_starts(home, model, victim):
    model.reply(bash("rm victim; sleep 100"))
    run = home.start().begin()
    home.request()
    home.kill()
    home.workspace(toml='[agent]\nshell = "full"')
    home.start()
    until(lambda: not victim.exists())
    assert (home.show(run).status, home.call(commands.ListRequests())) == ("running", [])


def test_always_does_not_bring_back_a_teammate_that_was_removed(home, model, victim, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    model.on("go", call("delegate", agent="reviewer", task="look"), "done")
    model.on("look", call("request_access", path=str(logs), reason="to read"), "looked")
    run, request = home.start().begin(), home.request()
    home.workspace(toml="# alone")
    with pytest.raises(Conflict, match="no longer on the team"):
        home.decide(request, scope="always")
    home.decide(request, "deny")
    assert home.wait(run).status == "warnings"
    assert home.paths.workspace_file("work").read_text() == "# alone"


def test_a_run_whose_workspace_is_deleted_during_the_wait_fails_once_answered(home, model, victim):
    model.reply(bash("rm victim"))
    run, request = home.start().begin(), home.request()
    shutil.rmtree(victim.parent)
    home.decide(request)
    assert "no workspace" in home.wait(run).error
