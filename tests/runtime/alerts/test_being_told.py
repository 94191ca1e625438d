"""Alerts from the real runtime, received by a local server."""

import json

import pytest

from clai_tui.protocol.commands import GetStatus, StoreSecret
from tests.support.home import until
from tests.support.model import call, http_error
from tests.support.web import Site


@pytest.fixture
def site(home):
    with Site() as site:
        home.configure(tables=f'[notify]\nurls = ["json://127.0.0.1:{site.port}/${{HOOK}}"]')
        home.workspace()
        home.start().call(StoreSecret("HOOK", "dummy-hook-token"))
        yield site


def message(site, number):
    until(lambda: len(site.seen) > number, "a notification")
    return json.loads(site.seen[number].body)


def test_a_person_hears_of_alerts_failures_and_questions_but_not_of_quiet_runs(home, model, site):
    model.on("calm", call("report", status="quiet", summary="fine"), "ok")
    model.on("alarm", call("report", status="alert", summary="dummy-hook-token leaked"), "ok")
    model.on("break", http_error(400, "no such model"))
    model.on("wonder", call("ask_user", question="Which one?"), "ok")
    for prompt in ("calm", "alarm"):
        home.run(prompt)
    assert message(site, 0)["message"].startswith("[secret] leaked")
    assert site.seen[0].line.startswith("POST /dummy-hook-token ")
    for prompt in ("alarm", "break"):
        home.run(prompt)
    assert message(site, 1)["title"] == "clai work: a run failed"
    run = home.begin("wonder")
    command = message(site, 2)["message"].rpartition("Answer: clai ")[2]
    home.clai(*command.split())
    assert home.wait(run).status == "ok" and len(site.seen) == 3


def test_an_undelivered_alert_outlives_a_crash(home, model, site):
    site.page("/dummy-hook-token", "", status=503)
    model.reply(http_error(400, "no such model"))
    home.run()
    message(site, 0)
    home.kill()
    site.pages.clear()
    site.seen.clear()
    home.start()
    assert "no such model" in message(site, 0)["message"]
    assert "dummy-hook-token" not in home.paths.log.read_text()


def test_a_target_that_cannot_work_is_a_standing_warning(home, model):
    home.configure(tables='[notify]\nurls = ["${HOOK}"]')
    home.workspace()
    model.reply(http_error(400))
    home.start().run()
    until(lambda: any("HOOK is neither" in problem for problem in home.call(GetStatus()).problems))
    assert "HOOK is neither" in home.clai("notify", "test", code=1).stdout
