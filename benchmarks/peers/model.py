"""The mock model, for any agent: it finds each one's shell tool, and says "ok" to its side requests.

It obeys `text` and `steps` directives. A log entry also says whether the reply was streamed, and whether
the request held the output of the step before.
"""

import asyncio
import json
import re
import socket
import time
from collections import defaultdict

from aiohttp import web

from benchmarks.mock_model import DIRECTIVE, REPLIES, markdown

SHELL_ARGUMENTS = {"bash": "command", "terminal": "command", "exec": "command", "exec_command": "cmd"}
CONTEXT_WINDOW = 1_000_000


def shell_tool(body):
    names = (tool.get("function", tool).get("name") for tool in body.get("tools") or ())
    return next(((name, SHELL_ARGUMENTS[name]) for name in names if name in SHELL_ARGUMENTS), None)


def whole_reply(chunks):
    choice = {"index": 0, "message": {"role": "assistant", "content": "".join(chunks)}}
    return {"id": "chatcmpl-1", "model": "mock", "choices": [choice | {"finish_reason": "stop"}]}


class Model:
    def __init__(self):
        self.log, self.answered = defaultdict(list), set()

    def plan(self, raw, tool):
        """The reply's log entry, chunks, shell command, and chunks a second."""
        # Recalled notes quote earlier directives, and requests for a title come without tools.
        directives = [[part.decode() for part in found] for found in DIRECTIVE.findall(raw)]
        directives = [found for found in directives if found[-1] not in self.answered]
        if not (directives and tool):
            return {}, ["ok"], None, 0
        kind, size, rate, tag = directives[-1]
        self.log[tag].append(entry := {})
        number = len(self.log[tag])
        entry["has_output"] = bool(re.search(rb"step %d(?!\d)" % number, raw))
        if kind == "steps" and number <= int(size):
            return entry, [], f"echo step $((1 + {number}))", 0
        self.answered.add(tag)
        text = markdown(int(size) - 1) if kind == "text" else []
        return entry, [*text, f"\n\nZZEND{tag}"], None, int(rate)

    async def complete(self, request):
        raw = await request.read()
        received, body = time.monotonic(), json.loads(raw)
        entry, chunks, command, rate = self.plan(raw, tool := shell_tool(body))
        entry |= {"received": received, "streamed": bool(body.get("stream"))}
        if not entry["streamed"]:
            entry["finished"] = time.monotonic()
            return web.json_response(whole_reply(chunks))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for index, frame in enumerate(REPLIES[request.path](chunks, command, tool)):
            if rate:
                await asyncio.sleep(received + min(index, len(chunks)) / rate - time.monotonic())
            entry["finished"] = time.monotonic()
            await response.write(frame)
        return response

    async def requests(self, request):
        return web.json_response(self.log[request.query["tag"]])


async def models(request):
    return web.json_response({"data": [{"id": "mock", "context_length": CONTEXT_WINDOW}]})


def main():
    model, app = Model(), web.Application(client_max_size=64 << 20)
    app.add_routes([web.post(path, model.complete) for path in REPLIES])
    app.router.add_get("/v1/models", models)
    app.router.add_get("/log", model.requests)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
