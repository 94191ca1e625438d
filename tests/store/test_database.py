from contextlib import closing

import anyio
import pytest

from clai_tui.protocol.errors import ClaiError
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.store.database import open_database
from clai_tui.store.store import Store

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"


def test_migrations_run_once_in_order_and_keep_the_data(tmp_path):
    open_database(tmp_path / "db", [FIRST]).close()
    db = open_database(tmp_path / "db", [FIRST, "ALTER TABLE notes ADD seen DEFAULT 0"])
    assert db.execute("SELECT * FROM notes").fetchall() == [("kept", 0)]
    assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_failed_migration_changes_nothing(tmp_path):
    with pytest.raises(ClaiError, match="left as it is"):
        open_database(tmp_path / "db", [FIRST, "DELETE FROM notes; NOT SQL"])
    assert open_database(tmp_path / "db", [FIRST]).execute("SELECT * FROM notes").fetchall() == [("kept",)]


def test_a_newer_format_is_refused(tmp_path):
    open_database(tmp_path / "db", [FIRST, "SELECT 1"]).close()
    with pytest.raises(ClaiError, match="newer clai"):
        open_database(tmp_path / "db", [FIRST])


def test_a_damaged_file_is_named_and_kept(tmp_path):
    (file := tmp_path / "db").write_text("not a database" * 100)
    with pytest.raises(ClaiError, match=str(file)):
        Store(file)
    assert file.read_text() == "not a database" * 100


def test_a_transaction_that_does_not_fit_keeps_nothing_and_tells_nobody(tmp_path):
    store = Store(tmp_path / "db")
    journal, heard = Journal(store, Clock()), []
    store.db.execute("PRAGMA max_page_count = 1")

    def write():
        with journal.transaction():
            store.workspaces.set("a", "chat", "small")
            journal.after_commit(lambda: heard.append("committed"))
            store.workspaces.set("b", "chat", "large" * 100_000)

    with pytest.raises(DiskFull, match="full"):
        write()
    assert (store.workspaces.get("a").chat, heard) == (None, [])
    store.db.execute("PRAGMA max_page_count = 100000")
    write()
    assert (journal.problem, heard) == (None, ["committed"])


@pytest.mark.anyio
async def test_a_small_write_that_fits_does_not_end_the_pause_of_a_large_one(tmp_path):
    with closing(Store(tmp_path / "clai.db")) as store:
        journal = Journal(store, Clock())
        store.db.execute("PRAGMA max_page_count = 100")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(journal.persist, lambda: store.events.add(1, "work", b"x" * 1_000_000))
            await anyio.wait_all_tasks_blocked()
            await journal.persist(lambda: store.workspaces.set("work", "unread", True))
            assert journal.problem
            store.db.execute("PRAGMA max_page_count = 10000")
        assert not journal.problem


def test_the_database_is_copied_before_it_is_migrated(tmp_path):
    with closing(open_database(tmp_path / "db", [FIRST])):  # its rows are still in the write-ahead log
        assert not list(tmp_path.glob("db.*"))
        (tmp_path / "db.copying").write_text("left by a crash")
        open_database(tmp_path / "db", [FIRST, "DELETE FROM notes"]).close()
    (copy,) = tmp_path.glob("db.*")
    assert copy.stat().st_mode & 0o777 == 0o600
    assert open_database(copy, [FIRST]).execute("SELECT * FROM notes").fetchall() == [("kept",)]
    with pytest.raises(ClaiError, match=r"db\.format-1 is a copy"):
        open_database(tmp_path / "db", [FIRST])
