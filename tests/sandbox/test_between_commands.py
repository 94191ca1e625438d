"""What is kept from one command to the next, to save time, changes nothing that a command can do."""

import os
import shutil
from pathlib import Path

import anyio
import psutil
import pytest

from clai_tui.sandbox import folder_tree, protected, toolchains
from clai_tui.sandbox.policy import Policy
from tests.support.home import until

pytestmark = pytest.mark.anyio


async def test_a_command_has_no_privilege_and_no_stray_descriptor(sh):
    lines = await sh("grep -hE '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status /proc/1/status")
    found = {(name[:3], int(value, 16)) for name, value in map(str.split, lines.splitlines())}
    assert found == {("Cap", 0), ("NoN", 1), ("Sec", 2)}
    assert (await sh("ls /proc/$$/fd; true")).split() == ["0", "1", "2"]
    assert await sh("[ -w /proc/sys/kernel/hostname ] || umount /proc 2>/dev/null || echo no") == "no"


async def test_a_command_cannot_leave_the_namespace_whose_mounts_pin_guarded_names(sh):
    assert "not permitted" in await sh("unshare --user true")
    assert "not permitted" in await sh("unshare --mount true")
    assert "permi" in await sh(f"{shutil.which('bwrap', path=os.defpath)} --unshare-user true")  # by clone
    assert await sh.python("import threading; threading.Thread(target=print, args=[1]).start()") == "1"


@pytest.mark.parametrize("sh", ["nursery"], indirect=True)
async def test_a_command_runs_though_the_process_that_waited_for_it_was_killed(sh):
    def waiting():
        inside = psutil.Process().children(recursive=True)
        return [p for p in inside if Path(f"/proc/{p.pid}/oom_score_adj").read_text() == "1000\n"]

    before = until(lambda: len(found := waiting()) == 1 and found)
    before[0].kill()
    until(lambda: not before[0].is_running())
    assert await sh("echo runs") == "runs"


async def test_a_command_finds_nothing_of_the_one_before(sh):
    await sh("ipcmk -Q; setsid sleep 100 & kill -STOP 1; kill -INT 1")
    assert await sh("echo /proc/[0-9]*") == "/proc/1 /proc/2"
    assert await sh("wc -l < /proc/sysvipc/msg") == "1"
    await sh("sleep 100", timeout=0.01)
    assert await sh("echo /proc/[0-9]*") == "/proc/1 /proc/2"


async def test_a_command_cannot_choose_what_the_next_sandboxs_python_loads(sh, home, monkeypatch):
    if (python := Path(protected.interpreter())).is_relative_to("/usr") or len(python.parents) < 4:
        pytest.skip("this Python cannot lie in a home")
    monkeypatch.setenv("HOME", str(python.parents[2]))
    sh.sandbox.policy = Policy(home.paths)
    for folder in python.parents[:2]:  # where it looks for a ._pth file and for pyvenv.cfg
        assert await sh(f"[ -w ~ -a ! -w {folder} ] && echo closed") == "closed"


async def test_a_home_inside_a_system_folder_is_private_but_for_its_toolchains(sh, tmp_path, monkeypatch):
    (prefix := tmp_path / "opt" / "account" / "tools").mkdir(parents=True)
    (prefix / "bin").mkdir(), (prefix / "lib").mkdir(), (prefix.parent / "diary").touch()
    monkeypatch.setattr(toolchains, "SYSTEM_FOLDERS", (*toolchains.SYSTEM_FOLDERS, f"{tmp_path}/opt"))
    monkeypatch.setenv("HOME", str(prefix.parent))
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.defpath}")
    sh.sandbox.policy = Policy(sh.sandbox.paths)
    assert await sh("cd && touch new && test ! -e diary && echo tools/*") == "tools/bin tools/lib"


async def test_commands_at_the_same_time_do_not_meet(sh):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(sh, "readlink /proc/self/ns/{net,pid,ipc} > a; until [ -e b ]; do sleep 0.01; done")
        second = await sh(
            "until [ -s a ]; do sleep 0.01; done; readlink /proc/self/ns/{net,pid,ipc}; touch b"
        )
    assert set(second.split()).isdisjoint((sh.folder / "a").read_text().split())


async def test_a_change_of_policy_counts_at_the_next_command(sh):
    look = "[ -d /var ] && echo open || echo closed"
    assert [await sh(look, read=read) for read in ((), ("/",), ("/",), ())] == [
        "closed",
        "open",
        "open",
        "closed",
    ]
    network = "readlink /proc/self/ns/net"
    assert await sh(network, network="host") == os.readlink("/proc/self/ns/net") != await sh(network)


async def test_a_grant_moved_within_the_private_home_is_back_for_the_next_command(sh, home, monkeypatch):
    (granted := home.user_home / "a" / "b").mkdir(parents=True)
    (granted / "note").write_text("here")
    monkeypatch.setenv("HOME", str(home.user_home))
    sh.sandbox.policy = Policy(home.paths)
    assert await sh("mv ~/a ~/moved && cat ~/moved/b/note", read=("~/a/b",)) == "here"
    assert await sh("cat ~/a/b/note", read=("~/a/b",)) == "here"


async def test_a_repository_made_again_with_the_same_inodes_is_protected(sh):
    for _ in range(3):
        sh.add_repository("r")
        assert await sh("[ -w r/.git/config -o -w r/.git/hooks ] || echo closed") == "closed"
        shutil.rmtree(sh.folder / "r")


async def test_a_large_workspace_is_searched_again_as_soon_as_it_changes(sh):
    for number in range(150):
        (sh.folder / "deep" / str(number)).mkdir(parents=True)
    await sh("true"), await sh("true")
    sh.add_repository("deep/7")
    assert await sh("[ -w deep/7/.git/hooks ] || echo closed") == "closed"
    await sh("true"), await sh("git init -q deep/8/new; echo true > deep/8/new/.git/hooks/pre-commit")
    assert "Disabled the new git hook" in sh.warnings[0]


async def test_a_command_that_puts_folders_past_the_search_is_warned_of(sh, monkeypatch):
    monkeypatch.setattr(folder_tree, "MOST_FOLDERS", 20)
    await sh("mkdir $(seq 30)")
    assert "were not checked for git hooks" in sh.warnings[0]
