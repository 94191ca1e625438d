from contextlib import closing

from clai_tui.protocol import commands
from clai_tui.store.schedules import ScheduleState
from clai_tui.store.store import Store
from tests.support.model import call, http_error


def test_the_status_counts_every_card_that_needs_a_person(home, model):
    for name in ("calm", "failed", "asks"):
        home.workspace(name)
    home.workspace("broken", toml="not toml")
    home.workspace("halted", toml='[schedules.daily]\nevery = "1d"\nprompt = "Look."')
    with closing(Store(home.paths.database)) as store:
        store.schedules.save("halted", "daily", ScheduleState(paused=True, paused_reason="It kept failing."))
    model.reply(http_error(400), call("ask_user", question="Which?"))
    home.start().run("Go", "failed")
    home.begin("Go", "asks")
    home.request()

    status = home.call(commands.GetStatus())
    assert (status.workspaces, status.attention, status.waiting) == (5, 4, 1)
    assert [card.name for card in home.call(commands.ListWorkspaces()) if not card.needs_attention] == [
        "calm"
    ]
    home.call(commands.MarkSeen("failed"))
    assert home.call(commands.GetStatus()).attention == 3
