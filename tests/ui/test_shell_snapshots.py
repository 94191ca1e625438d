"""The palette, the help and each look. `--snapshot-update` redraws the pictures in snapshots/."""

import pytest

from tests.ui.driver import wear
from tests.ui.still_fleet import still_app
from tests.ui.test_snapshots import MEDIUM, SMALL, play

CHAT = ("", "Report: alert")
SCENES = {
    "palette": (SMALL, {}, [(":", "Commands and places")]),
    "palette_light": (MEDIUM, {"theme": "light"}, [CHAT, (": t h e m e", "Theme: light")]),
    "help_small": (SMALL, {}, [("?", "─ Keys ")]),
    "light": (MEDIUM, {"theme": "light"}, [CHAT]),
    "terminal": (MEDIUM, {"theme": "terminal"}, [CHAT]),
    "ascii": (MEDIUM, {"ascii": True}, [CHAT]),
}


@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, scene):
    size, ui, steps = SCENES[scene]
    assert snap_compare(wear(still_app(), **ui), terminal_size=size, run_before=play(steps))
