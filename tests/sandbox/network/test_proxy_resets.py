import socket
import struct

import anyio
import pytest

from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.network.guard import NetworkGuard
from clai_tui.sandbox.network.proxy import serve_forward
from tests.sandbox.network.test_proxy import serving

pytestmark = pytest.mark.anyio


async def test_a_client_that_resets_does_not_end_the_proxy():
    """The server hangs up only after the proxy has found the client gone."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        settings = AgentSettings(allow_hosts=(f"localhost:{port}",))
        guard = NetworkGuard(lambda: settings, None, pytest.fail)
        async with serving(serve_forward, port, guard) as forwarded:
            for _ in range(2):
                client = socket.create_connection(("127.0.0.1", forwarded))
                await anyio.wait_readable(listener)
                with listener.accept()[0] as server:
                    client.shutdown(socket.SHUT_WR)
                    await anyio.wait_readable(server)
                    assert server.recv(1) == b""
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    client.close()
                    server.sendall(b"late")
                    await anyio.sleep(0.05)
                await anyio.sleep(0.05)
