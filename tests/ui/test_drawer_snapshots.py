"""`pytest tests/ui/test_drawer_snapshots.py --snapshot-update` redraws the pictures in snapshots/."""

import pytest

from clai_tui.protocol import artifacts, changes, memory, tasks
from clai_tui.protocol.fleet import FileEntry
from tests.ui.driver import Driver, wear
from tests.ui.still_fleet import NOW, REPLIES, REPLY, minutes, still_app
from tests.ui.test_snapshots import LARGE, MEDIUM, SMALL, play

CODE = '''import csv


def total(path):
    """Sum the second column."""
    with open(path) as file:  # UTF-8
        return sum(float(row[1]) for row in csv.reader(file)) * 1.2
'''
TABLE = "path,status,count,first seen\n/api/checkout,504,41,09:12\n/api/cart,502,3,09:40\n"
PATCH = """--- a/report/total.py
+++ b/report/total.py
@@ -6,2 +6,2 @@
 with open(path) as file:
-    return 0
+    return sum(file)
"""
PIXELS = bytes(part for y in range(16) for x in range(32) for part in (8 * x, 16 * y, 160, 255))
VIEWS = {
    "report/chart.png": {
        "kind": "image",
        "picture": artifacts.Picture(32, 16, PIXELS),
        "note": "PNG, 32 x 16",
    },
    "report/errors.csv": {"kind": "table", "text": TABLE},
    "report/total.py": {"kind": "text", "text": CODE},
    "core": {"kind": "binary", "text": "0000  7f 45 4c 46 00  .ELF.", "note": "It holds NUL bytes."},
    "errors.md": {"kind": "markdown", "text": REPLY, "pages": 3},
    "state.json": {"kind": "json", "text": '{\n  "seen": [\n    41,\n    "cart"\n  ],\n  "ok": false\n}'},
}
CHANGES = changes.Changes(
    "k3v9x2mq",
    "api",
    (
        changes.FileChange("report/errors.csv", "added", patch="@@ -0,0 +1 @@\n+path,status\n"),
        changes.FileChange("report/total.py", "modified", "Run p7d2 was writing at the same time.", PATCH),
    ),
    (changes.PathNote("core", "too large"),),
    coverage="Ignored files are never recorded.",
)
TASK = {"workspace": "api", "chat": "c", "agent": "reviewer", "parent": "r", "created_at": minutes(-9)}
NOTES = [
    memory.NoteInfo(
        workspace="api", path=f"memory/{n}.md", title=title, date=minutes(-90 * n), excerpt=excerpt
    )
    for n, (title, excerpt) in enumerate(
        [
            ("Look into new 5xx errors", "Checkout times out on the database."),
            ("Deploys", "On Tuesdays only."),
        ]
    )
]
FULL = {
    artifacts.BrowseFiles: artifacts.FileRows(
        [FileEntry("report", True, 0, NOW), *(FileEntry(path, False, 1400, NOW) for path in VIEWS)], 0, 7
    ),
    artifacts.FindFiles: artifacts.FileRows([FileEntry("report/errors.csv", False, 1400, NOW)], 0, 1),
    artifacts.ServeFile: artifacts.ServedFile(
        "http://127.0.0.1:40123/TOKEN/chart.png", 40123, minutes(60), None
    ),
    changes.LastChanges: CHANGES,
    changes.ShowChanges: CHANGES,
    changes.UndoRun: changes.Undone("k3v9x2mq", "u81m", ("report/errors.csv",), ("report/total.py",)),
    memory.ListNotes: memory.NotePage(NOTES, 2),
    memory.GetIndexStatus: memory.IndexStatus("embedding", "model", 40, 100),
    tasks.ListTasks: [
        tasks.Task(
            id="a", status="failed", title="Check these counts.", error="No log.", needs_review=True, **TASK
        ),
        tasks.Task(id="b", status="running", title="Read the slow query log.", needs_review=False, **TASK),
    ],
}
TREE = [("d left", "Last run"), ("enter", "chart.png")]
CHAT = ("", "Report: alert")
SCENES = {
    "tree": (LARGE, [CHAT, *TREE]),
    "tree_search": (SMALL, [*TREE, ("slash c s v", "1 file")]),
    "tasks": (MEDIUM, [CHAT, ("d right", "to review")]),
    "runs": (SMALL, [("d right right", "schedule errors")]),
    "memories": (MEDIUM, [CHAT, ("d left left", "40%")]),
    "image": (SMALL, [*TREE, ("down enter", "PNG")]),
    "table": (SMALL, [*TREE, ("down down enter", "/api/cart")]),
    "code": (SMALL, [*TREE, ("down down down enter", "Sum the")]),
    "binary": (SMALL, [*TREE, ("end up up enter", "ELF")]),
    "markdown_part": (SMALL, [*TREE, ("end up enter", "5xx errors since")]),
    "json": (SMALL, [*TREE, ("end enter", "seen")]),
    "browser": (SMALL, [*TREE, ("down o", "ssh -N")]),
    "import": (SMALL, [*TREE, ("a", "Import a file")]),
    "delete": (SMALL, [*TREE, ("delete", "Delete the folder")]),
    "diff": (SMALL, [*TREE, ("v", "Not covered")]),
    "undone": (SMALL, [*TREE, ("v", "Not covered"), ("u", "Undo 1"), ("y", "Also undo"), ("n", "Put back")]),
}


@pytest.fixture(autouse=True)
def _over_ssh(monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 22")
    monkeypatch.setenv("LOGNAME", "ops")


def answer(command):
    if isinstance(command, artifacts.ViewFile):
        return artifacts.FileView(path=command.path, size=1400, **VIEWS[command.path])
    return (REPLIES | FULL).get(type(command))


@pytest.mark.parametrize("scene", [*SCENES, "code-light", "diff-light", "tree_search-light", "image-ascii"])
def test_drawer(snap_compare, scene):
    name, _, look = scene.partition("-")
    size, steps = SCENES[name]
    app = still_app()
    app.link.client.call = answer
    wear(app, theme="light" if look == "light" else "dark", ascii=look == "ascii")

    async def run_before(pilot):
        await play(steps)(pilot)
        await Driver(pilot).until(lambda: all(w.node is not app.screen or w.is_finished for w in app.workers))

    assert snap_compare(app, terminal_size=size, run_before=run_before)
