"""Stated limits of files, at the limit and just past it. Run by `make soak`."""

import gzip
import io
import json
import os
import re
import shutil
import tarfile

import PIL.Image
import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import (
    artifacts,
    changes,
    commands,
    memory,
    moving,
    skills,
)
from clai_tui.protocol.errors import ClaiError
from tests.soak.bounds import MB, bounded, holds
from tests.support.clock import FakeClock, serving
from tests.support.home import until
from tests.support.skills import write_skill

__all__ = ["bounded"]


def test_skill(home):
    def attempt(size, front=0):
        block = "name: big\ndescription: Big.\n#".ljust(front - 1) + "\n"
        (folder / "SKILL.md").write_text(f"---\n{block}---\n".ljust(size, "a"))
        home.kill()
        return home.start().call(skills.ShowSkill("big")).problem

    (folder := home.paths.config / "skills" / "big").mkdir(parents=True)
    holds(256_000, attempt, "256")
    holds(32_000, lambda n: attempt(40_000, n), "32,000")


def test_instructions(home):
    def attempt(size):
        (home.workspace() / "AGENTS.md").write_text("a" * size)
        return home.call(skills.ShowInstructions("work")).problem

    home.start()
    holds(100_000, attempt, "100")


def test_file_that_can_be_undone(agent):
    def attempt(size):
        (agent.folder / f"{size}.bin").write_bytes(bytes(size))
        agent.sh(f"rm {size}.bin")
        undone = agent.home.call(changes.UndoRun(agent.run.id))
        return not (agent.folder / f"{size}.bin").exists() and undone

    holds(10_000_000, attempt, "10 MB")


def test_depth_of_an_exported_workspace(home):
    def attempt(depth):
        home.workspace().joinpath(*"d" * depth).mkdir(parents=True)
        home.call(moving.ExportWorkspace("work", archive := str(home.root / f"{depth}.tgz")))
        home.call(moving.ImportWorkspace(archive, f"copy{depth}"))

    home.start()
    holds(200, attempt, "200")


def test_note(home):
    def attempt(size):
        (note := home.workspace() / "memory" / "big.md").parent.mkdir(exist_ok=True)
        note.write_text(("zebra " * size)[:size])
        home.call(memory.SyncMemory("work"))
        return not home.call(memory.Recall("zebra", "work")) and "passed over"

    home.start()
    holds(2_000_000, attempt, "passed over")


def fill(folder, files):
    """Until it holds that many."""
    folder.mkdir(exist_ok=True)
    for number in range(len(os.listdir(folder)), files):
        os.mknod(f"{folder}/{number}")


def test_description_of_a_skill(home):
    def attempt(size):
        write_skill(home.paths.config / "skills" / f"s{size}", "a" * size)
        return home.call(skills.ShowSkill(f"s{size}")).description != "a" * size and "cut"

    home.start()
    holds(1024, attempt, "cut")


def test_folder_of_a_skill(home):
    def files(number):
        fill(folder / "files", number - 2)
        return home.run().notices

    def size(total):
        with (folder / "data").open("wb") as data:
            data.truncate(total - (folder / "SKILL.md").stat().st_size)
        return home.run().notices

    folder = write_skill(home.paths.config / "skills/big")
    home.workspace(toml='[agent]\nskills = ["big"]')
    home.start()
    holds(20_000, files, "20,000")
    shutil.rmtree(folder / "files")
    holds(200 * MB, size, "200 MB")


@pytest.mark.anyio
async def test_watched_files(home):
    folder = home.workspace(toml='[schedules.a]\nwatch = ["in"]\nprompt = "p"')
    async with serving(home, FakeClock()) as clai:
        for files, told in (50_000, False), (50_001, True):
            fill(folder / "in", files)
            await clai.scheduler.files.look()
            assert ["50,000" in alert.text for alert in clai.alerts] == [True] * told


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [("a.json", b'{"a": 1}', 16_000_000), ("a.html", b"<p>a", 8_000_000), ("a.png", None, 100_000_000)],
)
def test_preview(home, name, start, limit):
    def attempt(size):
        (home.workspace() / name).write_bytes((start or _picture(8, 8)).ljust(size))
        return "Not " in (note := home.call(artifacts.ViewFile("work", name)).note) and note

    home.start()
    holds(limit, attempt, f"over {limit // 10**6} MB")


def _picture(width, height):
    PIL.Image.new("1", (width, height)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def test_pixels_of_a_preview(home):
    def attempt(height):
        (home.workspace() / "a.png").write_bytes(_picture(8000, height))
        view = home.call(artifacts.ViewFile("work", "a.png"))
        return not view.picture and view.note

    home.start()
    holds(8000, attempt, "64")


def test_files_found_by_name(home):
    def attempt(files):
        fill(home.workspace() / "in", files)
        return len(home.call(artifacts.FindFiles("work", "[0-9]*")).entries) != files and "cut"

    home.start()
    holds(1000, attempt, "cut")


def test_files_served(home):
    def attempt(files):
        for number in range(files):
            (home.workspace() / f"{number}.txt").write_text("a")
            home.call(artifacts.ServeFile("work", f"{number}.txt"))
        return (still := home.call(artifacts.StopServing("work"))) != files and f"{still} were open"

    home.start()
    holds(16, attempt, "16 were open")


def test_entries_that_undo_covers(agent):
    def attempt(entries):
        fill(
            agent.folder / "in", entries - 1 - len(os.listdir(agent.folder)) + (agent.folder / "in").exists()
        )
        run = agent.begin("bash", command="true")
        return agent.home.call(commands.WaitRun(run.id, 600)).notices

    holds(200_000, attempt, "200,000")


def test_diff(agent):
    def patches(files, size):
        agent.sh(
            f"for n in $(seq {files}); do tr '\\0' a </dev/zero | head -c {size} > {files}.{size}.$n; done"
        )
        return [file.patch for file in agent.home.call(changes.ShowChanges(agent.run.id)).files]

    assert "a" * 999_000 in patches(1, 999_000)[0]
    assert "cut after 1,000,000" in patches(1, 1_000_001)[0]
    assert all("a" * 999_000 in patch for patch in patches(5, 999_000))
    assert "left out" in patches(7, 999_000)[-1]


def test_note_of_a_run(home, model):
    def attempt(asked, replied):
        model.reply("b" * replied)
        run = home.run("a" * asked, new_chat=True)
        (note,) = until(lambda: list(home.workspace().glob(f"memory/runs/**/*{run.id}*")))
        return not all(text in note.read_text() for text in ("a" * asked, "b" * replied)) and "cut"

    home.start()
    holds(8000, lambda n: attempt(n, 1), "cut")
    holds(32_000, lambda n: attempt(1, n), "cut")


def test_shortest_secret_that_stays_out_of_an_export(home):
    def travels(length):
        home.call(commands.StoreSecret(f"WORD_{length}", secret := str(length) * length))
        (home.workspace() / "a.txt").write_text(secret)
        return not home.call(moving.ExportWorkspace("work", str(home.root / f"{length}.tgz"))).notices

    home.start()
    assert travels(7) and not travels(8)


def test_files_named_in_the_note_of_a_run(home, model):
    def attempt(files):
        writes = [("write_file", {"path": f"{files}/{n}", "content": "a"}) for n in range(files)]
        model.reply(Say(calls=writes), "done")
        run = home.run(new_chat=True)
        (note,) = until(lambda: list(home.workspace().glob(f"memory/runs/**/*{run.id}*")))
        return re.findall(r"and \d+ more", note.read_text())

    home.start()
    holds(50, attempt, "and 1 more")


def test_dump_of_a_binary_file(home):
    def attempt(size):
        (home.workspace() / "a.bin").write_bytes(b"\xab".rjust(size, b"\0"))
        return " ab" not in home.call(artifacts.ViewFile("work", "a.bin")).text and "cut"

    home.start()
    holds(512, attempt, "cut")


def test_wildcards_in_a_rule_that_undo_follows(agent):
    def attempt(wildcards):
        (agent.folder / ".gitignore").write_text("a*" * wildcards)
        agent.sh(f"echo > aaaa{wildcards}")
        return [file.path for file in agent.home.call(changes.ShowChanges(agent.run.id)).files]

    holds(3, attempt, "aaaa4")


def test_folders_searched_for_repositories(agent):
    def attempt(folders):
        for number in range(folders):
            (agent.folder / str(number)).mkdir(exist_ok=True)
        agent.home.kill()
        agent.sh("true")
        return " ".join(agent.run.notices)

    assert not attempt(49_990)
    assert "50,000" in attempt(50_001)


def test_disk_that_an_import_leaves(home):
    """The archive ends after the header of its file, so nothing is written."""

    def attempt(left):
        manifest = json.dumps({"format": 1, "name": "guest", "settings": "", "agents": {}}).encode()
        first, file = tarfile.TarInfo("clai-workspace.json"), tarfile.TarInfo("files/a")
        first.size, file.size = len(manifest), shutil.disk_usage(home.root).free - left
        (archive := home.root / "a.tgz").write_bytes(
            gzip.compress(first.tobuf() + manifest.ljust(512, b"\0") + file.tobuf())
        )
        with pytest.raises(ClaiError) as refusal:
            home.call(moving.ImportWorkspace(str(archive)))
        return str(refusal.value)

    home.start()
    assert "damaged" in attempt(192 * MB) and "free disk space" in attempt(64 * MB)
