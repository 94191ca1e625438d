from clai_tui.protocol.commands import ListRequests
from tests.support.home import results, until
from tests.support.model import bash, call
from tests.support.terminal import Command


def waiting(home, workspace, *steps):
    home.workspace(workspace)
    home.model.on(workspace, *steps, "Finished.")
    run = home.begin(workspace, workspace)
    return run, until(lambda: home.call(ListRequests(workspace)))[0].id


def test_a_waiting_run_shows_exactly_what_will_run_and_goes_on_once_approved(shared):
    folder = shared.workspace("tidy")
    (folder / "old").touch()
    shared.model.on("tidy", bash("rm old # \x1b[2K\rls"), "Tidied.")
    with Command(shared, "run", "-w", "tidy", "tidy") as running:
        running.expect("clai deny")
        (request,) = shared.json("inbox", "-w", "tidy")
        assert {"id", "run", "workspace", "kind", "summary"} <= request.keys()
        for card in (running.stderr, shared.clai("inbox").stdout):
            assert r"| rm old # \x1b[2K\rls" in card
        shared.clai("approve", request["id"])
        running.finish()
    assert not (folder / "old").exists()
    assert "already approved" in shared.clai("deny", request["id"], code=1).stderr
    assert any(entry["decided_by"].endswith("(cli)") for entry in shared.json("audit", "-w", "tidy"))


def test_a_denial_carries_its_reason_to_the_agent(shared):
    run, request = waiting(shared, "refusal", bash("rm x"))
    shared.clai("deny", request, "--reason", "Keep it.")
    assert shared.json("wait", run.id)["status"] == "warnings"
    assert "Keep it." in results(shared.show(run))[0]


def test_a_question_takes_an_answer_and_no_approval(shared):
    run, request = waiting(shared, "curious", call("ask_user", question="Colour?", options=["red", "blue"]))
    assert "blue" in shared.clai("inbox", "-w", "curious").stdout
    shared.clai("approve", request, code=2)
    shared.clai("answer", request, "dark", "green")
    assert "dark green" in results(shared.wait(run))[0]


def test_always_and_domain_are_saved(shared):
    host = call("request_access", reason="docs", host="docs.team.example.com")
    run, request = waiting(shared, "lasting", bash("chmod --version"), host)
    shared.clai("approve", request, "--always")
    shared.clai("approve", until(lambda: shared.call(ListRequests("lasting")))[0].id, "--domain")
    shared.wait(run)
    written = shared.paths.workspace_file("lasting").read_text()
    assert "chmod" in written and "*." in written


def test_seen_clears_a_flag_but_not_a_waiting_request(shared):
    alarm = call("report", status="alert", summary="disk full")
    run, request = waiting(shared, "flagged", bash("rm x"), alarm)
    assert "still needs you: rm x" in shared.clai("seen", "flagged").stderr
    shared.clai("deny", request)
    shared.wait(run)
    row = next(line for line in shared.clai("ls").stdout.splitlines() if line.startswith("flagged"))
    assert row.split()[1:3] == ["alert", "yes"]
    [card] = shared.json("seen", "flagged")
    assert not card["needs_attention"] and not card["unread"]
    shared.clai("seen", code=2)
    shared.clai("seen", "nowhere", code=2)
