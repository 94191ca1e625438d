"""The Fleet's keys, where another machine is in it."""

import pytest

from clai_tui.protocol.commands import GetStatus, ListSchedules
from clai_tui.ui.chat.attachments import read_all
from clai_tui.ui.wording import is_paused
from tests.hosts.conftest import box  # noqa: F401
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio
HOURLY = '[schedules.look]\nevery = "1h"\nprompt = "Look."\n'


async def test_pausing_all_reaches_every_machine_and_names_one_it_could_not(home, box):  # noqa: F811
    box.workspace("site", HOURLY)
    box.join()
    async with open_ui(home) as ui:
        await ui.sees("box/site")
        await ui.press("P", "down", "enter")
        await ui.sees("Every schedule of this machine is paused")
        assert not box.call(GetStatus()).schedules_paused
        await ui.press("p")
        await ui.until(lambda: is_paused(box.call(ListSchedules())[0]))

        await ui.press("P", "enter")
        await ui.sees("All schedules are resumed")
        await ui.press("P", "enter")
        await ui.sees("All schedules are paused")
        assert home.call(GetStatus()).schedules_paused and box.call(GetStatus()).schedules_paused

        box.cut()
        await ui.sees("stale since")
        await ui.press("P", "enter")
        await ui.sees("Not all are resumed", "box:")


async def test_a_hosts_workspace_is_renamed_forked_deleted_and_restored(home, box):  # noqa: F811
    box.workspace("site")
    box.join()
    async with open_ui(home) as ui:
        await ui.sees("box/site")
        await ui.press("r", *"shop", "enter")
        await ui.sees("Renamed box/site to box/shop")
        await ui.press("x", "y")
        await ui.sees("No workspaces yet")
        await ui.press("X")
        await ui.sees("Restore from the trash", "box/shop")
        await ui.press("enter")
        await ui.sees("Restored box/shop")
        await ui.press("f", "enter")
        await ui.sees("as box/shop-copy")


def test_a_mention_attaches_an_image_of_a_hosts_workspace(home, box):  # noqa: F811
    picture = b"\x89PNG\r\n\x1a\n" + bytes(20)
    (box.workspace("site") / "chart.png").write_bytes(picture)
    box.join()
    assert [image.data for image in read_all(home.client, "box/site", [], "See @chart.png")] == [picture]
