"""What OpenCode tells only on the port that `acp` opens: its servers, each step's tokens, why it failed."""

import base64
import secrets
import socket
import urllib.request
from http.client import HTTPException
from typing import Any

import anyio
import msgspec

_SECONDS = 30


class OpenCodeApi:
    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.password = secrets.token_urlsafe(32)
        """Without one, any local user could read its keys and drive it."""

    async def get(self, path: str) -> Any:
        """None if it does not answer."""
        return await anyio.to_thread.run_sync(self._get, path, abandon_on_cancel=True)

    def _get(self, path: str) -> Any:
        login = base64.b64encode(f"opencode:{self.password}".encode()).decode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", headers={"Authorization": f"Basic {login}"}
        )
        direct = urllib.request.OpenerDirector()  # no proxy, no redirects
        direct.add_handler(urllib.request.HTTPHandler())
        try:
            with direct.open(request, timeout=_SECONDS) as response:
                return msgspec.json.decode(response.read()) if response.status == 200 else None
        except OSError, HTTPException, msgspec.DecodeError:
            return None
