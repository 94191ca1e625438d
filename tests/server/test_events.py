import json
import socket
from contextlib import ExitStack
from itertools import count

import psutil
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import unix_connect

from clai_tui.protocol import commands
from tests.support.api import Api, ends, events_until, listening
from tests.support.home import PATIENCE, until


def numbers(events):
    return [event["seq"] for event in events if event["type"] not in ("cursor", "delta")]


def text_of(events):
    return "".join(event["text"] for event in events if event["type"] == "delta")


def on_socket(home, path):
    connection = socket.socket(socket.AF_UNIX)
    with home.paths.socket_address() as address:
        connection.connect(address)
    return unix_connect(sock=connection, uri=f"ws://localhost/v1/{path}")


def test_both_listeners_carry_every_event_and_resume_from_a_cursor(home, model):
    home.workspace()
    home.workspace("other")
    api = Api(listening(home), "read")
    reply = "one\u2028two\r\nthree ☃"
    model.reply("elsewhere", reply)
    with api.websocket("follow_events") as tcp, on_socket(home, "follow_events?workspace=work") as unix:
        start = json.loads(tcp.recv(PATIENCE))["seq"]
        unix.recv(PATIENCE)
        home.run(workspace="other")
        run = home.run()
        everything, of_work = events_until(tcp, ends(run.id)), events_until(unix, ends(run.id))
    assert (text_of(everything), text_of(of_work)) == ("elsewhere" + reply, reply)
    assert {event.get("workspace", "work") for event in of_work} == {"work"}
    seen = numbers(everything)
    assert seen == list(range(start + 1, seen[-1] + 1))
    with api.websocket(f"follow_events?after={seen[2]}") as again:
        assert numbers(events_until(again, ends(run.id))) == seen[3:]
    with api.websocket("follow_events?after=999999") as lost:
        assert json.loads(lost.recv(PATIENCE))["gap"]
    with api.websocket("follow_fleet") as fleet:
        assert len(json.loads(fleet.recv(PATIENCE))["cards"]) == 2
    for query, status in (("after=x", "400"), ("workspace=none", "404")):
        with pytest.raises(InvalidStatus, match=status):
            api.websocket(f"follow_events?{query}")
    assert "ERROR" not in home.paths.log.read_text()


def test_a_late_reader_gets_the_reply_so_far(home, model):
    home.workspace()
    api = Api(listening(home), "read")
    model.reply(model.hang("so far"))
    with api.websocket("follow_events") as early:
        home.begin()
        events_until(early, lambda event: event.get("text") == "so far")
    with api.websocket("follow_events") as late:
        events = events_until(late, lambda event: event.get("text") == "so far")
    assert [event.get("kind") for event in events] == [None, "reset", "text"]


def test_stalled_readers_hold_up_no_run_and_grow_no_memory(home, model):
    home.workspace()
    api = Api(listening(home), "read")
    runtime, turn = psutil.Process(home.pid), count()

    def flood(runs):
        for _ in range(runs):
            run = home.begin(f"{next(turn)} " + "x" * 1_000_000, new_chat=True)
            assert home.call(commands.WaitRun(run.id)).status == "ok"
            model.prompts.clear()
        return run

    options = {"max_queue": 1, "ping_interval": None, "close_timeout": 0}
    with ExitStack() as held:
        stalled = [held.enter_context(api.websocket("follow_events", **options)) for _ in range(8)]
        (start,) = {json.loads(reader.recv(PATIENCE))["seq"] for reader in stalled}
        flood(18)  # fills the kernel's buffers and the queues
        before = runtime.memory_info().rss
        last = flood(20)
        # The readers are owed 160 MB. The runs themselves leave about 25 MB for the collector.
        assert runtime.memory_info().rss - before < 50 << 20
        try:
            seen = numbers(events_until(stalled[0], ends(last.id)))
        except ConnectionClosedError:  # on a slow machine the flood outlasts the wait for a pong
            again = held.enter_context(api.websocket(f"follow_events?after={start}"))
            seen = numbers(events_until(again, ends(last.id)))
    assert seen == list(range(start + 1, seen[-1] + 1))
    until(lambda: not any(c.laddr.port == api.port and c.raddr for c in runtime.net_connections("tcp")))
