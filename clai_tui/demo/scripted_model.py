"""A model server that follows a script, in the Chat Completions format."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

MODEL = "scripted"


@dataclass(frozen=True)
class Prompt:
    """A request, as the script sees it."""

    path: str
    headers: Mapping[str, str]
    body: dict[str, Any]

    def texts(self, role: str) -> list[str]:
        contents = [m.get("content") or "" for m in self.body["messages"] if m["role"] == role]
        return [c if isinstance(c, str) else "".join(p.get("text", "") for p in c) for c in contents]

    @property
    def step(self) -> int:
        """How many replies the model has given since the last user message."""
        roles = [message["role"] for message in reversed(self.body["messages"])]
        return roles[: roles.index("user")].count("assistant")


@dataclass(frozen=True)
class Raw:
    """Any HTTP response. Each chunk is sent as soon as the iterable yields it."""

    chunks: Iterable[bytes]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


@dataclass(frozen=True)
class Say:
    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any]]] = ()
    thinking: str = ""
    tokens: tuple[int, int] | None = None
    """Input and output; by default a quarter of the characters."""
    seconds_per_word: float = 0


def chunk(delta: Mapping[str, Any], finish: str | None = None, **extra: Any) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice], **extra})}\n\n".encode()


def _stream(say: Say, prompt_bytes: int) -> Iterator[bytes]:
    for key, text in (("reasoning_content", say.thinking), ("content", say.text)):
        for word in re.findall(r"\S+\s*|\s+", text):
            if say.seconds_per_word:
                time.sleep(say.seconds_per_word)
            yield chunk({key: word})
    for index, (name, arguments) in enumerate(say.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        yield chunk({"tool_calls": [{"index": index, "id": f"call_{index}", "function": function}]})
    sent, written = say.tokens or (prompt_bytes // 4, len(say.text + say.thinking) // 4 + 1)
    usage = {"prompt_tokens": sent, "completion_tokens": written}
    yield chunk({}, "tool_calls" if say.calls else "stop", usage=usage) + b"data: [DONE]\n\n"


class ScriptedModel(ThreadingHTTPServer):
    """Serves on a free loopback port while it is entered."""

    request_queue_size = 1024
    context_window: int | None = None
    """What its model list states."""

    def __init__(self, script: Callable[[Prompt], Say | Raw]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedModel

    def handle(self) -> None:
        with suppress(ConnectionError):  # a cancelled run hangs up
            super().handle()

    def do_GET(self) -> None:
        entry = {"id": MODEL, "object": "model", "context_length": self.server.context_window}
        models = json.dumps({"data": [entry]}).encode()
        self._reply(Raw([models], headers={"Content-Type": "application/json"}))

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size)) < size:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.script(Prompt(self.path, headers, json.loads(body)))
        self._reply(reply if isinstance(reply, Raw) else Raw(_stream(reply, size)))

    def _reply(self, reply: Raw) -> None:
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for data in filter(None, reply.chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass
