"""`pytest tests/ui/test_fleet_snapshots.py --snapshot-update` redraws the pictures in snapshots/."""

import pytest
from msgspec.structs import replace

from clai_tui.protocol import overview
from clai_tui.protocol.runs import Usage
from tests.ui.driver import wear
from tests.ui.still_fleet import CARDS, REPLIES, SUMMARY, card, minutes, still_app
from tests.ui.test_snapshots import LARGE, MEDIUM, SMALL, play

MISTAKE = '/srv/mail/.clai/workspace.toml:4: unknown key "shel" in [agent]; did you mean "shell"?'
EVERY_STATE = [
    *CARDS,
    card(
        "disks", "warnings", "Denied: smartctl -a /dev/sda", "ok warnings", needs_attention=True, unread=True
    ),
    card("billing", "blocked", "The export needs a login to the bank.", "ok ok blocked", unread=True),
    card("mail", "broken", MISTAKE),
    card("box/notes", "ok", "Filed 3 notes from the stand-up.", "missed cancelled ok", starred=True),
    card("nas/photos", "ok", "Sorted 12 photos.", "ok", stale_since=minutes(-45)),
]
ABSENCE = overview.Absence(
    since=minutes(-960),
    long=True,
    outcomes={"alert": 2, "failed": 1, "ok": 4, "quiet": 57},
    happenings=[
        overview.Happening(workspace="api", outcome="alert", runs=2, at=minutes(-9), summary=SUMMARY),
        overview.Happening(
            workspace="backups", outcome="failed", runs=1, at=minutes(-600), summary=CARDS[2].headline
        ),
    ],
    waiting=2,
    spent=Usage(90_000, 7_000, 1.42),
)
BRIEFINGS = {
    overview.GetAbsence: ABSENCE,
    overview.ListProblems: [
        overview.Problem(words=MISTAKE, workspace="mail", file="/srv/mail/.clai/workspace.toml"),
        overview.Problem(words="AGENTS.md changed.", workspace="docs", section="instructions"),
    ],
    overview.ListRemovedWorkspaces: [
        overview.RemovedWorkspace(id=1, name="shop", folder="/srv/shop", adopted=True, at=minutes(-30))
    ],
}
SCENES = {
    "cards_small": (SMALL, {}, "", "Since you left"),
    "cards_large_light": (LARGE, {"theme": "light"}, "", "Report: alert"),
    "cards_ascii": ((100, 32), {"ascii": True}, "", "Since you left"),
    "table_small": (SMALL, {}, "v", "WORKSPACE"),
    "table_medium_light": (MEDIUM, {"theme": "light"}, "v down", "RECENT"),
    "table_large": (LARGE, {}, "v", "Report: alert"),
    "filter": (SMALL, {}, "/ d", "3 of 11"),
    "filter_without_match": (SMALL, {}, "/ z", "Nothing matches"),
    "since_you_left": (SMALL, {}, "w", "2 times"),
    "problems": (SMALL, {}, "!", "edit workspace.toml"),
    "rename": (SMALL, {}, "r", "Rename api"),
    "fork": (SMALL, {}, "f", "Fork api"),
    "export": (SMALL, {}, "E", "Export api"),
    "import": (SMALL, {}, "I", "Archive"),
    "delete": (SMALL, {}, "x", "Delete api?"),
    "trash": (SMALL, {}, "X", "/srv/shop"),
}


@pytest.fixture(autouse=True)
def _a_fleet_that_was_left_alone(monkeypatch):
    for command, reply in BRIEFINGS.items():
        monkeypatch.setitem(REPLIES, command, reply)


@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, scene):
    size, ui, keys, text = SCENES[scene]
    app = wear(still_app(cards=EVERY_STATE), **ui)
    assert snap_compare(app, terminal_size=size, run_before=play([("", "Since you left"), (keys, text)]))


def test_calm_fleet(snap_compare, monkeypatch):
    monkeypatch.setitem(REPLIES, overview.GetAbsence, replace(ABSENCE, outcomes={}, spent=Usage()))
    app = still_app(cards=CARDS[3:], inbox=[])
    assert snap_compare(app, terminal_size=SMALL, run_before=play([("", "nothing needs you")]))
