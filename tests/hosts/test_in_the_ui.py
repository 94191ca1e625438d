import pytest

from tests.support.home import until
from tests.support.hosts import ASKING
from tests.support.model import bash
from tests.ui.driver import open_ui

pytestmark = pytest.mark.anyio


async def test_a_host_is_added_talked_to_moved_to_and_shown_stale(home, box):
    box.workspace("site", ASKING)
    home.workspace("work")
    box.start(), home.start()
    home.model.on("greet", bash("echo hi"), "Greetings from afar")
    async with open_ui(home) as ui:
        ui.app.link.go("settings", section="hosts")
        await ui.sees("Add a host")
        await ui.press("enter")
        await ui.sees("New host")
        await ui.press(*"box", "tab", *"ops@box", "ctrl+s")
        await ui.sees("connected", "1 workspace")
        await ui.until(lambda: "box/site" in ui.app.link.fleet.cards)
        ui.app.link.go("chat", "box/site")
        await ui.loses("Add a host")
        await ui.press(*"greet", "enter")
        await ui.sees("echo hi")
        home.decide(home.request())
        await ui.sees("Greetings from afar")

        ui.app.link.go("fleet", "work")
        await ui.press("M")
        await ui.sees("Move work")
        await ui.press("ctrl+s")
        await ui.until(lambda: set(ui.app.link.fleet.cards) == {"box/site", "box/work"})
        until(lambda: box.card("work"))
        box.cut()
        await ui.sees("stale since", "box is stale")
