"""The HTTP API, over TCP with a token."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from benchmarks.rig import Failed, cpu_seconds, directive, rig
from clai_tui.protocol.api import CreateToken, GetApiStatus

RUNS = 40


def api():
    with rig() as clai:
        runtime = clai.warm_up()
        clai.clai("api", "listen", "0")
        headers = {"Authorization": f"Bearer {clai.client.call(CreateToken('bench', 'run')).token}"}
        address = clai.client.call(GetApiStatus()).url.removeprefix("http://")

        def run(connection):
            tag, prompt = directive("text", 20)
            body, started = json.dumps({"prompt": prompt, "new_chat": True}), time.monotonic()
            connection.request("POST", "/v1/start_run?wait=true", body, headers)
            if f"ZZEND{tag}" not in json.load(connection.getresponse()).get("output", ""):
                raise Failed("the reply is incomplete")
            return time.monotonic() - started

        with closing(HTTPConnection(address)) as connection:
            before = cpu_seconds(runtime)
            wall = median(run(connection) for _ in range(RUNS))
            cpu = (cpu_seconds(runtime) - before) / RUNS
        yield "A trivial run through the API", wall * 1000, "ms", 40
        yield "The runtime's CPU for it", cpu * 1000, "ms", None


SCENARIOS = {"api": api}
