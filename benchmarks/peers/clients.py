"""Clients of the daemons' APIs.

Each opens one new conversation for each prompt, all at once, reads the streams, and returns the replies.
"""

import asyncio
import json
from itertools import count

import aiohttp

from benchmarks.rig import Failed


def _session(connector=None, **options):
    connector = connector or aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(), **options)


async def _while_reading(events, conversations):
    async def drain():
        async for _ in events.content.iter_any():
            pass

    reader = asyncio.create_task(drain())
    try:
        return await asyncio.gather(*conversations)
    finally:
        reader.cancel()


async def clai(socket, prompts):
    async def converse(prompt):
        reply = await http.post("/v1/start_run?wait=true", json={"prompt": prompt, "own_chat": True})
        return (await reply.json())["output"]

    connector = aiohttp.UnixConnector(str(socket), limit=0)
    async with (
        _session(connector, base_url="http://localhost", raise_for_status=True) as http,
        http.post("/v1/follow_events", json={}) as events,
    ):
        return await _while_reading(events, map(converse, prompts))


async def opencode(url, prompts):
    async def converse(prompt):
        session = await (await http.post("/session", json={})).json()
        body = {"parts": [{"type": "text", "text": prompt}]}
        reply = await (await http.post(f"/session/{session['id']}/message", json=body)).json()
        return "".join(part.get("text", "") for part in reply["parts"])

    async with _session(base_url=url, raise_for_status=True) as http, http.get("/event") as events:
        return await _while_reading(events, map(converse, prompts))


async def chat_completions(url, key, model, prompts):
    async def converse(prompt):
        body = {"model": model, "stream": True, "messages": [{"role": "user", "content": prompt}]}
        lines = (await (await http.post("/v1/chat/completions", json=body)).text()).splitlines()
        frames = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]
        choices = [choice for frame in frames for choice in frame.get("choices", ())]
        return "".join(choice["delta"].get("content") or "" for choice in choices)

    async with _session(base_url=url, headers={"Authorization": f"Bearer {key}"}) as http:
        return await asyncio.gather(*map(converse, prompts))


async def codex(url, prompts):
    numbers, unsent, replies, finished = count(), list(prompts), [], 0
    async with _session() as http, http.ws_connect(url, max_msg_size=0) as server:

        async def call(method, **params):
            await server.send_json({"id": f"{method} {next(numbers)}", "method": method, "params": params})

        await call("initialize", clientInfo={"name": "bench", "version": "0"})
        await server.receive_json()
        await server.send_json({"method": "initialized"})
        for _ in prompts:
            await call("thread/start")
        while finished < len(prompts):
            match await server.receive_json():
                case {"error": error}:
                    raise Failed(str(error))
                case {"id": str(asked), "result": result} if asked.startswith("thread/start"):
                    text = [{"type": "text", "text": unsent.pop()}]
                    await call("turn/start", threadId=result["thread"]["id"], input=text)
                case {"method": "item/completed", "params": {"item": {"type": "agentMessage"} as item}}:
                    replies.append(item["text"])
                case {"method": "turn/completed"}:
                    finished += 1
    return replies
