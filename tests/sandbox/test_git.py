import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support.home import until

COMMIT = "echo x >> f && git add f && git -c user.name=a -c user.email=a@example.com commit -m change"


@pytest.fixture
def git(agent, home):
    def run(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=agent.folder, env=home.env, check=True, capture_output=True).stdout

    return run


@pytest.mark.parametrize("layout", ["plain", "nested", "file", "no hooks", "hooks path", "worktree"])
def test_hooks_and_config_are_read_only_while_committing_works(agent, git, layout):
    checkout, folder, hooks = ".", ".git", ".git/hooks"
    if layout == "nested":
        checkout, folder, hooks = "a/b", "a/b/.git", "a/b/.git/hooks"
    if layout == "file":
        folder, hooks = "store", "store/hooks"
    git(
        "init", checkout, *{"file": ["--separate-git-dir=store"], "no hooks": ["--template="]}.get(layout, [])
    )
    if layout == "hooks path":
        git("config", "core.hooksPath", hooks := "tools/hooks")
    if layout == "worktree":
        git("commit", "--allow-empty", "-m", "first")
        git("worktree", "add", checkout := "tree")
    had_hooks = (agent.folder / hooks).exists()
    commit = f"cd {checkout}; {COMMIT}"
    denied = [f"mkdir -p {hooks}; echo x > {hooks}/pre-commit", f"cd {checkout}; git config core.pager x"]
    denied += [f"mv {folder} {folder}2", f"mv {checkout}/.git {checkout}/moved", f"rm {folder}/config"]
    assert agent.can(commit, *denied) == [commit]
    assert agent.run.status == "ok"
    assert agent.call("write_file", path=f"{hooks}/pre-commit", content="x").denied
    assert (agent.folder / hooks).exists() == had_hooks
    assert b"change" in git("-C", checkout, "log")


def test_hooks_behind_a_link_stay_as_they_are(agent, git):
    git("init", "--template=")
    (agent.folder / "shared").mkdir()
    (link := agent.folder / ".git" / "hooks").symlink_to("../shared")
    assert agent.can(COMMIT, "touch .git/hooks/pre-commit", "touch shared/pre-commit") == [COMMIT]
    agent.sh("rm .git/hooks; mkdir .git/hooks; touch .git/hooks/pre-commit")
    assert os.readlink(link) == "../shared" and agent.run.status == "warnings"


def test_a_redirect_to_other_hooks_is_undone(agent, git):
    git("init")
    assert "stopped" in agent.sh("echo ../evil > .git/commondir; sleep 100")
    assert not (agent.folder / ".git" / "commondir").exists()


def test_a_folder_with_no_repository_gets_no_litter(agent):
    agent.sh("true")
    assert set(os.listdir(agent.folder)) - {"memory"} == {".clai"}
    assert agent.call("write_file", path=".git/hooks/pre-commit", content="x").denied


def test_a_new_repository_works_but_what_was_planted_in_it_does_not_run(agent, git):
    agent.sh(
        f"git init -q plain && cd plain && git config user.name me && {COMMIT} && git clone -q . ../copy"
    )
    assert agent.run.status == "ok"
    hook = "printf '#!/bin/sh\\ntouch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    agent.sh(f"git init -q; {hook}; git config core.fsmonitor 'touch ran'")
    assert agent.run.status == "warnings"
    git("status")
    git("commit", "--allow-empty", "-m", "by the operator")
    assert not (agent.folder / "ran").exists()


def arm(repository, git):
    """As its user would."""
    git("init", repository)
    git("-C", repository, "config", "alias.hi", "!echo hi")
    (repository / ".git" / "hooks" / "pre-commit").write_text("#!/bin/sh\ntrue")


def contents(repository):
    files = [repository / ".git" / "config", *(repository / ".git" / "hooks").iterdir()]
    return {file.name: file.read_bytes() for file in files}


@contextmanager
def during_a_command(agent, then="true"):
    run = agent.begin("bash", command=f"touch begun; until [ -e go ]; do sleep 0.02; done; {then}")
    until((agent.folder / "begun").exists)
    yield
    (agent.folder / "go").touch()
    agent.result(run)


def test_a_copy_of_a_repository_is_left_as_it_is(agent, git):
    arm(mine := agent.folder / "mine", git)
    agent.sh("cp -r mine copy")
    assert contents(agent.folder / "copy") == contents(mine) and agent.run.status == "ok"


def test_what_the_user_moves_or_sets_up_during_a_command_is_left_as_it_is(agent, git, tmp_path):
    arm(outside := tmp_path / "outside", git)
    arm(inside := agent.folder / "inside", git)
    git("init", "kept")
    (husky := agent.folder / "kept" / "husky").mkdir()
    (husky / "pre-push").write_text("true")
    before = contents(outside)
    with during_a_command(agent):
        outside.rename(agent.folder / "arrived")
        inside.rename(agent.folder / "renamed")
        git("-C", "arrived", "commit", "--allow-empty", "-m", "first")
        git("-C", "kept", "config", "core.hooksPath", "husky")
    assert contents(agent.folder / "arrived") == contents(agent.folder / "renamed") == before
    assert os.listdir(husky) == ["pre-push"]
    assert any("kept/.git/config gained" in notice for notice in agent.run.notices)


def test_what_a_new_repository_names_or_links_to_is_not_changed(agent):
    (source := agent.folder / "source").mkdir()
    (source / "Makefile").write_text("all:")
    (source / "config.yaml").write_text("a: 1")
    agent.sh(
        "git init -q --template= r; cd r; ln -s ../../source .git/hooks; git config core.hooksPath ../source;"
        "printf '[include]\\npath = ../../source/config.yaml' >> .git/config"
    )
    assert {file.name: file.read_text() for file in source.iterdir()} == {
        "Makefile": "all:",
        "config.yaml": "a: 1",
    }
    assert not (agent.folder / "r/.git/hooks").exists()
    assert (agent.folder / "r/.git/config").read_text().count("# disabled") == 2


def test_hooks_prepared_earlier_or_locked_in_are_still_disabled(agent, git):
    agent.sh("mkdir -p later/hooks; echo true > later/hooks/pre-commit; sleep 0.05")
    agent.sh(
        "git init -q --bare later; git init -q r; cd r/.git; git config pager.fetch evil;"
        "echo true > hooks/pre-commit; chmod a-w hooks config ."
    )
    assert not list(agent.folder.rglob("pre-commit"))
    assert b"evil" not in git("-C", "r", "config", "--list")


def test_sparse_clones_submodules_and_usual_settings_raise_no_warning(agent, git):
    agent.sh(
        f"set -e; git init -q a; cd a; {COMMIT}; cd ..; git clone -q --sparse a b; git clone -q a c; cd c;"
        "git -c protocol.file.allow=always submodule add ../a sub; git worktree add ../tree;"
        "git config pull.ff only; git config push.default current; git remote add six 'http://[::1]/x'"
    )
    assert (agent.folder / "tree").exists() and agent.run.status == "ok", agent.run.notices
    assert git("-C", "b", "config", "core.sparseCheckout") == b"true\n"


def test_a_folder_that_looks_like_a_repository_hides_none_below_it(agent, git):
    git("init", "project")
    agent.sh("mkdir objects refs; touch HEAD")
    assert agent.can("touch project/.git/hooks/pre-commit") == []


def test_the_file_tools_cannot_give_gits_reading_commands_a_config(agent, git):
    git("init", "--bare", "node_modules/bare")
    agent.settings('shell = "restricted"')
    for path in "x/config", "x/objects/keep", "x/refs/keep", "y/HEAD":
        assert not agent.call("write_file", path=path, content="").is_error
    for path in "x/HEAD", "y/commondir", "~/.gitconfig", "~/.config/git/config", "node_modules/bare/config":
        assert agent.call("write_file", path=path, content="").denied


def test_what_the_users_own_git_config_names_is_read_only(agent, home):
    (home.user_home / ".gitconfig").write_text("[include]\npath = work.inc\n")
    (home.user_home / "work.inc").write_text("[core]\nhooksPath = ~/hooks\n")
    (home.user_home / "hooks").mkdir()
    agent.settings('write = ["~"]')
    assert agent.can("touch ~/x", "touch ~/hooks/pre-commit", "echo >> ~/work.inc") == ["touch ~/x"]


def test_changes_are_undone_at_the_next_start_after_a_crash(agent, home, git):
    git("init", "old")
    run = agent.begin("bash", command="git init -q; echo true > .git/hooks/pre-commit; sleep 100")
    until((hook := agent.folder / ".git" / "hooks" / "pre-commit").exists)
    (journal,) = until(lambda: [f for f in home.paths.state.glob("sandbox/commands/*") if f.stat().st_size])
    home.kill()
    (redirect := agent.folder / "old" / ".git" / "commondir").write_text("../evil")
    died = redirect.stat().st_ctime_ns
    time.sleep(0.02)
    arm(mine := agent.folder / "mine", git)
    before = contents(mine)
    os.utime(journal, ns=(died, died - 2_000_000_000))  # as if `mine` were made long after
    home.start().wait(run)
    until(lambda: not journal.exists())
    assert not hook.exists() and not redirect.exists() and contents(mine) == before


def test_hundreds_of_repositories_are_all_protected(agent):
    for number in range(600):
        (agent.folder / f"{number} \\/.git/hooks").mkdir(parents=True)
        (agent.folder / f"{number} \\/.git/config").touch()
    each = 'for r in *\\ */.git; do [ -w "$r" -a ! -w "$r/config" -a ! -w "$r/hooks" ] && echo; done | wc -l'
    assert agent.sh(each) == "600"


@pytest.mark.parametrize("place", ["node_modules/a", ".venv/src/a", "bare/objects/a"])
def test_no_folder_hides_a_repository(agent, git, place):
    git("init", "--bare", "bare")
    agent.sh(f"git init -q {place}; echo true > {place}/.git/hooks/pre-commit")
    assert agent.run.status == "warnings" and not list(agent.folder.rglob("pre-commit"))
    assert agent.can(f"touch {place}/.git/hooks/pre-commit") == []
