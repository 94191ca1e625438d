"""An instant model in the OpenAI and Anthropic formats. Run as a program, it prints its port and serves.

The last directive in a request picks the reply:

    MOCK:text:CHUNKS:PER_SECOND:TAG   Markdown that ends in ZZEND and the tag; 0 a second is flat out
    MOCK:code:..., MOCK:table:...     the same, as one block of code or one table
    MOCK:steps:COUNT:0:TAG            that many `bash` calls, one a reply (OpenAI format only)

`GET /log?tag=TAG` lists when each request arrived and its reply ended.
"""

import asyncio
import json
import random
import re
import socket
import time
from collections import defaultdict
from functools import cache

from aiohttp import web

DIRECTIVE = re.compile(rb"MOCK:(text|code|table|steps):(\d+):(\d+):(\w+)")
WORDS = "the disk queue node alert retry cache shard error latency pod log host rate spike was on in"


@cache
def markdown(count):
    """Word-sized chunks of headings, prose, lists and fenced code."""
    generator, vocabulary, chunks = random.Random(1), WORDS.split(), []

    def words(length):
        return [f" {word}" for word in generator.choices(vocabulary, k=length)]

    while len(chunks) < count:
        chunks += ["## Part", f" {len(chunks)}\n\n", *words(40), " **bold**", " `code`", *words(20), ".\n\n"]
        for _ in range(3):
            chunks += ["-", *words(8), "\n"]
        chunks += ["\n```python\n"]
        for line in range(4):
            chunks += [f"x{line}", " =", " check(", str(generator.randrange(999)), ")\n"]
        chunks += ["```\n\n"]
    chunks = chunks[:count]
    if "".join(chunks).count("```") % 2:
        chunks[-1] = "\n```"
    return chunks


@cache
def one_block(kind, count):
    generator, vocabulary = random.Random(1), WORDS.split()
    chunks = ["```python\n" if kind == "code" else "| Host | Cause | Count |\n|---|---|---|\n"]
    while len(chunks) < count - 7:
        name, cause, number = *generator.choices(vocabulary, k=2), str(generator.randrange(999))
        code, row = (
            [name, " =", f" {cause}", "(", number, ")\n"],
            ["| ", name, " | ", cause, f" | {number}", " |\n"],
        )
        chunks += code if kind == "code" else row
    return [*chunks, "```" if kind == "code" else ""]


def openai_frame(delta, finish=None, **extra):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return f"data: {json.dumps({**chunk, 'choices': choices, **extra})}\n\n".encode()


def openai_reply(chunks, command):
    yield openai_frame({"role": "assistant", "content": ""})
    for chunk in chunks:
        yield openai_frame({"content": chunk})
    if command:
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        yield openai_frame({"tool_calls": [{"index": 0, "id": f"c{time.time_ns()}", "function": function}]})
    usage = {"prompt_tokens": 2000, "completion_tokens": 20}
    yield openai_frame({}, "tool_calls" if command else "stop", usage=usage) + b"data: [DONE]\n\n"


def anthropic_frame(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def anthropic_reply(chunks, command):
    usage = {"input_tokens": 2000, "output_tokens": 20}
    message = {"id": "msg_1", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    yield anthropic_frame("message_start", message=message)
    yield anthropic_frame("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for chunk in chunks:
        yield anthropic_frame("content_block_delta", index=0, delta={"type": "text_delta", "text": chunk})
    yield anthropic_frame("content_block_stop", index=0)
    yield anthropic_frame("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
    yield anthropic_frame("message_stop")


class MockModel:
    def __init__(self):
        self.log = defaultdict(list)

    async def complete(self, request):
        body = await request.read()
        received = time.time()
        kind, size, rate, tag = map(bytes.decode, DIRECTIVE.match(body, body.rfind(b"MOCK:")).groups())
        entry = {"received": received}
        self.log[tag].append(entry)
        chunks, command = [f"\n\nZZEND{tag}"], None
        if kind == "text":
            chunks = markdown(int(size) - 1) + chunks
        elif kind != "steps":
            chunks = one_block(kind, int(size)) + chunks
        elif len(self.log[tag]) <= int(size):
            chunks, command = [], f"echo step $((1 + {len(self.log[tag])}))"
        frames = (anthropic_reply if request.path.endswith("messages") else openai_reply)(chunks, command)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for index, frame in enumerate(frames):
            if int(rate):
                await asyncio.sleep(received + min(index, len(chunks)) / int(rate) - time.time())
            entry["finished"] = time.time()
            await response.write(frame)
        return response

    async def requests(self, request):
        return web.json_response(self.log[request.query["tag"]])


def main():
    model = MockModel()
    app = web.Application(client_max_size=64 << 20)
    app.router.add_post("/v1/chat/completions", model.complete)
    app.router.add_post("/v1/messages", model.complete)
    app.router.add_get("/log", model.requests)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
