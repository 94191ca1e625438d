"""Two runtimes, linked by OpenSSH's own client and server on loopback."""

import os
import pty
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from clai_tui.protocol import hosts
from clai_tui.protocol.errors import Unavailable
from tests.interop.conftest import INSTALLED
from tests.support.home import CLAI, until
from tests.support.hosts import ASKING, Box, approve_from_afar, move_through_a_cut, watch_through_a_cut

BIN = INSTALLED / "ssh/bin"


def new_key(file):
    subprocess.run([BIN / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file], check=True, env={})
    return file.with_suffix(".pub").read_text()


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def box(home, model, tmp_path):
    """sshd sees a passwd file of its own, so it needs no root and knows no real user's home."""
    assert BIN.exists(), "run scripts/install-interop first"
    box = Box(root := tmp_path / "box", model, home)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (root / "known_hosts").write_text(f"box {new_key(root / 'host_key')}")
    (root / "authorized").write_text(new_key(root / "key"))
    (root / "group").write_text("ops:x:1234:\n")
    (root / "passwd").write_text(f"ops:x:1234:1234::{box.user_home}:{shutil.which('bash')}\n")
    (box.user_home / ".bashrc").write_text(
        'printf "Welcome!\\n\\377 no newline"; echo "You have mail." >&2\n'
    )
    variables = " ".join(f'"{name}={value}"' for name, value in box.env.items())
    (root / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {root}/host_key\nAuthorizedKeysFile {root}/authorized\n"
        f"PidFile none\nStrictModes no\nPerSourcePenalties no\nSetEnv {variables}\n"
    )
    (root / "ssh_config").write_text(
        f"Host box\nHostName 127.0.0.1\nPort {port}\nUser ops\nHostKeyAlias box\nIdentityFile {root}/key\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {root}/known_hosts\n"
        "GlobalKnownHostsFile none\nRequestTTY force\nRemoteCommand tmux attach\n"
    )
    box.reach_by(f'exec {BIN}/ssh -F {root}/ssh_config "$@"')
    command = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--dev", "/dev", "--die-with-parent"]
    command += ["--unshare-user", "--uid", "1234", "--gid", "1234"]
    command += ["--ro-bind", root / "passwd", "/etc/passwd", "--ro-bind", root / "group", "/etc/group"]
    command += [BIN / "sshd", "-D", "-f", root / "sshd_config", "-E", root / "sshd.log"]
    with subprocess.Popen(command, env={}) as server:
        try:
            until(lambda: listens(port) or server.poll() is not None, "sshd")
            assert server.poll() is None, (root / "sshd.log").read_text()
            yield box
        finally:
            home.kill()
            box.kill()
            server.kill()


def test_an_approval_a_cut_link_and_a_terminal(home, box):
    folder = box.workspace("site", ASKING)
    box.join()
    approve_from_afar(home, box)
    watch_through_a_cut(home, box)

    ours, theirs = pty.openpty()
    command = [CLAI, "terminal", "-w", "box/site", "shell", "--", "-c", "tty >'on a $terminal'"]
    subprocess.run(command, env=home.env, stdin=theirs, stdout=theirs, stderr=theirs, timeout=60, check=True)
    os.close(ours), os.close(theirs)
    assert (folder / "on a $terminal").read_text().startswith("/dev/pts/")


def test_what_ssh_refuses_is_explained(home, box):
    home.start()
    changed = f"box {new_key(box.root / 'another')}"
    for file, text, words in (
        (box.root / "known_hosts", changed, "host key has changed"),
        (box.root / "known_hosts", "", "not known yet"),
        (box.root / "authorized", "", "cannot type a password"),
    ):
        good = file.read_text()
        file.write_text(text)
        assert words in home.clai("host", "add", "box", "box", code=1).stderr
        file.write_text(good)
    with pytest.raises(Unavailable, match="not found there"):
        home.call(hosts.AddHost("box", "box", "~/nowhere/clai"))


@pytest.mark.parametrize(
    ("outward", "routes"),
    [
        (True, ("write_transfer", "unpack_transfer", "close_transfer")),
        (False, ("hold_workspace", "pack_transfer", "read_transfer", "close_transfer")),
    ],
)
def test_a_move_is_interrupted_at_each_step(home, box, outward, routes):
    box.join()
    for route in routes:
        move_through_a_cut(home, box, outward, route, "before")
        move_through_a_cut(home, box, outward, route, "after", crash=True)
