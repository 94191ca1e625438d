from datetime import UTC, datetime

import msgspec
import pytest
from msgspec import inspect

from clai_tui.protocol import bridge, commands, events, hosts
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


def extreme(kind, text, number):
    """A value of any type, with this text and this number wherever one fits."""
    match kind:
        case inspect.StructType():
            return kind.cls(**{field.name: extreme(field.type, text, number) for field in kind.fields})
        case inspect.UnionType():
            return extreme(kind.types[0], text, number)
        case inspect.ListType() | inspect.VarTupleType():
            return [extreme(kind.item_type, text, number)] * 3
        case inspect.LiteralType():
            return next((value for value in ("pending", "command") if value in kind.values), kind.values[0])
        case inspect.DateTimeType():
            return datetime(9999, 12, 31, 23, tzinfo=UTC) if number > 0 else datetime(1, 1, 1, tzinfo=UTC)
    return {inspect.StrType: text, inspect.BoolType: True, inspect.IntType: number}.get(type(kind), 1e308)


@pytest.mark.parametrize("number", [10**400, -(10**400)], ids=["huge", "negative"])
async def test_whatever_fleet_a_host_describes_is_only_shown(home, box, number):
    text = "odd\x1b]52;c;aGk=\x07[/][@click=app.quit]\n\u202e" * 200
    snapshot = msgspec.json.encode(extreme(inspect.type_info(events.FleetSnapshot), text, number))
    (box.root / "said").write_bytes(bridge.frame(bridge.Head(1, status=bridge.EVENTS), snapshot))
    box.reach_by(f"echo; echo clai-bridge 1 9.0.0; read request; cat {box.root}/said; cat >/dev/null")
    home.workspace("work")
    home.start().call(hosts.AddHost("box", "box"))
    for command in ("ls", "inbox", "status"):
        done = home.clai(command)
        assert "odd" in done.stdout and "\x1b" not in done.stdout + done.stderr
    assert home.call(commands.GetStatus()).workspaces >= 1
    async with open_ui(home) as ui:
        await ui.sees("work", "box/odd")
        await ui.press("v")
        await ui.sees("work", "box/odd")
        await ui.press("i")
        await ui.sees("Waiting, oldest first", "box/odd")
