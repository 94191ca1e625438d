import json
import threading

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.errors import Conflict, NotFound
from clai_tui.protocol.tasks import ListQueued, MessageTask, ReopenTask, StopTask
from tests.support.home import PATIENCE, results, until
from tests.support.model import bash, call, http_error
from tests.support.streams import block, claude, item, response_events, saying, sse
from tests.support.teams import RESULT, Held, about_first_task, in_background, settled_runs, tasks


def test_one_team_mixes_api_formats_and_its_helpers_work_side_by_side(home, model):
    kinds = {"claude": "anthropic", "responses": "openai-responses", "chat": "openai"}
    providers = (
        f'[providers.{name}]\nkind = "{kind}"\nbase_url = "{model.url}"' for name, kind in kinds.items()
    )
    home.configure(tables="\n".join(providers))
    home.library_agent("left", 'model = "responses:m"\ndelegates = ["right"]')
    home.library_agent("right", 'model = "chat:m"')
    home.workspace(toml='[agent]\nmodel = "claude:m"\n[team.left]\n[team.right]')
    together = threading.Barrier(2, timeout=PATIENCE)

    def use(n, agent):
        given = {"agent": agent, "task": "look"}
        return block(n, {"type": "tool_use", "id": f"t{n}", "name": "delegate", "input": given})

    def answer(prompt):
        sent = json.dumps(prompt.body)
        if prompt.path.endswith("messages"):
            if sent.count("ended ok") == 2:
                return sse(*saying("anthropic", "both done"))
            return claude(use(0, "left"), use(1, "right"), stop="tool_use")
        if prompt.path.endswith("responses"):
            if "from the right" in sent:
                return sse(*saying("openai-responses", "from the left"))
            arguments = json.dumps({"agent": "right", "task": "look too"})
            given = {"type": "function_call", "call_id": "a", "name": "delegate", "arguments": arguments}
            return sse(*response_events(item(0, given)))
        together.wait()
        return Say("from the right", tokens=(10, 5))

    model.script = answer
    run = home.start().run()
    assert (run.status, run.output, run.usage.input_tokens) == ("ok", "both done", 60)
    assert {task.model: task.output for task in run.tasks} == {
        "responses:m": "from the left",
        "chat:m": "from the right",
    }


def test_a_crash_in_nested_delegation_repeats_no_task_and_no_effect(team, model):
    log = team.paths.workspaces / "work" / "log"
    model.on("survey", call("delegate", agent="lead", task="organise"), "surveyed")
    model.on("organise", call("delegate", agent="worker", task="dig"), summing := Held("organised"))
    model.on("dig", bash("echo dug >> log"), digging := Held("gold"))
    run = team.start().begin("survey")
    for step in digging, summing:
        step.reached()
        team.kill()
        step.release()
        team.start()
    run = team.wait(run)
    assert (run.status, run.output, log.read_text()) == ("ok", "surveyed", "dug\n")
    assert [(task.agent, task.output) for task in tasks(team)] == [("lead", "organised"), ("worker", "gold")]
    assert "organised" in results(run)[0] and "gold" in results(run.tasks[0])[0]


def test_a_caller_messages_reopens_and_stops_its_own_tasks_only(team, model):
    model.on("dig", dig := Held(call("glob", pattern="*")))
    model.on("survey", in_background("dig"), "started")
    model.on("steer", about_first_task("message_task", message="go north"), "told")
    model.on("go north", "gold in the north")
    model.on(
        RESULT,
        about_first_task("message_task", message="too late"),
        about_first_task("reopen_task", message="how much?"),
        about_first_task("reopen_task", message="keep at it", background=True),
        about_first_task("stop_task"),
        "enough",
    )
    model.on("how much?", lambda prompt: f"a ton of {prompt.texts('assistant')[-1]}")
    model.on("keep at it", Held("never"))
    (task,) = team.start().run("survey").tasks
    dig.reached()
    meddling = [(tool, {"task": task.id, "message": "x"}) for tool in ("message_task", "reopen_task")]
    model.on("meddle", Say(calls=[*meddling, ("stop_task", {"task": task.id})]), "refused")
    steered = team.run("steer")
    assert results(steered) == ["Sent."]
    assert results(team.run("meddle", new_chat=True)) == [f'You started no task "{task.id}".'] * 3
    model.on("ended cancelled", "enough")
    dig.release()
    late, reopened, _, stopped = results(team.show(settled_runs(team)[-1]))
    assert "Reopen it instead" in late and "a ton of gold in the north" in reopened and stopped == "Stopped."
    assert [each.status for each in tasks(team)] == ["ok", "ok", "cancelled"]


def test_a_message_that_comes_during_a_tasks_last_reply_is_in_its_verdict(team, model):
    model.on("survey", call("delegate", agent="worker", task="dig"), "surveyed")
    model.on("dig", dig := Held("gold"))
    model.on("silver too", "gold and silver")
    run = team.start().begin("survey")
    dig.reached()
    (task,) = tasks(team)
    with pytest.raises(Conflict, match="has not ended"):
        team.call(ReopenTask(task.id, "again"))
    with pytest.raises(NotFound, match="no task"):
        team.call(StopTask(run.id))
    team.clai("task", "message", task.id, "silver", "too")
    dig.release()
    assert "gold and silver" in results(team.wait(run))[0]
    assert len(tasks(team)) == len(settled_runs(team)) == 1


def test_stopping_a_task_withdraws_its_messages_and_its_caller_goes_on(team, model):
    model.on("survey", call("delegate", agent="worker", task="dig"), "without it")
    model.on("dig", dig := Held("gold"))
    run = team.start().begin("survey")
    dig.reached()
    (task,) = tasks(team)
    message = team.call(MessageTask(task.id, "hurry"))
    assert [queued.run.id for queued in team.call(ListQueued())] == [message.id]
    assert "stopped" in team.clai("task", "stop", task.id).stdout
    assert (team.wait(run).output, team.show(message).status) == ("without it", "cancelled")
    assert len(settled_runs(team)) == 1


def test_a_failed_task_flags_the_fleet_until_it_is_reviewed(team, model):
    both = [("delegate", {"agent": "worker", "task": task}) for task in ("dig", "climb")]
    model.on("survey", Say(calls=both), "All fine!")
    model.on("dig", http_error(400, "no spade"))
    model.on("climb", call("report", status="blocked", summary="no rope"), "sorry")
    model.on("here is a rope", "at the top")
    run = team.start().run("survey")
    team.call(commands.MarkSeen("work"))
    team.run("something else")
    team.kill()
    card = team.start().card()
    assert (card.needs_attention, card.unreviewed_tasks) == (True, 2) and "needs review" in card.headline
    flagged = {task["status"]: task["id"] for task in team.json("task", "list", "--unreviewed")}
    assert team.json("task", "reviewed", flagged["failed"]) == [flagged["failed"]]
    assert (team.card().state, team.card().unreviewed_tasks) == ("blocked", 1)
    turn = team.clai("task", "reopen", flagged["blocked"], "here is a rope").stdout.strip()
    assert team.clai("task", "follow", turn).stdout.strip() == "at the top"
    until(lambda: settled_runs(team)[-1].origin == run.id)
    assert not team.card().needs_attention
    assert "at the top" in team.clai("show", run.id).stdout
