"""Whatever is pressed, the UI stays up. `MONKEY=SEEDS,STEPS` plays for longer, as in `MONKEY=20,1000`."""

import os

import pytest

from clai_tui.protocol.commands import FireSchedule
from clai_tui.ui import link
from clai_tui.ui.app import ClaiApp
from tests.support.model import Say, bash, call
from tests.ui.driver import drive
from tests.ui.monkey import Monkey, kept_at_home

SEEDS, STEPS = map(int, os.environ.get("MONKEY", "1,120").split(","))
SCHEDULE = '[schedules.{0}]\nevery = "1h"\nprompt = "{0}"\n'
REPLY = "# Done\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\nprint(1)\n```\n"


def populate(home, model):
    home.configure(
        tables='[[pipelines.review]]\nprompt = "Draft {input}"\n[[pipelines.review]]\nprompt = "Fix"'
    )
    home.library_agent("reviewer")
    model.on("risky", bash("rm -rf old"), "Removed.")
    model.on("curious", call("ask_user", question="Which?", options=["This", "That"]), "Thanks.")
    model.on(
        "busy",
        call("write_file", path="report.md", content=REPLY),
        call("delegate", agent="reviewer", task="Check it."),
        call("report", status="alert", summary="Look at this"),
        Say(REPLY, thinking="Let me see.", seconds_per_word=0.02),
    )
    for name in ("risky", "curious", "busy"):
        home.workspace(name, SCHEDULE.format(name) + "[team.reviewer]\n")
    home.workspace("broken", "title = ")
    home.start()
    for name in ("risky", "curious", "busy"):
        home.call(FireSchedule(name, name))


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(SEEDS))
async def test_random_use_never_ends_the_ui(home, model, monkeypatch, seed):
    populate(home, model)
    monkeypatch.setattr(os, "environ", {**home.env, "EDITOR": "true"})
    monkeypatch.chdir(home.root)
    monkeypatch.setattr(link, "reconnect", lambda *_, **__: None)  # the monkey starts the runtime
    monkeypatch.setattr("clai_tui.ui.main_screen.connect", lambda *_: None)
    monkeypatch.setattr(ClaiApp, "action_quit", lambda _: None)
    async with drive(ClaiApp(kept_at_home(home.client))) as ui:
        monkey = Monkey(ui, home, seed)
        try:
            await monkey.play(STEPS)
        finally:
            print(*monkey.trail[-15:], sep="\n")
        assert ui.app.is_running
