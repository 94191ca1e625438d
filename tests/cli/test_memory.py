from tests.support.notes import write_note


def test_notes_are_added_found_shown_and_removed(home):
    home.workspace("default")
    home.start()
    path = home.json("memory", "add", "Deploys", "leave on Tuesdays.")["path"]
    write_note(home, "by hand.md", "Backups run at \x1b[31mmidnight.", "default")
    (synced,) = home.json("memory", "sync")
    assert synced["notes"] == home.json("memory", "status")["notes"] == 2

    (found,) = home.json("recall", "-n", 1, "when do deploys leave")
    assert found["path"] == path and found["score"] > 0 and "Tuesdays" in found["excerpt"]
    assert "Backups run at midnight." in home.clai("memory", "show", "by hand").stdout
    assert ".history" in home.clai("memory", "rm", path).stdout
    assert home.json("memory", "rebuild")[0]["notes"] == 1
    assert [note["path"] for note in home.json("memory", "list")] == ["memory/by hand.md"]
    assert "not in the pool" in home.clai("memory", "unshare", "opz", code=2).stderr
    assert "no workspace" in home.clai("recall", "-w", "nowhere", "x", code=2).stderr
