import json

import anyio
import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.models.provider import Prices, ProviderSettings
from clai_tui.protocol.messages import ToolResult, ToolSpec
from clai_tui.protocol.runs import Usage
from clai_tui.providers.cli import bridge
from clai_tui.providers.cli.child import Child, ErrorOutput
from clai_tui.providers.cli.meter import Meter
from clai_tui.providers.cli.retelling import as_content
from clai_tui.providers.endpoint import Endpoint

CALL = {"id": 7, "method": "tools/call", "params": {"name": "echo", "_meta": {"progressToken": "p"}}}


def make_bridge(held):
    return bridge.Bridge([ToolSpec("echo", "", {"type": "object"})], (), held.append, lambda: None)


@pytest.mark.anyio
async def test_only_the_runs_own_token_opens_the_bridge():
    held = []
    async with (
        make_bridge(held).serving() as ours,
        make_bridge(held).serving() as other,
        httpx2.AsyncClient(trust_env=False) as client,
    ):
        for headers in ({}, {"Authorization": f"Bearer {other.token}"}):
            assert (await client.post(ours.url, json=CALL, headers=headers)).status_code == 401
        client.headers["Authorization"] = f"Bearer {ours.token}"
        assert (await client.get(ours.url)).status_code == 405
        assert (await client.post(ours.url, content=b"[" * 100_000)).status_code == 400
        unknown = await client.post(ours.url, json={"id": 1, "method": "server/discover"})
        assert unknown.json()["error"]["code"] == -32601
    assert not held


@pytest.mark.anyio
async def test_a_held_call_shows_signs_of_life_until_it_is_answered(monkeypatch):
    monkeypatch.setattr(bridge, "KEEP_ALIVE_SECONDS", 0.01)
    held, events = [], []
    async with make_bridge(held).serving() as address, httpx2.AsyncClient(trust_env=False) as client:
        headers = {"Authorization": f"Bearer {address.token}"}
        async with client.stream("POST", address.url, json=CALL, headers=headers) as response:
            async for line in response.aiter_lines():
                events += [json.loads(line[5:])] if line.startswith("data:") else []
                if len(events) == 2:
                    held[0].answer([], is_error=True)
    assert events[0]["params"] == {"progressToken": "p", "progress": 1}
    assert events[-1] == {"jsonrpc": "2.0", "id": 7, "result": {"content": [], "isError": True}}


@given(st.lists(st.binary(min_size=1, max_size=8).map(lambda data: data.replace(b"\0", b"\n"))))
def test_lines_do_not_depend_on_how_the_output_is_cut(chunks):
    class Program:
        async def receive(self):
            return next(remaining, b"")

    async def read_all():
        child, lines = Child("It", Program(), ErrorOutput(), lambda: None), []
        while (line := await child.line()) is not None:
            lines.append(line)
        return lines

    remaining, whole = iter(chunks), b"".join(chunks)
    assert anyio.run(read_all) == (whole.removesuffix(b"\n").split(b"\n") if whole else [])


def test_a_long_result_keeps_both_ends():
    [block] = as_content(ToolResult("call", f"start {'é' * 5000} end"), (), 1000)
    assert len(block["text"].encode()) <= 1000
    assert block["text"].startswith("start") and block["text"].endswith("end")


def test_the_usage_of_a_whole_turn_replaces_its_estimates():
    meter = Meter(Endpoint.of("cli", ProviderSettings("gemini", prices=Prices(1e6, 0))), "default")
    meter.estimate(Usage(500, 5))
    first = meter.take()
    meter.report(Usage(300, 9), None, whole_turn=True)
    assert first.cost_usd == 500 and first + meter.take() == Usage(300, 9, 300)


def test_counts_that_cannot_be_true_are_not_billed():
    meter = Meter(Endpoint.of("cli", ProviderSettings("gemini")), "default")
    meter.report(Usage(10**30, 7, -5.0, -1), None, whole_turn=False)
    assert meter.take() == Usage(0, 7, unpriced_tokens=7)
