import os
from datetime import UTC, datetime, timedelta

import pytest

from clai_tui.protocol import commands, hosts
from clai_tui.protocol.errors import Conflict, Unavailable
from tests.support.home import until
from tests.support.hosts import SCHEDULED, Box, interrupt_move, is_live, move_through_a_cut, script


def test_a_workspace_moves_there_and_back(home, box):
    home.workspace("site", SCHEDULED), home.workspace("taken"), box.workspace("taken")
    box.join()
    home.model.on("slowly", home.model.hang())
    run = home.begin("slowly", "site")
    with pytest.raises(Conflict, match="unfinished run"):
        home.call(hosts.MoveWorkspace("site", "box"))
    home.model.released.set()
    home.wait(run)
    assert "already" in home.clai("move", "taken", "box", code=2).stderr

    home.workspace("taken", '[schedules.next]\nafter = "site"\nprompt = "go on"\n')
    until(lambda: home.call(commands.ListSchedules("taken")))
    with pytest.raises(Conflict, match="taken has a schedule that runs after site"):
        home.call(hosts.MoveWorkspace("site", "box"))
    home.clai("schedule", "rm", "-w", "taken", "next")

    assert home.json("move", "site", "box")["workspace"] == "box/site"
    assert not home.card("site") and not is_live(box, "site")
    home.decide(home.request())
    assert is_live(home, "box/site")
    assert home.call(hosts.MoveWorkspace("box/site", "local", "shop")).runs == 2
    assert not box.card("site") and home.request().workspace == "shop"

    move_through_a_cut(home, box, True, "unpack_transfer", "after", crash=True)
    move_through_a_cut(home, box, False, "close_transfer", "before")


def test_a_move_is_turned_back_only_if_it_has_not_arrived(home, box):
    box.join()
    interrupt_move(home, box, "early", True, "write_transfer", "after")
    due = datetime.now(UTC) + timedelta(seconds=0.5)
    with home.paths.workspace_file("early").open("a") as file:
        file.write(f'[schedules.soon]\nat = {due.isoformat()}\nprompt = "due"\n')
    until(lambda: home.call(commands.GetStatus()).last_tick_at > due)
    assert home.call(commands.ListRuns("early", "soon")) == []
    last = home.call(commands.ListRuns("early"))[0]
    for refused in (commands.StartRun("go", reply_to=last.id), commands.RemoveWorkspace("early")):
        with pytest.raises(Conflict, match="being moved"):
            home.call(refused)
    home.call(hosts.CancelMove("early"))
    until(lambda: home.call(commands.ListRuns("early", "soon")))
    with pytest.raises(Unavailable):
        home.call(hosts.MoveWorkspace("early", "box"))
    assert home.call(hosts.ListMoves()) == []
    box.mend()

    interrupt_move(home, box, "late", True, "unpack_transfer", "after")
    with pytest.raises(Conflict, match="may have arrived"):
        home.call(hosts.CancelMove("late"))
    with pytest.raises(Conflict, match="has not ended"):
        home.call(hosts.RemoveHost("box"))
    box.mend()
    until(lambda: not home.call(hosts.ListMoves()))
    assert not home.card("late") and box.card("late") and not box.card("early")


def test_a_host_says_that_it_holds_a_workspace_and_can_let_it_go(home, box):
    box.join()
    interrupt_move(home, box, "site", False, "read_transfer", "before")
    home.kill(), box.kill(), box.start()
    assert "clai move site --cancel --force" in box.call(commands.GetStatus()).problems[0]
    with pytest.raises(Conflict, match="Cancel it there"):
        box.call(hosts.CancelMove("site"))
    box.call(hosts.CancelMove("site", force=True))
    assert is_live(box, "site") and not box.call(commands.GetStatus()).problems


def test_a_workspace_of_many_parts_moves_between_two_hosts(home, box, tmp_path):
    """The second has its clai where only its login profile leads."""
    other = Box(tmp_path / "other", home.model, home)
    other.program.parent.rename(other.user_home / "tools")
    (other.user_home / ".profile").write_text('echo "Hello"; PATH=$PATH:$HOME/tools\n')
    other.ssh = other.root / "ssh"
    other.reach_by_stand_in()
    script(box.ssh, f'case "$*" in *" -- other "*) exec {other.ssh} "$@";; esac\n{box.ssh.read_text()}')
    data = os.urandom(2_500_000)
    (box.workspace("site") / "data").write_bytes(data)
    box.join(), other.start()
    try:
        home.call(hosts.AddHost("other", "other"))
        assert home.call(hosts.MoveWorkspace("box/site", "other")).workspace == "other/site"
        assert [card.name for card in home.call(commands.ListWorkspaces())] == ["other/site"]
        assert (other.paths.workspaces / "site/data").read_bytes() == data
    finally:
        home.kill(), other.kill()
