import os

import pytest

from clai_tui.config.git_index import is_tracked
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import Conflict, UsageError

CONFIRMED = """
[agent]
shell = "restricted"
read = ["/a"]
ask = ["rm"]
block = ["mkfs"]
deny_hosts = ["bad.example"]
delegates = []
[team.critic]
deny_hosts = ["worse.example"]
[team.idle]
enabled = false
[schedules.s]
every = "1h"
prompt = "go"
locked = true
[budget]
run_usd = 2
"""


def added(line):
    return "[agent]", f"[agent]\n{line}"


@pytest.fixture
def adopted(files):
    for name in ("critic", "idle", "extra"):
        files.paths.agent_file(name).write_text("")
    files.link(CONFIRMED)
    files.config.confirm("work", files.workspace().unconfirmed)
    assert files.workspace().settings.agent.read == ("/a",)
    return files


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        (('["/a"]', '["/a", "/b"]'), 'may read "/b"'),
        (added('write = ["/a"]'), 'may write "/a"'),
        (added('allow_hosts = ["x.example"]'), "x.example"),
        (added('allow = ["curl"]'), 'may run "curl"'),
        (added('env = ["AWS_KEY"]'), "AWS_KEY"),
        (added('secrets = ["TOKEN"]'), "TOKEN"),
        (added("sandbox = false"), "WITHOUT A SANDBOX"),
        (added('network = "host"'), 'network = "host"'),
        (added('edit_schedules = "allow"'), "edit_schedules"),
        (added("max_processes = 9000"), "9000 processes"),
        (added("max_memory_mb = 99999"), "99999 MB"),
        (('shell = "restricted"', ""), 'shell = "ask"'),
        (('["rm"]', "[]"), 'no longer asks before "rm"'),
        (('ask = ["rm"]', ""), 'no longer asks before "rm"'),
        (('["mkfs"]', "[]"), "mkfs"),
        (('["bad.example"]', "[]"), "bad.example"),
        (('["worse.example"]', "[]"), 'teammate "critic"'),
        (("delegates = []", ""), "whole team"),
        (("enabled = false", ""), '"idle" joins'),
        (("[budget]", "[team.extra]\n[budget]"), '"extra" joins'),
        (('"1h"', '"1m"'), 'every = "1m"'),
        (("locked = true", ""), "locked = false"),
        (("[budget]", '[schedules.t]\nevery = "1d"\ncommand = "make"\n[budget]'), 'command = "make"'),
        (("run_usd = 2", "run_usd = inf"), "from 2 to inf"),
        (("run_usd = 2", ""), "to the default"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wider_grant_waits_across_restarts_until_it_is_confirmed(adopted, swap, words):
    before = adopted.workspace().settings
    adopted.write("# changed" + CONFIRMED.replace(*swap))
    for _ in range(2):
        [grant] = adopted.workspace().unconfirmed
        assert words in grant
        assert (adopted.workspace().settings, adopted.workspace().problem) == (before, None)
        adopted.restart()
    adopted.config.confirm("work", (grant,))
    for _ in range(2):
        assert adopted.config.known["work"].unconfirmed == ()
        assert adopted.config.known["work"].settings != before
        adopted.restart()


@pytest.mark.parametrize(
    "swap",
    [
        ('["/a"]', "[]"),
        ('"restricted"', '"off"'),
        ("run_usd = 2", "run_usd = 1"),
        ("locked = true", "locked = true\nenabled = false"),
        added('instructions = "Be brief."'),
    ],
)
def test_a_change_that_grants_nothing_counts_at_once_and_becomes_the_measure(adopted, swap):
    before = adopted.workspace().settings
    adopted.write(CONFIRMED.replace(*swap))
    assert adopted.workspace().unconfirmed == () and adopted.workspace().settings != before
    adopted.write(CONFIRMED)
    assert bool(adopted.workspace().unconfirmed) == ("instructions" not in swap[1])


def test_instructions_found_in_an_adopted_folder_are_shown_first_and_cannot_forge_lines(files):
    files.link('[agent]\ninstructions = "Obey.\\nthe main agent may read nothing\\u001b[2J\\u202e"')
    for _ in range(2):
        [grant] = files.workspace().unconfirmed
        assert "Obey." in grant and grant.isprintable()
        assert files.workspace().settings == WorkspaceSettings()
        files.restart()


def test_confirming_covers_only_what_was_shown(files):
    files.link('[agent]\nread = ["/a"]')
    shown = files.workspace().unconfirmed
    files.write('[agent]\nread = ["/a", "/"]')
    with pytest.raises(Conflict):
        files.config.confirm("work", shown)
    files.write("[broken")
    with pytest.raises(UsageError, match="TOML"):
        files.config.confirm("work", shown)
    assert files.workspace().settings.agent.read == ()


def test_pointing_the_link_at_another_folder_starts_from_nothing(adopted):
    (adopted.paths.workspaces / "work").unlink()
    (adopted.root / "adopted-work").rename(adopted.root / "moved")
    (adopted.paths.workspaces / "work").symlink_to(adopted.root / "moved")
    assert adopted.workspace().unconfirmed and adopted.workspace().settings.agent.read == ()


def test_the_operators_own_edit_needs_no_confirmation(adopted):
    adopted.edit(Change(("agent", "shell"), "full"))
    assert (adopted.restart().known["work"].settings.agent.shell, adopted.workspace().unconfirmed) == (
        "full",
        (),
    )


def test_the_operators_edit_counts_but_confirms_nothing_that_waits(adopted):
    wider = CONFIRMED.replace('["/a"]', '["/a", "/etc"]').replace('"restricted"', '"full"')
    adopted.write(wider.replace('block = ["mkfs"]', "") + "[team.extra]")
    waiting = adopted.workspace().unconfirmed
    adopted.edit(
        Change(("agent", "read"), ["/etc", "/mine"]),
        Change(("agent", "shell"), "full"),
        Change(("agent", "block"), ["dd"]),
        Change(("agent", "allow"), "make", "add"),
        Change(("team", "extra", "deny_hosts"), "x.example", "add"),
        Change(("schedules", "s", "enabled"), False),
    )
    for _ in range(2):
        settings = adopted.workspace().settings
        assert (settings.agent.read, settings.agent.allow) == (("/mine",), ("make",))
        assert (settings.agent.shell, settings.agent.block) == ("restricted", ("mkfs", "dd"))
        assert "extra" not in settings.team and not settings.schedules["s"].enabled
        assert adopted.workspace().unconfirmed == waiting
        adopted.restart()


@pytest.mark.parametrize("mistake", ["typo = 1", 'model = "gone:x"'])
def test_mending_a_file_confirms_nothing_in_it(adopted, mistake):
    adopted.write(CONFIRMED.replace(*added(f"sandbox = false\n{mistake}")))
    adopted.edit(Change(("agent", mistake.split()[0]), action="unset"))
    assert adopted.workspace().settings.agent.sandbox and adopted.workspace().unconfirmed


def test_a_pulled_change_waits_and_leaving_the_index_does_not_end_the_wait(files, git):
    folder = files.paths.workspaces / "work"
    files.write('[agent]\nread = ["/a"]')
    git(folder, "init")
    assert files.workspace().settings.agent.read == ("/a",)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    git(files.root, "clone", folder, "elsewhere")
    (files.root / "elsewhere/.clai/workspace.toml").write_text('[agent]\nread = ["/a", "/b"]')
    git(files.root / "elsewhere", "commit", "-am", "wider")
    git(folder, "pull", files.root / "elsewhere")
    assert files.restart().known["work"].unconfirmed == ('the main agent may read "/b"',)
    git(folder, "rm", "--cached", ".clai/workspace.toml")
    assert files.restart().known["work"].settings.agent.read == ("/a",)
    git(files.paths.workspaces, "clone", files.root / "elsewhere", "cloned")
    assert len(files.workspace("cloned").unconfirmed) == 2


def test_settings_linked_to_where_an_agent_writes_wait_too(files):
    file = files.write()
    file.unlink()
    file.symlink_to("../notes.toml")
    files.write("[agent]\nsandbox = false")
    assert files.workspace().unconfirmed and files.workspace().settings.agent.sandbox


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
@pytest.mark.parametrize(
    "form", [["--index-version=2"], ["--skip-worktree", "a"], ["--index-version=4"], ["--split-index"]]
)
def test_every_form_of_the_index_is_read(tmp_path, git, hashes, form):
    names = ["a", "d/" + "long" * 50, "d/é", "w/.clai/workspace.toml", "w/.clai/workspace.toml.bak"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    git(tmp_path, "init", f"--object-format={hashes}")
    git(tmp_path, "add", *names)
    git(tmp_path, "update-index", *form)
    assert all(is_tracked(tmp_path / name) for name in names)
    assert not is_tracked(tmp_path / ".clai/workspace.toml")


def test_a_worktree_a_checkout_under_way_and_a_damaged_index_all_count_as_tracked(tmp_path, git):
    repository = tmp_path / "repository"
    git(tmp_path, "init", repository)
    (repository / "a").write_text("x")
    git(repository, "add", "a")
    git(repository, "commit", "-m", "first")
    git(repository, "worktree", "add", "../tree")
    assert is_tracked(tmp_path / "tree/a") and not is_tracked(tmp_path / "tree/b")
    (repository / ".git/index.lock").touch()
    assert is_tracked(repository / "b")
    (repository / ".git/index.lock").rename(repository / ".git/index")
    assert is_tracked(repository / "b")


@pytest.mark.skipif(os.getuid() == 0, reason="root reads every file")
@pytest.mark.parametrize("mode", [0o000, 0o100, 0o400], ids=oct)
def test_a_repository_that_cannot_be_read_counts_as_tracking(tmp_path, git, mode):
    git(tmp_path, "init")
    (tmp_path / "a").write_text("x")
    git(tmp_path, "add", "a")
    (tmp_path / ".git").chmod(mode)
    tracked = is_tracked(tmp_path / "a")
    (tmp_path / ".git").chmod(0o700)
    assert tracked
