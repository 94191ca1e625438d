"""A second home as the host `box`, and what must hold however the two are linked."""

import shlex
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from clai_tui.protocol import commands, events, hosts
from clai_tui.protocol.errors import ClaiError, Unavailable
from tests.support.home import CLAI, Home, results, until
from tests.support.model import bash

SCHEDULED = '[schedules.nightly]\nevery = "1d"\nprompt = "look"\n'
ASKING = '[agent]\nask = ["echo"]\n'


def script(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


class Box(Home):
    """Its clai is in ~/.local/bin, which its PATH lacks."""

    def __init__(self, root, model, laptop):
        root.mkdir()
        super().__init__(root, model)
        self.laptop = laptop
        self.down = root / "down"
        self.program = self.user_home / ".local/bin/clai"
        trap = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("link_trap.py")), str(root)])
        script(self.program, f'[ "$1" = host ] && exec {trap} {CLAI} "$@"\nexec {CLAI} "$@"')
        self.ssh = laptop.root / "bin/ssh"
        laptop.env["PATH"] = f"{self.ssh.parent}:{laptop.env['PATH']}"

    def reach_by(self, command):
        """The laptop's `ssh`. While the file `down` exists, it fails with that file's text."""
        record = f'printf "%s\\n" "$@" >{self.root}/arguments'
        script(self.ssh, f"{record}\n[ -e {self.down} ] && cat {self.down} >&2 && exit 255\n{command}")

    def reach_by_stand_in(self):
        variables = shlex.join(f"{name}={value}" for name, value in self.env.items())
        login = 'printf "Welcome!\\nand no newline"; echo "You have mail." >&2'
        self.reach_by(
            f'for last; do :; done; {login}; cd {self.user_home}; exec env -i {variables} sh -c "exec $last"'
        )

    def join(self):
        self.start()
        self.laptop.start().call(hosts.AddHost("box", "box"))

    @property
    def info(self):
        return self.laptop.call(hosts.ListHosts())[0]

    def links(self):
        return [p for p in psutil.Process(self.laptop.pid).children() if "bridge" in " ".join(p.cmdline())]

    def cut(self):
        self.down.write_text("ssh: connect to host box port 22: No route to host\n")
        for link in self.links():
            link.kill()
        until(lambda: "No route" in (self.info.problem or ""), "the host to go stale")

    def mend(self):
        self.down.unlink()
        self.laptop.call(hosts.ConnectHost("box"))


def approve_from_afar(laptop, box):
    """The box has the workspace `site`, with `ASKING`."""
    box.model.on("greet", bash("echo $HOME"), "greeted")
    run = laptop.begin("greet", "box/site")
    request = laptop.request()
    assert (request.id, request.run) == (f"box/{box.request().id}", run.id)
    assert request.id in laptop.clai("inbox").stdout
    laptop.clai("approve", request.id)
    done = laptop.call(commands.WaitRun(run.id))
    assert (done.workspace, done.output) == ("box/site", "greeted")
    assert results(laptop.show(run))[0].strip()
    assert laptop.call(commands.ListRequests()) == []


def watch_through_a_cut(laptop, box):
    """The box has the workspace `site`."""
    box.model.on("slowly", box.model.hang("half"))
    with (
        closing(laptop.client.subscribe(commands.Watch(hosts={}))) as whole,
        closing(laptop.client.subscribe(commands.FollowTranscript("box/site"))) as chat,
    ):
        feed, transcript, heard = iter(whole), iter(chat), []
        start = next(event.seq for event in feed if isinstance(event, events.Cursor) and event.host == "box")
        run = laptop.begin("slowly", "box/site")
        assert next(event.run for event in transcript if isinstance(event, events.Delta)) == run.id
        box.cut()
        assert laptop.card("box/site").stale_since
        with pytest.raises(Unavailable, match="No route to host"):
            laptop.begin("more", "box/site")
        box.model.released.set()
        box.run("meanwhile", "site", own_chat=True)
        box.call(commands.WaitRun(run.id.removeprefix("box/")))
        box.mend()
        last = laptop.run("afterwards", "box/site")
        for event in feed:
            heard.append(event)
            if isinstance(event, events.RunChanged) and event.run.id == last.id and event.run.finished:
                break
        again = next(event for event in transcript if isinstance(event, events.TranscriptSnapshot))
        for stream, rest in ((whole, feed), (chat, transcript)):
            stream.close()
            list(rest)
    assert [event.seq for event in heard] == list(range(start + 1, heard[-1].seq + 1))
    assert {event.workspace for event in heard} == {"box/site"}
    said = [event.message.text for event in heard if isinstance(event, events.MessageAdded)]
    assert sorted(said) == sorted(["slowly", "half", "meanwhile", "ok", "afterwards", "ok"])
    assert "half" in [message.text for message in again.page.messages]
    assert not laptop.card("box/site").stale_since


def is_live(home, name):
    with suppress(ClaiError):
        home.wait(home.call(commands.FireSchedule(name, "nightly")))
        return True
    return False


def interrupt_move(laptop, box, name, outward, route, when):
    """Begin to move a new workspace, and break the link at that step. Returns where it was and will be."""
    source, target = (laptop, box) if outward else (box, laptop)
    (source.workspace(name, SCHEDULED) / "data.txt").write_text(name)
    source.run("remember this", name)
    (box.root / "trap").write_text(f"{route} {when}")
    with suppress(Unavailable):
        laptop.call(hosts.MoveWorkspace(*((name, "box") if outward else (f"box/{name}", "local"))))
    assert box.down.exists()
    until(lambda: box.info.state == "stale")
    return source, target


def move_through_a_cut(laptop, box, outward, route, when, crash=False):
    name = f"{route}-{when}-{'out' if outward else 'in'}"
    source, target = interrupt_move(laptop, box, name, outward, route, when)
    if crash:
        for home in (laptop, box):
            home.kill()
            home.start()

    def confirm():
        for request in target.call(commands.ListRequests(name)) if target.card(name) else ():
            target.decide(request)

    confirm()
    assert not (is_live(source, name) and is_live(target, name))
    box.mend()
    until(lambda: not laptop.call(hosts.ListMoves()), "the move to end")
    confirm()
    assert not source.card(name) and is_live(target, name)
    assert (target.paths.workspaces / name / "data.txt").read_text() == name
    assert [run.title for run in target.call(commands.ListRuns(name))].count("remember this") == 1
    assert [file.read_text() for file in source.paths.trash.glob(f"**/*{name}*/data.txt")] == [name]
