"""Pictures of the inbox and the other pages. `--snapshot-update` redraws them."""

import pytest

from tests.ui.driver import wear
from tests.ui.still_pages import still_pages
from tests.ui.test_snapshots import LARGE, MEDIUM, SMALL, play

LIGHT, ASCII = {"theme": "light"}, {"ascii": True}
SCENES = {
    "inbox_tool": (MEDIUM, {}, [("i", "ask: git push"), ("down down enter", "y approve")]),
    "inbox_diff": (SMALL, LIGHT, [("i", "ask: git push"), ("down down down enter", "y approve")]),
    "inbox_login": (SMALL, ASCII, [("i", "ask: git push"), ("end up up enter", "enter log in")]),
    "inbox_decided": (SMALL, {}, [("i", "ask: git push"), ("right", "Not on a Friday")]),
    "inbox_calls": (MEDIUM, {}, [("i", "ask: git push"), ("left", "allowed by policy")]),
    "schedules_small": (SMALL, {}, [("2", "refused the key")]),
    "schedules_large": (LARGE, LIGHT, [("2", "refused the key")]),
    "schedules_filtered": (MEDIUM, {}, [("2", "api/errors"), ("/ a l e r t enter", "refused the key")]),
    "usage_small": (SMALL, {}, [("3", "$41.50")]),
    "usage_ascii": (SMALL, ASCII, [("3", "$41.50")]),
    "usage_year": (LARGE, LIGHT, [("3", "$41.50"), ("p p left left", "2030-03-04")]),
    "usage_caps": (MEDIUM, {}, [("3", "$41.50"), ("left", "105%")]),
    "pipelines_small": (SMALL, {}, [("4", "Outline this")]),
    "pipelines_run": (MEDIUM, LIGHT, [("4", "Outline this"), ("tab", "to come")]),
    "pipelines_start": (SMALL, {}, [("4", "Outline this"), ("enter", "Start article")]),
}
EMPTY = {
    "inbox": ("1", "Nothing waits"),
    "schedules": ("2", "No workspace has"),
    "usage": ("3", "No model was called"),
    "pipelines": ("4", "No pipeline has run"),
}


@pytest.mark.parametrize("scene", SCENES)
def test_page(snap_compare, scene):
    size, looks, steps = SCENES[scene]
    assert snap_compare(wear(still_pages(), **looks), terminal_size=size, run_before=play(steps))


@pytest.mark.parametrize("page", EMPTY)
def test_empty_page(snap_compare, page):
    assert snap_compare(still_pages(empty=True), run_before=play([EMPTY[page]]))
