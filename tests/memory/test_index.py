import os
import shutil

import pytest

from clai_tui.memory import index
from clai_tui.memory.records import Excluded
from tests.support.memory_index import NOW, Notes, eventually, serving

pytestmark = pytest.mark.anyio


@pytest.fixture
async def notes(tmp_path):
    async with serving(tmp_path) as notes:
        yield notes


async def test_hand_edits_new_files_and_deletions_are_seen_by_the_next_search(notes):
    assert await notes.names("port") == []
    file = notes.write("deep/db.md", "The database port is 6543.")
    assert await notes.names("Which ports do databases use?") == ["deep/db.md"]
    file.write_text("The queue is called orders.")
    assert await notes.names("port") == []
    assert await notes.names("queue") == ["deep/db.md"]
    file.unlink()
    assert await notes.names("queue") == []


async def test_a_large_folder_never_yields_a_stale_note_and_shows_a_touched_one(notes, monkeypatch):
    gone, edited = notes.write("a.md", "zebra crossing"), notes.write("b.md", "zebra stripes")
    await notes.index.sync("work")
    monkeypatch.setattr(index, "_CHEAP_SCAN", -1)
    monkeypatch.setattr(index, "_BEARABLE_SCAN", -1)
    gone.unlink()
    edited.write_text("zebra herds migrate")
    notes.write("c.md", "giraffe")
    notes.index.touch("work", "memory/c.md")
    assert [hit.excerpt for hit in await notes.hits("zebra")] == ["zebra herds migrate"]
    assert await notes.names("giraffe") == ["c.md"]


async def test_the_sweep_indexes_unasked_and_drops_the_index_of_a_removed_workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(index, "_SURVEY_SHARE", 1)
    monkeypatch.setattr(index, "_SWEEP_SHARE", 1)
    async with serving(tmp_path) as notes:
        notes.write("a.md", "zebra")
        await eventually(lambda: list(notes.paths.state.glob("memory-index/work.*.db")))
        del notes.folders["work"]
        await eventually(lambda: not list(notes.paths.state.glob("memory-index/*")))


@pytest.mark.parametrize("harm", ["delete", "garbage", "empty", "middle"])
async def test_a_deleted_or_damaged_index_heals(tmp_path, harm):
    async with serving(tmp_path) as notes:
        notes.write("a.md", "zebra")
        await notes.index.sync("work")
    (file,) = notes.paths.state.glob("memory-index/*.db")
    sound = file.read_bytes()
    again = Notes(tmp_path)
    if harm == "delete":
        assert await again.names("zebra") == ["a.md"]
        shutil.rmtree(file.parent)
    else:
        file.write_bytes(
            {"garbage": b"x" * 9000, "empty": b"", "middle": sound[:16384].ljust(len(sound), b"x")}[harm]
        )
    assert await again.names("zebra") == ["a.md"]
    assert (await again.index.sync("work", rebuild=True)).changed == 1


async def test_links_pipes_and_other_unreadable_files_are_skipped_with_a_reason(notes):
    outside = notes.write("private.md", "zebra", "other")
    memory = notes.write("fine.md", "giraffe").parent
    (memory / "file.md").symlink_to(outside)
    (memory / "folder").symlink_to(outside.parent)
    os.mkfifo(memory / "pipe.md")
    (memory / "wide.md").write_text("zebra", "utf-16")
    (memory / "huge.md").write_text("zebra " * 400_000)
    notes.write(".obsidian/hidden.md", "zebra")
    synced = await notes.index.sync("work")
    assert synced.notes == 1
    assert {path[7:]: reason[:14] for path, reason in synced.skipped.items()} == {
        "file.md": "it is a link, ",
        "folder": "it is a link, ",
        "wide.md": "it is not UTF-",
        "huge.md": "it is larger t",
    }
    notes.index.touch("work", "memory/folder/private.md")
    assert await notes.names("zebra") == []
    shutil.rmtree(memory)
    memory.symlink_to(outside.parent)
    assert await notes.names("zebra giraffe") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("生产数据库的密码每月轮换一次", "数据库的密码是什么？"),
        ("我的猫很胖", "猫"),
        ("会議は東京の本社で行われます", "東京の会議はどこですか"),
        ("서버는 서울에 있습니다", "서울"),
        ("Le café de Łódź", "cafe lodz"),
        ("Zurich resume", "Zu\u0308rich résumé"),
        ("Ключ лежит в сейфе", "ключ"),
        ("We bought two laptops.", "What did we buy?"),
        ("Wrote rotate_logs.sh", 'rotate_logs.sh" OR (NEAR* -'),
        ("\ufeff---\r\ntags: [billing]\r\n---\r\nSent on time.\r\n", "billing"),
        ("---\nnever closed zebra", "zebra"),
    ],
)
async def test_text_is_found_however_it_is_written(notes, text, query):
    notes.write("wanted.md", text)
    notes.write("decoy.md", "天气很好 Something else entirely.")
    assert await notes.names(query, relevant_only=True) == ["wanted.md"]


async def test_nothing_is_relevant_to_an_unrelated_prompt(notes):
    notes.write("a.md", "Asked to write a script. The flight leaves today, and the file is ready.")
    for prompt in (
        "Write a haiku about autumn leaves",
        "What is the weather today?",
        "go",
        "hi!",
        "write a file",
        "",
    ):
        assert await notes.names(prompt, relevant_only=True) == [], prompt


@pytest.mark.parametrize("front", [{}, {"schedule": "watch"}])
async def test_near_identical_notes_do_not_crowd_out_a_fact(notes, front, monkeypatch):
    monkeypatch.setattr("clai_tui.memory.candidates._MOST_POSTINGS", 100)
    notes.write(
        "runs/0.md",
        "After a long discussion the backup of the database was moved to Frankfurt.",
        date="2020-01-01",
    )
    for number in range(400):
        host = ("alpha", "beta", "gamma")[number % 3]
        notes.write(
            f"runs/check{number}.md",
            f"Database backup checked on {host}: backup {number} is fine, no errors seen.",
            **front,
        )
    await notes.index.sync("work")
    assert "runs/0.md" in await notes.names("database backup", relevant_only=True)
    assert (await notes.names("backup 237"))[0] == "runs/check237.md"


async def test_days_are_those_of_the_askers_zone_and_the_newer_of_equals_wins(notes):
    notes.write("tuesday.md", "Deployed the shop.", date="2025-06-09T16:00:00+00:00")
    notes.write("monday.md", "Deployed the blog.", date="2025-06-09T14:00:00+00:00")
    notes.write("old.md", "# Chat at 1:56 pm on 8 May, 2023\nDeployed the wiki. It did not work yesterday.")
    notes.write("2025-06-11.md", "Deployed the forum.")
    assert await notes.names("What did we work on yesterday?", relevant_only=True) == ["tuesday.md"]
    for query, name in {
        "What did we work on yesterday?": "tuesday.md",
        "what was deployed two days ago": "monday.md",
        "what was deployed in May 2023": "old.md",
        "what was deployed": "2025-06-11.md",
    }.items():
        assert (await notes.names(query))[0] == name, query
    page = await notes.index.notes("work", 1, 2, NOW)
    assert (page.total, [note.title for note in page.notes]) == (4, ["tuesday", "monday"])


async def test_the_excerpt_is_the_matching_part_without_secrets(notes):
    filler = "Nothing of note happened in this hour. " * 100
    notes.write("long.md", f"{filler}\nThe vault password is hunter2.\n{filler}")
    (hit,) = await notes.hits("vault password")
    assert "The vault password is [secret]." in hit.excerpt and len(hit.excerpt) <= 600
    assert await notes.names("hunter2") == []


async def test_only_the_named_workspaces_are_searched_and_exclusions_hold(notes):
    notes.write("a.md", "zebra one", run="r1")
    notes.write("b.md", "zebra herd", schedule="daily")
    notes.write("c.md", "zebra foal")
    notes.write("d.md", "zebra stripes", "other")
    assert sorted(await notes.names("zebra", 9)) == ["a.md", "b.md", "c.md"]
    excluded = Excluded({"memory/c.md"}, {"r1"}, "daily")
    assert await notes.names("zebra", workspaces=("work", "other", "gone"), excluded=excluded) == ["d.md"]
    notes.write("c.md", "zebra calf", "other")
    hits = await notes.hits("zebra", 9, ("work", "other"), excluded=Excluded({"other:memory/c.md"}))
    assert [hit.workspace for hit in hits if hit.path == "memory/c.md"] == ["work"]


async def test_a_long_note_of_a_run_names_its_files_whichever_passage_is_picked(notes):
    filler = "Nothing of note happened in this hour. " * 100
    notes.write(
        "runs/1.md", f"**Files written:**\n`a.sh`, `b c.sh`\n\n**Reply:**\n{filler}The zebra escaped."
    )
    (hit,) = await notes.hits("zebra", relevant_only=True)
    assert hit.excerpt.endswith("The zebra escaped.\nFiles written: a.sh, b c.sh")
