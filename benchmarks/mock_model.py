"""An instant model in all three API formats. Run as a program, it prints its port and serves.

The last directive in a request picks the reply:

    MOCK:text:CHUNKS:PER_SECOND:TAG   Markdown that ends in ZZEND and the tag; 0 a second is flat out
    MOCK:code:..., MOCK:table:...     the same, as one block of code or one table
    MOCK:steps:COUNT:0:TAG            that many `bash` calls, one a reply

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
BASH = ("bash", "command")
"""A tool's name, and its argument's."""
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


def openai_reply(chunks, command, tool=BASH):
    yield openai_frame({"role": "assistant", "content": ""})
    for chunk in chunks:
        yield _openai_text(chunk)
    if command:
        function = {"name": tool[0], "arguments": json.dumps({tool[1]: command})}
        call = {"index": 0, "id": f"c{time.time_ns()}", "type": "function", "function": function}
        yield openai_frame({"tool_calls": [call]})
    usage = {"prompt_tokens": 2000, "completion_tokens": 20}
    yield openai_frame({}, "tool_calls" if command else "stop", usage=usage) + b"data: [DONE]\n\n"


def typed_frame(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def anthropic_reply(chunks, command, tool=BASH):
    usage = {"input_tokens": 2000, "output_tokens": 20}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield typed_frame("message_start", message={**message, "usage": usage})
    if command:
        block = {"type": "tool_use", "id": f"c{time.time_ns()}", "name": tool[0], "input": {}}
        yield typed_frame("content_block_start", index=0, content_block=block)
        delta = {"type": "input_json_delta", "partial_json": json.dumps({tool[1]: command})}
        yield typed_frame("content_block_delta", index=0, delta=delta)
    else:
        yield typed_frame("content_block_start", index=0, content_block={"type": "text", "text": ""})
        yield from map(_anthropic_text, chunks)
    yield typed_frame("content_block_stop", index=0)
    ending = {"stop_reason": "tool_use" if command else "end_turn"}
    yield typed_frame("message_delta", delta=ending, usage=usage) + typed_frame("message_stop")


def responses_reply(chunks, command, tool=BASH):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "mock"}
    yield typed_frame("response.created", response={**response, "status": "in_progress", "output": []})
    if command:
        key, arguments = f"c{time.time_ns()}", json.dumps({tool[1]: command})
        item = {"type": "function_call", "id": f"fc_{key}", "call_id": key, "name": tool[0], "arguments": ""}
        yield typed_frame("response.output_item.added", output_index=0, item=item)
        place = {"item_id": item["id"], "output_index": 0}
        yield typed_frame("response.function_call_arguments.delta", **place, delta=arguments)
        item |= {"arguments": arguments}
    else:
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
        yield typed_frame("response.output_item.added", output_index=0, item=item)
        yield from map(_responses_text, chunks)
        item |= {"content": [{"type": "output_text", "text": "".join(chunks), "annotations": []}]}
    item |= {"status": "completed"}
    yield typed_frame("response.output_item.done", output_index=0, item=item)
    usage = {"input_tokens": 2000, "output_tokens": 20, "total_tokens": 2020}
    response |= {"status": "completed", "output": [item], "usage": usage}
    yield typed_frame("response.completed", response=response)


# Cached, to leave the cores to the runtime when hundreds of replies stream at once.
@cache
def _openai_text(chunk):
    return openai_frame({"content": chunk})


@cache
def _anthropic_text(chunk):
    return typed_frame("content_block_delta", index=0, delta={"type": "text_delta", "text": chunk})


@cache
def _responses_text(chunk):
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return typed_frame("response.output_text.delta", **place, delta=chunk)


REPLIES = {
    "/v1/chat/completions": openai_reply,
    "/v1/messages": anthropic_reply,
    "/v1/responses": responses_reply,
}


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
        frames = REPLIES[request.path](chunks, command)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for index, frame in enumerate(frames):
            if int(rate):
                await asyncio.sleep(received + min(index, len(chunks)) / int(rate) - time.time())
            written = time.time()
            await response.write(frame)
        entry["finished"] = written
        return response

    async def requests(self, request):
        return web.json_response(self.log[request.query["tag"]])


def main():
    model = MockModel()
    app = web.Application(client_max_size=64 << 20)
    app.add_routes([web.post(path, model.complete) for path in REPLIES])
    app.router.add_get("/log", model.requests)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)


if __name__ == "__main__":
    main()
