import subprocess

import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.errors import Conflict, UsageError
from clai_tui.protocol.tasks import EditQueued, ListQueued, WithdrawQueued
from tests.support.home import CLAI, PATIENCE, until
from tests.support.model import bash, call, http_error
from tests.support.teams import Held, settled_runs

LOOK = call("glob", pattern="*")


def test_a_message_sent_during_a_call_follows_its_result_as_edited(home, model):
    folder = home.workspace()
    model.on("build", bash("touch begun; until [ -e go ]; do sleep 0.02; done; echo built"))
    model.on("and test", "built and tested")
    run = home.start().begin("build")
    until((folder / "begun").exists)
    regretted, kept = home.begin("and deploy"), home.begin("and tset")
    assert [message["text"] for message in home.json("queue", "list")] == ["and deploy", "and tset"]
    home.clai("queue", "withdraw", regretted.id)
    home.clai("queue", "edit", kept.id, "and test")
    with pytest.raises(UsageError, match="empty"):
        home.call(EditQueued(kept.id, " "))
    (folder / "go").touch()
    run, kept = home.wait(run), home.wait(kept)
    sent = model.prompts[-1]
    assert [message["role"] for message in sent.body["messages"][1:]] == ["user", "assistant", "tool", "user"]
    assert sent.texts("user") == ["build", "and test"]
    assert (kept.joined, kept.status, kept.output, kept.usage.tokens) == (run.id, "ok", "built and tested", 0)
    assert [message.text for message in kept.messages] == ["and test", "built and tested"]
    assert home.card().recent == ("cancelled", "ok")


def test_a_delivered_message_survives_a_crash_and_its_sender_gets_the_reply(home, model):
    home.workspace()
    model.on("build", building := Held(LOOK))
    model.on("and test", testing := Held("tested"))
    home.start().begin("build")
    building.reached()
    command = [CLAI, "run", "-w", "work", "and test"]
    with subprocess.Popen(command, env=home.env, text=True, stdout=subprocess.PIPE) as sender:
        (queued,) = until(lambda: home.call(ListQueued()))
        building.release()
        testing.reached()
        for too_late in EditQueued(queued.run.id, "x"), WithdrawQueued(queued.run.id):
            with pytest.raises(Conflict, match="no longer a queued message"):
                home.call(too_late)
        home.kill()
        testing.release()
        assert sender.communicate(timeout=PATIENCE)[0] == "tested\n"
    assert model.prompts[-1].texts("user") == ["build", "and test"]


def test_stopping_a_reply_halfway_keeps_it_and_the_message_that_it_answered(home, model):
    home.workspace()
    model.on("build", building := Held(LOOK))
    model.on("and test", model.hang("Half of"))
    run = home.start().begin("build")
    building.reached()
    message = home.begin("and test")
    building.release()

    def draft():
        feed = home.client.subscribe(commands.FollowTranscript(run=run.id))
        try:
            return next(iter(feed)).drafts
        finally:
            feed.close()

    until(draft)
    assert home.call(commands.CancelRun(message.id)).output == "Half of"
    assert home.show(run).status == "cancelled"
    home.run("go on")
    assert model.prompts[-1].texts("user") == ["build", "and test", "go on"]
    assert model.prompts[-1].texts("assistant")[-1] == "Half of"


def test_a_failure_is_announced_once_for_a_run_and_its_messages(home, model):
    home.workspace()
    model.on("build", building := Held(LOOK))
    model.on("and test", http_error(400, "no"))
    run = home.start().begin("build")
    building.reached()
    message = home.begin("and test")
    building.release()
    assert home.wait(message).error == home.wait(run).error
    assert home.card().recent == ("failed",)


@pytest.mark.parametrize("options", [{"model": "local:other"}, {"unattended": True}, {"prompt": "private"}])
def test_a_message_that_needs_its_own_turn_gets_it_and_is_not_overtaken(home, model, options):
    home.configure(tables='[[routes]]\nmatch = "private"\nmodel = "local:small"')
    home.workspace()
    model.on("build", building := Held(LOOK), "built")
    home.start().begin("build")
    building.reached()
    second, _ = home.begin(**options), home.begin("and test")
    building.release()
    runs = settled_runs(home)
    assert runs[0].output == "built" and [run.joined for run in runs] == [None, None, second.id]
