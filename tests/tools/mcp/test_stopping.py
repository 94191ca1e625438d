import anyio
import pytest

from tests.support.clock import FakeClock, serving
from tests.support.mcp_server import table


@pytest.mark.anyio
async def test_a_call_that_outlasts_its_server_does_not_hold_up_a_stop(home):
    home.configure(tables=table())
    async with serving(home, FakeClock()) as clai:
        server = clai.runtime.mcp.server("mock")
    with anyio.CancelScope() as stopping:
        stopping.cancel()
        await server.current_catalog()
    assert stopping.cancelled_caught and not server.starting_for
