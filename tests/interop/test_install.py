import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from clai_tui.protocol.version import VERSION
from tests.interop.installed import (
    AS_USER,
    NEWEST,
    OLDEST,
    UserHome,
    build,
    copy_source,
    give_to_user,
    make_newer,
)
from tests.support import tmux
from tests.support.home import results, until
from tests.support.model import bash, call

WHEEL, NEWER_WHEEL = (f"clai_tui-{version}-py3-none-any.whl" for version in (VERSION, "99.0.0"))


@pytest.fixture(scope="module")
def place():
    """Unlike pytest's own folders, one that another user can enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (folder := Path(name)).chmod(0o755)
        build(copy_source(folder / "source"), folder / "dist")
        make_newer(newer := copy_source(folder / "newer-source"))
        build(newer, folder / "newer")
        give_to_user(folder)
        yield folder


@pytest.fixture
def user(place, model):
    home = UserHome(Path(tempfile.mkdtemp(dir=place)), model, place / "cache")
    shutil.copytree(place / "dist", home.root / "dist")
    give_to_user(home.root)
    yield home
    home.kill()


def do_the_main_job(user):
    """A scheduled agent reads a granted log in the sandbox, has a teammate check, and leaves a report."""
    (logs := user.root / "logs").mkdir()
    (logs / "access.log").write_text("200\n504\n502\n")
    user.model.on(
        "Find errors",
        bash(f"grep -c ^50 {logs}/access.log; ls {user.paths.state}"),
        call("delegate", agent="reviewer", task="Confirm the count."),
        lambda prompt: call("write_file", path="report.md", content=prompt.texts("tool")[0]),
        "The checkout failed twice.",
    )
    user.clai("new", "logs", "--read", logs)
    user.clai("agent", "add", "-w", "logs", "reviewer")
    user.clai("schedule", "add", "-w", "logs", "errors", "15m", "Find errors.")
    run = user.json("wait", user.clai("schedule", "run", "-w", "logs", "errors").stdout.strip())
    assert (run["status"], run["output"]) == ("ok", "The checkout failed twice.")
    report = (user.paths.workspaces / "logs/report.md").read_text()
    assert report.startswith("2\n") and "clai.db" not in report
    assert psutil.Process(user.pid).uids().effective != 0
    assert until(lambda: user.json("recall", "-w", "logs", "failing checkouts"))


def test_the_wheel_holds_every_file_of_the_package(place):
    source = place / "source"
    files = {str(file.relative_to(source)) for file in source.glob("clai_tui/**/*") if file.is_file()}
    data = f"clai_tui-{VERSION}.data/data/share/man"
    files |= {f"clai_tui/sandbox-helper/{file.name}" for file in source.glob("sandbox-helper/*.py")}
    others = {f"{data}/man1/clai.1", f"{data}/man5/clai.toml.5"}
    assert (files | others) - set(zipfile.ZipFile(place / "dist" / WHEEL).namelist()) == set()


def test_a_wheel_does_the_main_job_and_is_upgraded_in_mid_run(user, place):
    user.run_as_user("uv", "tool", "install", "--python", OLDEST, f"dist/{WHEEL}")
    user.clai("start", ONLY_AT_START="kept")
    do_the_main_job(user)
    assert not user.json("upgrade")["upgraded"]

    shutil.copy(place / "newer" / NEWER_WHEEL, user.root / "dist")
    assert user.json("upgrade", "--check")["newer"] and user.runtime["version"] == VERSION
    user.clai("grant", "-w", "logs", "env", "ONLY_AT_START")
    folder, pid = user.paths.workspaces / "logs", user.pid
    first = bash("echo once >> steps; until [ -e go ]; do sleep 0.1; done")
    user.model.on("Take long", first, bash("echo length ${#ONLY_AT_START}"), "Done.")
    run = user.begin("Take long", "logs")
    until((folder / "steps").exists)
    with ThreadPoolExecutor() as threads:
        follower = threads.submit(user.json, "wait", run.id)
        upgrade = threads.submit(user.json, "upgrade")
        until((user.paths.state / "installer.lock").exists)
        user.run_as_user("sh", "-c", f"sleep 1; touch {folder}/go")
        assert upgrade.result()["installed"] == "99.0.0"
        assert follower.result()["status"] == "ok"
    assert (user.runtime["version"], user.pid) == ("99.0.0", pid)
    assert (folder / "steps").read_text() == "once\n" and "length 4" in results(user.show(run))[1]

    user.clai("stop")
    (copy,) = user.paths.state.glob("clai.db.format-*")
    with closing(sqlite3.connect(f"file:{copy}?immutable=1", uri=True)) as db:
        assert db.execute("SELECT status FROM runs WHERE id = ?", (run.id,)).fetchone() != ("ok",)
    user.run_as_user("uv", "tool", "install", "--python", OLDEST, f"dist/{WHEEL}")
    refusal = user.clai("ls", code=1).stderr
    assert "newer clai" in refusal and copy.name in refusal


def test_a_git_url_does_the_main_job_on_the_newest_python_and_is_upgraded(user, monkeypatch):
    def commit():
        give_to_user(source)
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"]):
            user.run_as_user(*git, *arguments)

    source = copy_source(user.root / "source")
    commit()
    user.run_as_user("uv", "tool", "install", "--python", NEWEST, f"git+file://{source}")
    do_the_main_job(user)
    monkeypatch.setattr(tmux, "CLAI", "env")
    with tmux.Terminal(user, *AS_USER, user.bin / "clai") as terminal:
        terminal.sees("logs")
        terminal.press("Enter")
        terminal.sees("Find errors.", "The checkout failed twice.")

    make_newer(source)
    (pyproject := source / "pyproject.toml").write_text("broken" + (whole := pyproject.read_text()))
    commit()
    assert "The installer failed" in user.clai("upgrade", code=1).stderr
    assert user.runtime["version"] == VERSION
    pyproject.write_text(whole)
    commit()
    assert user.json("upgrade")["installed"] == user.runtime["version"] == "99.0.0"


def test_pip_installs_the_sdist_with_its_manual_pages_and_upgrades_it(user, place):
    user.run_as_user("uv", "venv", "--python", OLDEST, prefix := user.bin.parent)
    # uv has the dependencies unpacked already, which saves pip a minute.
    user.run_as_user("uv", "pip", "install", "--python", prefix, "pip", "-r", place / "source/pyproject.toml")
    user.run_as_user(user.bin / "pip", "install", f"dist/clai_tui-{VERSION}.tar.gz")
    assert "clai schedule add" in (prefix / "share/man/man1/clai.1").read_text()
    shutil.copy(place / "newer" / NEWER_WHEEL, user.root / "dist")
    assert "-m pip install" in user.clai("upgrade").stderr
    assert user.clai("--version").stdout == "clai 99.0.0\n"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_completes_commands_options_and_workspaces(home, shell, monkeypatch):
    home.workspace("webservers")
    home.env["PATH"] = f"{tmux.CLAI.parent}:{home.env['PATH']}:{OLDEST.parent}"
    file = home.user_home / {"bash": ".bashrc", "zsh": ".zshrc"}.get(
        shell, ".config/fish/completions/clai.fish"
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    start = "autoload -U compinit; compinit -u\n" if shell == "zsh" else ""
    file.write_text(start + home.clai("completion", shell).stdout)
    subprocess.run([shell, "-n", file], env=home.env, check=True)
    monkeypatch.setattr(tmux, "CLAI", shell)
    with tmux.Terminal(home) as terminal:
        until(lambda: terminal.text.strip())
        line = ""
        for typed, completed in (
            ("clai sche", "clai sche"),
            ("d\t", "dule"),
            ("li\t", " list"),
            ("--wo\t", " --workspace"),
            ("we\t", " webservers"),
        ):
            terminal.type(typed)
            terminal.sees(line := line + completed)
    assert not home.paths.lock.exists()
