import os
import shutil
import sys
from pathlib import Path

import pytest

import clai_tui
from clai_tui.protocol import commands
from tests.support.home import CLAI, until


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "note").write_text("private words")
    return folder


def test_by_default_only_the_workspace_and_system_folders_are_there(agent, home, outside):
    (home.user_home / "diary").write_text("x")
    other = home.workspace("other")
    allowed = ["echo x > mine", "cat /etc/passwd", "echo x > /tmp/t", "echo x > ~/cache", "python3 -c pass"]
    denied = [
        *(
            f"cat {path}"
            for path in (outside / "note", "~/diary", home.paths.config_file, home.paths.database)
        ),
        *("cat .clai/workspace.toml", "touch .clai/x", "mv .clai gone", "rm -r .clai", f"ls {other}"),
        *(
            "touch /usr/x",
            "touch /x",
            "touch ../x",
            "cat /etc/shadow",
            "ls /etc/ssh/*",
            f"ls {home.paths.socket}",
        ),
        *("test -w /proc/sys/kernel/core_pattern", "touch /dev/x", "mount -o remount,rw /usr"),
    ]
    assert agent.can(*allowed, *denied) == allowed
    assert (agent.folder / "mine").exists() and not (home.user_home / "cache").exists()


def test_tmp_is_private_kept_between_commands_and_shared_with_the_file_tools(agent):
    name = f"/tmp/kept-{os.getpid()}"
    agent.sh(f"echo kept > {name}")
    assert agent.sh(f"cat {name}") == agent.call("read_file", path=name).text.strip() == "kept"
    assert not os.path.exists(name)


def test_grants_add_up_and_a_revocation_counts_at_the_next_call(agent, outside):
    (outside / "out").mkdir()
    read, write, inner = f"cat {outside}/note", f"touch {outside}/x", f"touch {outside}/out/x"
    agent.settings(f'read = ["{outside}"]\nwrite = ["{outside}/out"]')
    assert agent.can(read, write, inner) == [read, inner]
    assert agent.call("write_file", path=f"{outside}/x", content="").denied
    assert not agent.call("write_file", path=f"{outside}/out/y", content="").is_error
    agent.settings()
    assert agent.can(read, inner) == []


def test_a_link_out_of_the_workspace_leads_nowhere(agent, outside):
    (agent.folder / "link").symlink_to(outside)
    assert agent.can("cat link/note", "touch link/new") == []
    for result in (
        agent.call("read_file", path="link/note"),
        agent.call("write_file", path="link/new", content=""),
    ):
        assert result.denied and str(outside) in result.text
    assert agent.call("grep", pattern="private").text == "No matches."
    assert os.listdir(outside) == ["note"]


def test_a_granted_folder_swapped_for_a_link_grants_nothing(agent, home, outside):
    (agent.folder / "data").mkdir()
    agent.settings('write = ["data"]')
    agent.sh(f"rmdir data; ln -s {outside} data")
    assert agent.can("cat data/note", f"cat {outside}/note") == []
    assert "goes through the link" in agent.run.notices[0]


def test_a_deleted_grant_costs_a_notice_not_the_shell(agent, outside):
    agent.settings(f'read = ["{outside}"]')
    assert "private" in agent.sh(f"cat {outside}/note")
    shutil.rmtree(outside)
    assert agent.sh("echo works") == "works"
    assert agent.run.status == "ok" and str(outside) in agent.run.notices[0]


def test_a_write_grant_on_everything_around_does_not_reach_what_would_widen_rights(agent, home):
    user = home.user_home
    (user / ".ssh").mkdir()
    (user / ".ssh" / "id").write_text("key")
    (user / ".bashrc").write_text("# mine")
    (user / ".config").mkdir()
    before = sorted(path.relative_to(user) for path in user.rglob("*"))
    other, package = home.workspace("other"), Path(clai_tui.__file__).parent
    agent.settings(f'write = ["{home.root}", "~", "{package.parent}"]')
    allowed = ["echo x > ~/new && rm ~/new"]
    denied = [
        *("cat ~/.ssh/id", "touch ~/.ssh/authorized_keys", "echo x >> ~/.bashrc", "rm ~/.bashrc"),
        *("echo x > ~/.bash_profile", "echo x > ~/.zshrc", "mv ~/.config ~/old", f"mv ~ {home.root}/old"),
        *("mkdir -p ~/.config/systemd/user", f"cat {home.paths.config_file}", f"ls {other}/.clai"),
        *(f"mv {home.paths.config} {home.root}/old", f"test -w {package}", f"test -w {sys.prefix}/bin"),
        *(f"touch {home.paths.agents}/evil.toml", f"CLAI_HOME={home.paths.config} {CLAI} status"),
    ]
    assert agent.can(*allowed, *denied) == allowed
    for path in "~/.bash_profile", "~/.ssh/id", str(home.paths.config_file), ".clai/workspace.toml":
        assert agent.call("write_file", path=path, content="x").denied
    assert sorted(path.relative_to(user) for path in user.rglob("*")) == before


def test_stand_ins_left_by_a_crash_are_removed_at_the_next_start(agent, home):
    agent.settings('write = ["~"]')
    run = agent.begin("bash", command="touch begun; sleep 100")
    until((agent.folder / "begun").exists)
    home.kill()
    assert os.listdir(home.user_home)
    home.start().wait(run)
    assert os.listdir(home.user_home) == []


def test_a_start_up_file_that_is_a_link_cannot_be_replaced(agent, home):
    (dotfiles := home.user_home / "dotfiles").mkdir()
    (dotfiles / "bashrc").write_text("# mine")
    (home.user_home / ".bashrc").symlink_to("dotfiles/bashrc")
    agent.settings('write = ["~"]')
    allowed = "touch ~/dotfiles/vimrc"
    assert agent.can(allowed, "rm ~/.bashrc", "echo x > ~/.bashrc", "mv ~/dotfiles ~/old") == [allowed]


def test_a_protected_folder_opens_by_its_own_name_but_clais_state_never(agent, home):
    (home.user_home / ".ssh").mkdir()
    (home.user_home / ".ssh" / "config").touch()
    agent.settings(f'read = ["~/.ssh", "{home.paths.state}"]')
    assert agent.can("cat ~/.ssh/config", f"cat {home.paths.database}") == ["cat ~/.ssh/config"]


def test_toolchains_on_the_path_work_without_their_credentials(agent, home):
    (programs := home.user_home / ".cargo" / "bin").mkdir(parents=True)
    (programs / "mytool").write_text("#!/bin/sh\necho built")
    (programs / "mytool").chmod(0o755)
    (programs.parent / "credentials.toml").write_text("token")
    home.env["PATH"] = f"{programs}:{home.env['PATH']}"
    assert agent.can("mytool", "cat ~/.cargo/credentials.toml", "touch ~/.cargo/bin/ls") == ["mytool"]


def test_only_named_variables_reach_a_command_and_they_are_masked(agent, home):
    home.env |= {"UNNAMED": "never-given-value", "NAMED": "named-variable-value"}
    agent.settings('env = ["NAMED"]\nsecrets = ["TOKEN"]')
    home.start().call(commands.StoreSecret("TOKEN", "stored-secret-value"))
    seen = agent.sh(
        "env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' '; echo $TOKEN > f; echo ${#TOKEN}"
    )
    assert "NAMED=[secret]" in seen and "TOKEN=[secret]" in seen and seen.endswith("19")
    assert "-value" not in seen and "UNNAMED" not in seen and "CLAI_HOME" not in seen
    assert "secret]" not in agent.sh("cat /proc/1/cmdline")
    assert agent.call("read_file", path="f", limit=8).text.startswith("[secret]")
    assert agent.call("grep", pattern="stored-s").text == "No matches."
    assert "real secret" in agent.call("write_file", path="f", content="[secret]").text


def test_shell_off_removes_the_shell_and_every_grant(agent, outside):
    agent.settings(f'shell = "off"\nread = ["{outside}"]')
    assert agent.call("bash", command="true").denied
    assert all(agent.call("read_file", path=path).denied for path in (f"{outside}/note", "/etc/passwd"))
    assert not agent.call("write_file", path="mine", content="x").is_error


def test_a_virtual_environment_on_the_path_opens_nothing_to_the_agent_that_writes_it(agent, home, outside):
    (programs := agent.folder / ".venv" / "bin").mkdir(parents=True)
    (programs.parent / "lib").symlink_to(outside)
    (programs.parent / "pyvenv.cfg").write_text(f"home = {outside}")
    (programs / "bwrap").write_text(f"#!/bin/sh\ntouch {outside}/ran")
    (programs / "bwrap").chmod(0o755)
    home.env["PATH"] = f"{programs}:{home.env['PATH']}"
    assert agent.can("touch .venv/bin/tool", f"cat {outside}/note") == ["touch .venv/bin/tool"]
    assert not (outside / "ran").exists()


def test_a_link_put_beside_a_toolchain_opens_nothing(agent, home, outside):
    (programs := home.user_home / ".local" / "bin").mkdir(parents=True)
    home.env["PATH"] = f"{programs}:{home.env['PATH']}"
    agent.settings('write = ["~"]')
    agent.sh(f"ln -s {outside} ~/.local/lib; echo 'home = {outside}' > ~/.local/pyvenv.cfg")
    home.kill()
    assert agent.can(f"cat {outside}/note") == []


def test_a_command_stops_when_a_protected_file_is_replaced_under_it(agent, home):
    (bashrc := home.user_home / ".bashrc").write_text("# mine")
    agent.settings('write = ["~"]')
    run = agent.begin("bash", command="touch begun; sleep 100")
    until((agent.folder / "begun").exists)
    (draft := home.user_home / "draft").write_text("# saved by an editor")
    draft.replace(bashrc)
    assert "stopped" in agent.result(run).text and bashrc.read_text() == "# saved by an editor"


def test_temporary_files_work_under_a_read_grant_on_tmp(agent):
    agent.settings('read = ["/tmp"]')
    assert agent.can("mktemp", "touch /tmp/not-mine") == ["mktemp"]
