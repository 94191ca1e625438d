"""A command may use Unix sockets of its own where the kernel can tell them from all others."""

import socket
import uuid
from contextlib import ExitStack

import anyio
import pytest

from clai_tui.sandbox import spares
from clai_tui.sandbox.nursery import kernel_scopes_sockets

pytestmark = pytest.mark.anyio
with_landlock = pytest.mark.skipif(not kernel_scopes_sockets(), reason="needs Landlock ABI 9")
in_a_nursery = pytest.mark.parametrize("sh", ["nursery"], indirect=True)

KINDS = ("SOCK_STREAM", "SOCK_SEQPACKET", "SOCK_DGRAM")
OUTCOME = """
from socket import *
def outcome(attempt):
    try:
        attempt()
    except PermissionError:
        return "refused"
    return "reached"
"""
POOL = """
import multiprocessing
if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    with context.Pool(1) as pool, context.Manager() as manager:
        print(pool.map(abs, manager.list([-1, -2])))
"""


@pytest.mark.parametrize("network", ["allowlist", "host"])
async def test_no_socket_made_outside_can_be_reached(sh, tmp_path, monkeypatch, network):
    (granted := tmp_path / "granted").mkdir()
    attempts = []
    with ExitStack() as stack:
        for kind in KINDS:
            names = [(granted, kind), (sh.folder, kind)]
            names += [("/", f"\0{uuid.uuid4()}")] if network == "host" else []
            for folder, name in names:
                monkeypatch.chdir(folder)  # a socket's address is short
                server = stack.enter_context(socket.socket(socket.AF_UNIX, getattr(socket, kind)))
                server.bind(name)
                ways = [f"socket(AF_UNIX, {kind}).connect({name!r})"]
                if kind == "SOCK_DGRAM":
                    ways += [f"socket(AF_UNIX, {kind}).sendto(b'x', {name!r})"]
                    ways += [f"socketpair(AF_UNIX, {kind})[0].sendto(b'x', {name!r})"]
                else:
                    server.listen()
                attempts += [f"os.chdir('{folder}'); print(outcome(lambda: {way}))" for way in ways]
        code = "\n".join([OUTCOME, "import os; socketpair()", *attempts])
        said = await sh.python(code, read=(str(granted),), network=network)
    assert said.split() == ["refused"] * len(attempts)


@with_landlock
@in_a_nursery
@pytest.mark.parametrize("network", ["allowlist", "host"])
async def test_a_command_reaches_its_own_sockets(sh, network):
    code = f"""
for kind in {", ".join(KINDS)}:
    for name in f"/tmp/{{kind}}", f"{{kind}}", f"\\0{uuid.uuid4()}{{kind}}":
        (server := socket(AF_UNIX, kind)).bind(name)
        kind == SOCK_DGRAM or server.listen()
        print(outcome(lambda: socket(AF_UNIX, kind).connect(name)))
"""
    assert (await sh.python(OUTCOME + code, network=network)).split() == ["reached"] * 9


@with_landlock
@in_a_nursery
@pytest.mark.parametrize("kept", [0, 1])
async def test_multiprocessing_works_whether_or_not_the_sandbox_is_kept(sh, monkeypatch, kept):
    monkeypatch.setattr(spares, "_MOST", kept)
    assert await sh.python(POOL, network="off") == "[1, 2]"


@with_landlock
@in_a_nursery
async def test_a_command_does_not_reach_the_socket_of_another(sh):
    serve = "from socket import *; s = socket(AF_UNIX); s.bind('s'); s.listen(); open('up', 'w'); s.accept()"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(sh, f'python3 -c "{serve}"')
        await sh("until [ -e up ]; do sleep 0.01; done")
        said = await sh.python(OUTCOME + "print(outcome(lambda: socket(AF_UNIX).connect('s')))")
        tasks.cancel_scope.cancel()
    assert said == "refused"


@pytest.mark.parametrize("sh", ["older kernel", "no capabilities"], indirect=True)
async def test_elsewhere_no_socket_can_be_made(sh):
    assert await sh.python(OUTCOME + "print(outcome(lambda: socket(AF_UNIX)))") == "refused"


async def test_files_can_be_renamed_and_linked_between_folders(sh):
    code = """
import os
for place in ".", "/tmp", os.environ["HOME"], "/dev/shm":
    os.chdir(place), os.makedirs("a/inner"), os.mkdir("b"), open("a/file", "w").close()
    os.link("a/file", "b/link"), os.rename("a/file", "b/file"), os.rename("a/inner", "b/inner")
    print(*sorted(os.listdir("b")))
"""
    assert (await sh.python(code)).splitlines() == ["file inner link"] * 4
