"""`pytest tests/ui/test_snapshots.py --snapshot-update` redraws the pictures in snapshots/."""

import pytest

from tests.ui.driver import Driver
from tests.ui.still_fleet import still_app

SMALL, MEDIUM, LARGE = (80, 24), (120, 40), (200, 60)

# Each step is the keys to press, and what to wait for.
SCENES = {
    "fleet_small": (SMALL, [("", "Web API")]),
    "fleet_medium": (MEDIUM, [("", "Report: alert")]),
    "fleet_large": (LARGE, [("", "Report: alert"), ("", "Checks the work")]),
    "chat_small": (SMALL, [("enter", "Report: alert")]),
    "chat_expanded": (MEDIUM, [("enter", "Report: alert"), ("tab up up enter", "3 /api/cart 502")]),
    "chat_request": (SMALL, [("right right enter", "Nothing has run here"), ("ctrl+o", "y approve")]),
    "drawer_schedules": (MEDIUM, [("", "Report: alert"), ("d left left left", "Every 15 minutes")]),
    "drawer_preview": (SMALL, [("d left", "errors.md"), ("enter", "5xx errors since")]),
    "inbox": (SMALL, [("i", "ask: git push"), ("enter", "y approve")]),
    "schedule_form": (SMALL, [("s", "Add a schedule"), ("a enter 1 5 m", "Next: Tue")]),
    "help": (MEDIUM, [("?", "Card above")]),
}


def play(steps):
    async def run_before(pilot):
        ui = Driver(pilot)
        await ui.sees("today")
        for keys, text in steps:
            await ui.press(*keys.split())
            await ui.sees(text)

    return run_before


@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, scene):
    size, steps = SCENES[scene]
    assert snap_compare(still_app(), terminal_size=size, run_before=play(steps))


def test_empty_fleet(snap_compare):
    assert snap_compare(still_app(cards=[], inbox=[]), run_before=play([("", "No workspaces yet")]))
