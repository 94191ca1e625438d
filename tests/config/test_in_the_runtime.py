from clai_tui.protocol import commands
from tests.support.home import until


def test_a_hand_edit_stops_and_restarts_one_workspace_of_a_running_fleet(home):
    home.workspace("fine")
    home.workspace("work", 'title = "Before"')
    home.start()
    home.workspace("work", '[agent]\nshel = "off"')
    until(lambda: "workspace.toml:2" in repr(home.card("work")))
    assert 'did you mean "shell"' in home.clai("check", code=2).stdout
    assert home.run(workspace="fine").status == "ok"
    home.workspace("work", 'title = "After"')
    assert home.run().status == "ok"


def test_an_adopted_folders_grant_counts_once_it_is_approved_in_the_inbox(home):
    settings = home.root / "project/.clai/workspace.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text('[agent]\nread = ["/var/log"]')
    home.start().call(commands.CreateWorkspace("work", str(home.root / "project")))
    request = home.request()
    assert (request.kind, request.entries) == ("policy", ('the main agent may read "/var/log"',))
    assert home.call(commands.ListAgents("work"))[0].read == ()
    home.decide(request)
    assert home.call(commands.ListAgents("work"))[0].read == ("/var/log",)
