import time

import anyio
import pytest

from clai_tui.config.drafts import draft_name
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.schedules import file_triggers
from clai_tui.runtime.schedules.claims import TRIGGER_BURST
from clai_tui.runtime.schedules.file_triggers import FileTriggers
from clai_tui.store.runs import Job
from tests.support.clock import eventually, serving
from tests.support.model import bash, call, http_error

pytestmark = pytest.mark.anyio

BUILD = '[schedules.build]\nevery = "1d"\nprompt = "build it"\n'


def watching(*patterns):
    return f'[schedules.job]\nwatch = {list(patterns)}\nprompt = "work"\n'


@pytest.fixture
def scans(monkeypatch):
    """Takes over the pace of file scans: `await scans(clai, 2)` does exactly two."""
    monkeypatch.setattr(FileTriggers, "serve", lambda _: anyio.sleep_forever())

    async def scan(clai, times=2, settle=True):
        for _ in range(times):
            await clai.scheduler.files.look()
        if settle:
            await clai.settle()

    return scan


def changes(model):
    return [line for line in model.prompts[-1].texts("user")[-1].splitlines() if line.startswith("- ")]


async def test_a_follower_runs_after_a_success_and_is_told_the_summary(home, clock, model):
    home.workspace(toml=BUILD + '[schedules.other]\nevery = "1d"\nprompt = "other"')
    home.workspace("ops", '[schedules.ship]\nafter = "work/build"\nprompt = "ship"')
    model.reply("unrelated", "built 1.2", "shipped", http_error(400))
    async with serving(home, clock) as clai:
        await clai.fire("other")
        await clai.fire("build")
        assert "built 1.2" in model.prompts[-1].texts("user")[0]
        await clai.fire("build")
        assert [run.error for run in clai.runs("ship", "ops")] == [None, "work/build ended failed."]


async def test_runs_that_end_while_a_follower_is_busy_wake_it_once_more_even_after_a_restart(
    home, clock, model
):
    home.workspace()
    home.workspace("ops", '[schedules.ship]\nafter = "work"\nprompt = "ship"')
    model.on("ship", model.hang("shipping"))
    model.on("chat", lambda prompt: prompt.texts("user")[-1].upper())
    async with serving(home, clock) as clai:
        supervisor = clai.runtime.supervisor
        for n in range(3):
            await supervisor.wait(supervisor.submit(Job(workspace="work", prompt=f"chat {n}")).id)
            await eventually(lambda: clai.runs("ship", "ops"))
    model.released.set()
    async with serving(home, clock) as clai:
        await clai.settle()
        assert clai.history("ship", "ops") == [("ok", 1)] * 2
    assert all(f"CHAT {n}" in model.prompts[-1].texts("user")[0] for n in (1, 2))


async def test_a_stream_of_triggers_is_paced_to_one_run_a_minute(home, clock):
    home.workspace(toml=BUILD + '[schedules.ship]\nafter = "work/build"\nprompt = "ship"')
    async with serving(home, clock) as clai:
        for _ in range(TRIGGER_BURST + 5):
            await clai.fire("build")
        assert len(clai.runs("ship")) == TRIGGER_BURST
        await clai.live(60, times=3)
        assert len(clai.runs("ship")) == TRIGGER_BURST + 1


async def test_files_are_scanned_with_nobody_asking(home, model, monkeypatch):
    monkeypatch.setattr(file_triggers, "SCAN_SECONDS", 0.01)
    folder = home.workspace(toml=watching("in"))
    async with serving(home, Clock()) as clai:
        await eventually(lambda: clai.store.schedules.note("work", "job", "files", file_triggers.Listing))
        (folder / "in").touch()
        await eventually(lambda: model.prompts)
    assert changes(model) == ["- added: in"]


async def test_a_burst_of_changes_is_one_run_that_is_told_the_files(home, clock, model, scans):
    folder = home.workspace(toml=watching("**/*.csv"))
    (folder / "in").mkdir()
    for name in ("old.csv", "in/kept.csv", "in/edited.csv"):
        (folder / name).touch()
    async with serving(home, clock) as clai:
        await scans(clai)
        (folder / "old.csv").unlink()
        await scans(clai, 1)
        (folder / "in/edited.csv").write_text("1")
        await scans(clai, 1)
        for name in ("in/new\n.csv", "in/notes.txt"):
            (folder / name).touch()
        await scans(clai, 4)
        assert len(clai.runs()) == 1
    assert changes(model) == ["- modified: in/edited.csv", "- added: in/new\\n.csv", "- deleted: old.csv"]


async def test_the_notes_of_runs_wake_no_watcher(home, clock, scans):
    folder = home.workspace(toml=watching(".") + BUILD)
    async with serving(home, clock) as clai:
        await scans(clai)
        await clai.fire("build")
        await eventually(lambda: list(folder.glob("memory/runs/*.md")))
        await scans(clai, 4)
        assert not clai.runs("job")
        (folder / "memory/todo.md").touch()
        await scans(clai, 4)
        assert len(clai.runs("job")) == 1


async def test_a_file_that_never_settles_still_fires(home, clock, scans):
    log = home.workspace(toml=watching("log")) / "log"
    async with serving(home, clock) as clai:
        await scans(clai)
        for size in range(5):
            log.write_text("x" * size)
            await clock.advance(10)
            await scans(clai, 1)
        assert len(clai.runs()) == 1


async def test_a_change_while_clai_was_stopped_fires(home, clock, model, scans):
    folder = home.workspace(toml=watching("."))
    async with serving(home, clock) as clai:
        await scans(clai)
    (folder / "new").touch()
    async with serving(home, clock) as clai:
        await scans(clai)
    assert changes(model) == ["- added: new"]


async def test_a_file_that_clai_is_still_writing_wakes_nothing(home, model, scans):
    folder = home.workspace(toml=watching("."))
    async with serving(home, Clock()) as clai:
        await scans(clai)
        (folder / draft_name()).touch()
        (folder / ".mine.tmp").touch()
        await scans(clai, 4)
    assert changes(model) == ["- added: .mine.tmp"]


async def test_a_runs_own_writes_do_not_wake_it_but_a_file_dropped_meanwhile_does(home, model, scans):
    folder = home.workspace(toml=watching("."))

    def drop_a_file(_):
        time.sleep(0.05)  # file times are coarse
        (folder / "second").touch()
        return "done"

    own = (bash("mkdir done; mv first done/"), call("write_file", path="out", content="x"))
    model.reply(*own, "done", bash("echo y > out"), drop_a_file)
    async with serving(home, Clock()) as clai:
        await scans(clai)
        (folder / "first").touch()
        await scans(clai)
        await scans(clai, 4)
        assert clai.history() == [("ok", 1)] and (folder / "out").exists()
        await clai.fire("job")
        await scans(clai, 4)
        assert len(clai.runs()) == 3
    assert changes(model) == ["- added: second"]


@pytest.mark.parametrize(
    ("watched", "command"),
    [("read-only", "touch out; until [ -e {file} ]; do sleep 0.05; done"), ("own", "sleep 1; ls")],
)
async def test_a_change_during_a_command_that_cannot_have_made_it_fires(home, model, scans, watched, command):
    outside = home.root / "outside"
    outside.mkdir()
    path = outside if watched == "read-only" else "."
    folder = home.workspace(toml=f'[agent]\nread = ["{outside}"]\n' + watching(str(path)))
    file = folder / path / "dropped"
    model.reply(bash(command.format(file=file)), "done", "done")

    async def drop_a_file():
        await eventually(lambda: model.prompts)
        await anyio.sleep(0.5)
        file.touch()

    async with serving(home, Clock()) as clai:
        await scans(clai)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(drop_a_file)
            await clai.fire("job")
        await scans(clai, 4)
        assert clai.history() == [("ok", 1), ("ok", 1)]
    [change] = changes(model)
    assert change.endswith("dropped")


async def test_only_what_the_agent_may_read_is_watched(home, clock, model, scans):
    outside = home.root / "outside"
    outside.mkdir()
    folder = home.workspace(toml=watching("link"))
    (folder / "link").symlink_to(outside)
    async with serving(home, clock) as clai:
        await scans(clai)
        (outside / "private").touch()
        await scans(clai)
        assert clai.runs() == []
        assert [alert.title for alert in clai.alerts] == ["work: schedule job cannot watch its files"]
    home.workspace("logs", f'[agent]\nread = ["{outside}"]\n' + watching(str(outside)))
    async with serving(home, clock) as clai:
        await scans(clai)
        (outside / "shared").touch()
        await scans(clai)
    assert changes(model) == [f"- added: {outside}/shared"]
