import socket
import subprocess
from contextlib import ExitStack

from clai_tui.config.paths import Paths
from clai_tui.sandbox.own_programs import confined
from tests.support.own_programs import working_sandbox


def test_a_helper_program_reaches_only_what_it_is_given(tmp_path):
    sandbox = working_sandbox(Paths.under(tmp_path / "clai"))
    for name in ("shown", "hidden", "open"):
        (tmp_path / name).write_text(name)

    def can(statement, **rights):
        with ExitStack() as stack:
            launch = confined(sandbox, "timeit", stack, **rights)
            command = [*launch.arguments, "-n1", "-r1", "import clai_tui, socket", statement]
            return not subprocess.run(command, pass_fds=launch.descriptors, env={}).returncode

    given = {"read": [f"{tmp_path}/shown"], "write": [f"{tmp_path}/open"]}
    assert can(f"open('{tmp_path}/shown'); open('{tmp_path}/open', 'w')", **given)
    assert not can(f"open('{tmp_path}/hidden')", **given)
    assert not can(f"open('{tmp_path}/shown', 'w')", **given)
    assert not can("open('/dev/shm/x', 'w')")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"socket.create_connection({server.getsockname()})"
        assert can(connect, network=True) and not can(connect)
