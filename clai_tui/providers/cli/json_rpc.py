"""JSON-RPC over a child's pipes. Whoever waits for something does the reading, so there is no task."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Any

from clai_tui.providers.cli.child import Child

METHOD_NOT_FOUND = -32601


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


async def refuse(method: str, _params: dict[str, Any]) -> object:
    raise RpcError(METHOD_NOT_FOUND, f"clai does not offer {method}.")


class JsonRpc:
    """One caller at a time. The end of the child's output raises `ProviderError`."""

    def __init__(
        self,
        child: Child,
        notified: Callable[[str, dict[str, Any]], Awaitable[None]],
        answer: Callable[[str, dict[str, Any]], Awaitable[object]] = refuse,
    ) -> None:
        """`answer` gives the result of a request of the child's, or raises `RpcError`."""
        self._child = child
        self._notified = notified
        self._answer = answer
        self._ids = count(1)

    async def call(self, method: str, params: object) -> Any:
        return (await self.call_together([(method, params)]))[0]

    async def call_together(self, calls: Sequence[tuple[str, object]]) -> list[Any]:
        asked = [await self.request(method, params) for method, params in calls]
        results: dict[int, Any] = {}
        while len(results) < len(asked):
            if (reply := await self.step()) and reply.get("id") in asked:
                if isinstance(error := reply.get("error"), dict):
                    raise RpcError(error.get("code", 0), str(error.get("message", "")), error.get("data"))
                results[reply["id"]] = reply.get("result")
        return [results[number] for number in asked]

    async def request(self, method: str, params: object) -> int:
        """Without waiting for the reply."""
        number = next(self._ids)
        await self._send(id=number, method=method, params=params)
        return number

    async def notify(self, method: str, params: object) -> None:
        await self._send(method=method, params=params)

    async def step(self) -> dict[str, Any] | None:
        """Handle one message. A reply is returned instead."""
        message = await self._child.receive()
        if not isinstance(method := message.get("method"), str):
            return message
        params = message["params"] if isinstance(message.get("params"), dict) else {}
        if "id" not in message:
            await self._notified(method, params)
            return None
        try:
            await self._send(id=message["id"], result=await self._answer(method, params))
        except RpcError as error:
            await self._send(id=message["id"], error={"code": error.code, "message": error.message})
        return None

    async def _send(self, **fields: object) -> None:
        await self._child.send({"jsonrpc": "2.0", **fields})
