import json
import os
import signal
import sqlite3
from contextlib import closing
from http.client import HTTPConnection

import pytest

from clai_tui.client.artifacts import launch_browser, tunnel, upload
from clai_tui.client.fleet_view import FleetView
from clai_tui.protocol import api, artifacts, chats, commands, events, hosts, moving
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import NotFound, Unavailable, UsageError
from tests.support.home import until
from tests.support.hosts import ASKING, SCHEDULED, approve_from_afar, script, watch_through_a_cut


def test_a_hosts_workspaces_are_used_like_local_ones(home, box, tmp_path):
    home.workspace("site")
    folder = box.workspace("site", ASKING + SCHEDULED)
    box.configure(tables='[hosts.third]\nssh = "third"\n')
    script(box.root / "bin/ssh", "exit 255")
    box.env["PATH"] = f"{box.root}/bin:{box.env['PATH']}"
    box.start(), home.start()
    assert "1 workspace" in home.clai("host", "add", "box", "ops@box").stdout
    arguments = (box.root / "arguments").read_text().splitlines()
    assert {"BatchMode=yes", "ForwardAgent=no", "ClearAllForwardings=yes"} < set(arguments)
    assert arguments[-3:-1] == ["--", "ops@box"] and len(box.links()) == 1
    approve_from_afar(home, box)
    assert home.clai("run", "-w", "box/site", "hello").stdout.strip() == "ok"
    home.run("here", "site")

    assert [card.name for card in home.call(commands.ListWorkspaces())] == ["site", "box/site"]
    assert [run.workspace for run in home.call(commands.ListRuns(limit=2))] == ["site", "box/site"]
    assert [each.workspace for each in home.call(commands.ListSchedules())] == ["box/site"]
    assert {row.key: row.calls for row in home.call(commands.GetUsage())} == {"site": 1, "box/site": 3}
    assert [row.calls for row in home.call(commands.GetUsage("model"))] == [4]
    home.clai("grant", "read", "~/logs", "-w", "box/site")
    assert '"~/logs"' in box.paths.workspace_file("site").read_text()
    assert home.paths.workspace_file("site").read_text() == ""
    assert [chat.workspace for chat in home.call(chats.ListChats())] == ["site", "box/site"]
    assert [hit.workspace for hit in home.call(chats.SearchChats("greeted"))] == ["box/site"]
    assert home.call(commands.GetStatus()).workspaces == 2
    assert "--host box" in home.clai("schedule", "pause", "--all").stderr
    assert not box.call(commands.GetStatus()).schedules_paused
    added = home.clai("schedule", "add", "-w", "box/site", "next", "--after", "box/site/nightly", "Go on.")
    assert "paused" not in added.stderr
    home.clai("schedule", "pause", "--all", "--host", "box")
    assert box.call(commands.GetStatus()).schedules_paused
    with pytest.raises(UsageError, match="names a host"):
        home.begin("go", "box/")
    with pytest.raises(NotFound, match='box: there is no workspace "third/x"'):
        home.begin("go", "box/third/x")

    (big := tmp_path / "page.html").write_bytes(b"x" * (artifacts.CHUNK_BYTES + 1))
    upload(home.client, "box/site", big, "")
    assert (folder / "page.html").read_bytes() == big.read_bytes()
    served = home.call(artifacts.ServeFile("box/site", "page.html"))
    assert tunnel(served).endswith(f"{served.port} ops@box") and not launch_browser(served)
    home.call(moving.ExportWorkspace("box/site", str(tmp_path / "site.tgz")))
    assert home.call(moving.ImportWorkspace(str(tmp_path / "site.tgz"), "box/twin")).workspace == "box/twin"
    assert box.card("twin") and not list((box.paths.state / "transfers").iterdir())
    assert home.call(commands.RemoveWorkspace("box/twin")).startswith("box:/")
    assert home.json("restore", "box/twin")["name"] == "box/twin"

    opened = home.clai("terminal", "-w", "box/site", "shell", "--", "-c", "pwd >where", stdin="")
    assert (folder / "where").read_text().strip() == str(folder), opened.stderr
    assert (box.root / "arguments").read_text().startswith("-t\n")
    home.call(hosts.RemoveHost("box"))
    assert [card.name for card in home.call(commands.ListWorkspaces())] == ["site"]
    assert "hosts.box" not in home.paths.config_file.read_text()


def test_a_cut_link_loses_no_event_and_leaves_the_last_known_state(home, box):
    box.workspace("site")
    box.join()
    watch_through_a_cut(home, box)

    runs = home.clai("runs").stdout
    usage = home.call(commands.GetUsage())
    (link,) = box.links()
    os.kill(link.pid, signal.SIGSTOP)  # silent, as when a network vanishes
    assert home.call(commands.GetUsage()) == usage == home.call(commands.GetUsage())
    listed = home.clai("runs")
    assert "box is slow" in listed.stderr and listed.stdout.split()[:10] == runs.split()[:10]
    box.cut()
    home.kill(), home.start()
    view = FleetView()
    with closing(home.client.subscribe(commands.FollowFleet())) as feed:
        for event in feed:
            view.apply(event)
            if box.down.exists():
                assert view.cards["box/site"].stale_since
                if view.status.problems:
                    assert "box is stale: ssh: connect" in view.status.problems[0]
                    box.mend()
            elif not view.cards["box/site"].stale_since and not view.status.problems:
                feed.close()

    box.call(commands.Stop())
    until(lambda: "is stopped" in (box.info.problem or ""))
    home.kill(), home.start()
    until(lambda: "is stopped" in (box.info.problem or ""))
    assert not box.pid
    assert home.call(hosts.ConnectHost("box")).state == "connected"


def test_a_watch_tells_of_a_gap_at_an_event_of_a_newer_clai_and_goes_on(home, box):
    box.workspace("site")
    box.join()
    box.run("first", "site")
    with closing(sqlite3.connect(box.paths.database)) as db, db:
        db.execute("UPDATE events SET body = ? WHERE seq = 2", (b'{"type": "novel", "seq": 2}',))
    with closing(home.client.subscribe(commands.Watch(hosts={"box": 0}))) as stream:
        feed = iter(stream)
        assert next(event.host for event in feed if isinstance(event, events.Cursor) and event.gap) == "box"
        run = home.begin("second", "box/site")
        assert next(event.run.id for event in feed if isinstance(event, events.RunChanged)) == run.id
        stream.close()
        list(feed)


def test_a_token_keeps_its_scope_on_a_host(home, box):
    home.configure(tables='[api]\nlisten = "127.0.0.1:0"\n')
    box.workspace("site", ASKING)
    box.join()
    address = until(lambda: home.call(api.GetApiStatus()).url).removeprefix("http://")
    tokens = {scope: home.call(api.CreateToken(scope, scope)).token for scope in ("read", "admin")}

    def post(scope, route, body, **headers):
        with closing(HTTPConnection(address)) as connection:
            headers |= {"Authorization": f"Bearer {tokens[scope]}", "Content-Type": "application/json"}
            connection.request("POST", f"/v1/{route}", json.dumps(body), headers)
            return (response := connection.getresponse()).status, json.load(response)

    file = {"kind": "workspace", "name": "box/site"}
    assert post("read", "get_settings", {"file": file}) == (200, {"agent": {"ask": ["echo"]}})
    assert post("read", "start_run", {"prompt": "go", "workspace": "box/site"})[0] == 403
    assert post("read", "list_secrets", {}, **{hosts.HOST_HEADER: "box"})[0] == 403
    written = {"file": {"kind": "config"}, "as_written": True}
    assert post("admin", "get_settings", written, **{hosts.HOST_HEADER: "box"})[0] == 403
    assert (
        post("admin", "start_run?wait=true", {"prompt": "go", "workspace": "box/site"})[1]["output"] == "ok"
    )
    assert "token admin" in [entry.decided_by for entry in box.call(commands.ListAudit())]


def test_each_reason_for_not_connecting_is_named(home, box):
    home.start()
    frame = """read request; printf '{"id":1,"status":206,"size":%d}\\n%s' """
    for behaviour, words in (
        ('echo "ops@box: Permission denied (password)." >&2; exit 255', "cannot type a password"),
        ('echo "REMOTE HOST IDENTIFICATION HAS CHANGED!" >&2; exit 255', "host key has changed"),
        ('echo "Host key verification failed." >&2; exit 255', "not known yet"),
        ("exit 127", "`clai` is not found there"),
        ("echo \"Error: No such command 'host'.\" >&2; exit 2", "too old"),
        ("echo; echo clai-bridge 2 9.0.0; cat", "9.0.0 cannot talk"),
        ("exec yes", "print without end"),
        (f"echo; echo clai-bridge 1 9.0.0; {frame} 2 {{}}; cat >/dev/null", "It has clai 9.0.0"),
        (f"echo; echo clai-bridge 1 9.0.0; {frame} 999999999999; cat >/dev/null", "too large"),
    ):
        box.reach_by(behaviour)
        with pytest.raises(Unavailable, match=f"box was not added: .*{words}"):
            home.call(hosts.AddHost("box", "box"))
    for name, destination in (("box", "-oProxyCommand=x"), ("box", "a b"), ("local", "box"), ("a/b", "box")):
        with pytest.raises(UsageError):
            home.call(hosts.AddHost(name, destination))
    with pytest.raises(UsageError, match="one destination"):
        home.call(commands.EditSettings(SettingsFile("config"), [Change(("hosts", "box", "ssh"), "-v")]))
    assert home.call(hosts.ListHosts()) == [] == list(home.call(commands.GetStatus()).problems)
