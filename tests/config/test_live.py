import os
import shutil
import sys

import anyio
import pytest

from clai_tui.config import live
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import Conflict, NotFound, UsageError

LOCKED_DOWN = 'title = "Safe"\n[agent]\nshell = "off"\n'


def after(target, name="s"):
    return f'[schedules.{name}]\nprompt = "go"\nafter = "{target}"\n'


def test_a_bare_folder_is_a_workspace_with_defaults(files):
    for name in ("my notes", ".hidden"):
        (files.paths.workspaces / name).mkdir()
    (files.paths.workspaces / "README").write_text("")
    assert list(files.config.known) == ["my notes"]
    assert files.workspace("my notes").settings == WorkspaceSettings()
    assert files.workspace("my notes").problem is None


@pytest.mark.parametrize("name", ["wrok", "", "..", "work/.clai", "a\0", "x" * 5000], ids=lambda n: n[:9])
def test_an_unknown_workspace_gets_a_suggestion(files, name):
    files.write()
    with pytest.raises(NotFound, match=r"work\b"):
        files.workspace(name)


def test_edits_of_the_same_size_within_one_clock_tick_all_count(files):
    for number in range(10, 60):
        files.write(f'title = "{number}"')
        assert files.workspace().settings.title == str(number)


def test_a_broken_file_stops_only_its_workspace_and_keeps_its_last_good_settings(files):
    file = files.write(LOCKED_DOWN)
    files.write("", "other")
    files.workspace()
    files.write("# oops\n[agent\n")
    for _ in range(2):
        assert files.workspace().problem.startswith(f"{file}:2: not valid TOML")
        assert files.workspace().settings.agent.shell == "off"
        assert files.workspace("other").problem is None
        files.restart()
    files.write(LOCKED_DOWN)
    assert files.workspace().problem is None


def test_a_file_that_was_never_good_grants_nothing(files):
    files.write("[agent")
    assert files.workspace().problem
    assert (files.workspace().team["main"].shell, files.workspace().team["main"].network) == ("off", "off")


def test_a_broken_config_file_keeps_the_last_good_one_or_enables_nothing(files):
    files.write('[agent]\nmodel = "local:x"')
    assert files.config.home().enabled
    files.paths.config_file.write_text('\ndefault_model = "gone:x"')
    assert "local" in files.config.home().providers
    assert files.config.home_problem().startswith(f"{files.paths.config_file}:2: ")
    assert files.heard == [None]
    assert not files.restart().home().enabled
    assert files.workspace().problem is None


def test_no_config_file_means_the_defaults(files):
    files.paths.config_file.unlink()
    assert files.config.home().enabled and files.config.home_problem() is None


@pytest.mark.parametrize("left", [None, "", LOCKED_DOWN[:15], LOCKED_DOWN[:20]])
def test_a_save_in_progress_changes_nothing(files, left):
    file = files.write(LOCKED_DOWN)
    before = files.workspace()
    file.unlink() if left is None else files.write(left)
    assert files.workspace() == before and files.heard == []
    with pytest.raises(Conflict, match="is saving"):
        files.edit(Change(("title",), "Mine"))
    files.write(LOCKED_DOWN.replace("Safe", "Saved"))
    assert files.workspace().settings.title == "Saved"


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_valid_first_half_does_not_count_while_the_file_is_open(files):
    file = files.write(LOCKED_DOWN)
    files.workspace()
    with file.open("w") as editor:
        editor.write('title = "New"\n')
        editor.flush()
        assert files.workspace().settings.agent.shell == "off"
        editor.write('[agent]\nshell = "restricted"\n')
    assert files.workspace().settings.agent.shell == "restricted"


def test_deleting_a_last_line_counts_at_once_if_it_revokes_and_soon_if_it_grants(files):
    files.write(LOCKED_DOWN + 'read = ["/srv"]\n')
    files.workspace()
    files.write(LOCKED_DOWN)
    assert files.workspace().settings.agent.read == ()
    files.write('title = "Safe"\n')
    files.workspace()
    files.let_time_pass()
    assert files.workspace().settings.agent.shell == "ask"


@pytest.mark.parametrize("state", ["gone", "empty"])
def test_a_file_that_stays_lost_stops_the_workspace_even_after_a_restart(files, state):
    file = files.write(LOCKED_DOWN)
    files.workspace()
    file.unlink() if state == "gone" else files.write("")
    files.let_time_pass()
    for _ in range(2):
        assert f"is {state}" in files.workspace().problem
        assert files.workspace().settings.agent.shell == "off"
        with pytest.raises(UsageError, match=state):
            files.edit(Change(("title",), "Mine"))
        files.restart()
    files.write("# defaults\n")
    assert (files.workspace().problem, files.workspace().settings) == (None, WorkspaceSettings())


def test_a_library_file_reaches_and_stops_only_the_workspaces_that_use_it(files):
    critic = files.paths.agent_file("critic")
    files.write('[team.critic]\ncontext = "Only nginx."\nread = ["/b"]')
    files.write("[team.critic]\nenabled = false", "other")
    assert "critic" in files.workspace().problem
    critic.write_text('instructions = "Review."\nread = ["/a"]')
    assert files.workspace().team["critic"].instructions == "Review.\n\nOnly nginx."
    assert files.workspace().team["critic"].read == ("/a", "/b")
    critic.write_text("\nshell = 1")
    assert files.workspace().problem.startswith(f"{critic}:2: ")
    critic.unlink()
    files.let_time_pass()
    assert files.workspace().problem.startswith(f"{critic}: is gone")
    assert files.workspace("other").problem is None
    assert set(files.heard) == {"work"}


def test_adding_the_missing_provider_starts_the_workspace(files):
    files.write('[agent]\nmodel = "cloud:x"')
    assert files.workspace().problem
    files.paths.config_file.write_text('[providers.cloud]\nkind = "anthropic"')
    files.config.poll()
    assert files.config.known["work"].problem is None
    assert files.heard == [None, "work"]


def test_a_cycle_stops_the_workspace_that_closes_it_until_it_is_opened(files):
    files.write('[schedules.s]\nprompt = "go"\nevery = "1h"', "a")
    files.write(after("a/s"), "b")
    files.write(after("b"), "c")
    assert not any(workspace.problem for workspace in files.config.known.values())
    with pytest.raises(UsageError, match="a/s after c/s after b/s after a/s"):
        files.edit(Change(("schedules", "s", "after"), "c/s"), name="a")
    files.write(after("c"), "a")
    assert "cycle" in files.workspace("a").problem
    assert [name for name, workspace in files.restart().known.items() if workspace.problem] == ["a"]
    files.write("# nothing", "c")
    assert files.workspace("a").problem is None


def test_schedules_may_follow_each_other_within_and_across_workspaces(files):
    files.write('[schedules.first]\nprompt = "go"\nevery = "1h"\n' + after("b/s", "last"), "a")
    files.write(after("a/first") + after("b/s", "t"), "b")
    assert [workspace.problem for workspace in files.config.known.values()] == [None, None]


@pytest.mark.anyio
async def test_watching_reports_what_appears_changes_and_goes_despite_a_failing_listener(files, monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 0.005)
    known = files.config.known
    files.config.listeners.insert(0, lambda name: 1 / 0)

    async def until(check):
        with anyio.fail_after(30):
            while not check():
                await anyio.sleep(0.005)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(files.config.watch)
        files.write('title = "One"')
        await until(lambda: "work" in known)
        files.let_time_pass()
        files.write('title = "Second"')
        await until(lambda: known["work"].settings.title == "Second")
        shutil.rmtree(files.paths.workspaces / "work")
        await until(lambda: not known)
        tasks.cancel_scope.cancel()
    assert files.heard == ["work"] * 3


def test_an_idle_poll_does_bounded_work_and_every_workspace_gets_its_turn(files, monkeypatch):
    monkeypatch.setattr(live, "FILES_PER_POLL", 5)
    for number in range(40):
        files.write("", f"w{number}")
    files.let_time_pass()
    config, looked_at, real_stat = files.config, [], os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path: looked_at.append(path) or real_stat(path))
        config.poll()
    assert len(looked_at) <= 5 + 2
    for number in range(40):
        files.write('title = "New"', f"w{number}")
    for _ in range(8):
        config.poll()
    assert len(set(files.heard)) == 40


@pytest.mark.skipif(os.getuid() == 0, reason="root reads every file")
def test_an_unreadable_file_stops_the_workspace(files):
    files.write(LOCKED_DOWN).parent.chmod(0)
    assert "Permission denied" in files.workspace().problem
    files.paths.workspace_file("work").parent.chmod(0o700)
    assert files.workspace().problem is None
