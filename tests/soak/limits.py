"""Stated limits of requests, settings and models, at the limit and just past it. Run by `make soak`."""

import json
import re
import time
from contextlib import ExitStack, closing
from functools import partial

import anyio
import pytest

from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.watched_file import SAVE_SECONDS
from clai_tui.demo.scripted_model import Raw, Say
from clai_tui.protocol import (
    bridge,
    commands,
    mcp_setup,
    memory,
    pipelines,
    webhooks,
)
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.events import Alerted
from clai_tui.protocol.messages import Image
from clai_tui.runtime.alerts.wording import batch
from clai_tui.runtime.hosts.link import Link
from clai_tui.store.outbox import Letter
from tests.soak.bounds import MB, bounded, holds
from tests.support import streams
from tests.support.api import Api, listening
from tests.support.clock import FakeClock, serving
from tests.support.home import until
from tests.support.mcp_server import PNG
from tests.support.model import call
from tests.support.web import Site

__all__ = ["bounded"]


@pytest.mark.parametrize("unit", ["a", "word ", "\n{", "界"])
def test_prompt(home, unit):
    home.start()
    holds(4_000_000, lambda n: home.run((unit * n)[:n], new_chat=True).error, "4,000,000")


def test_image(home):
    home.start()
    holds(10 * MB, lambda n: home.run(images=(Image("image/png", PNG.ljust(n)),)).error, "10 MB")


def test_request_body(home):
    home.start()
    with pytest.raises(ClaiError, match="prompt is over"):
        home.begin("a" * (64 * MB - 100))
    with pytest.raises(ClaiError, match="64 MB"):
        home.begin("a" * 64 * MB)


def test_calls_in_a_reply(home, model):
    def attempt(calls):
        model.on("go", Say(calls=[("glob", {"pattern": f"*.{n}"}) for n in range(calls)]), "done")
        return home.run(new_chat=True).error

    home.start()
    holds(200, attempt, "200")


def test_reply(home, model):
    def attempt(size):
        model.on("go", Say("a" * size, tokens=(1, 1)))
        return home.run(new_chat=True).error

    home.start()
    holds(16_000_000, attempt, "16,000,000")


def test_settings_file(home):
    def attempt(size):
        home.workspace(toml="#".ljust(size - 1) + "\n")
        time.sleep(SAVE_SECONDS)
        return home.run().error

    home.start()
    holds(MB, attempt, "1 MB")


def test_pipeline_steps(home):
    def attempt(steps):
        home.kill()
        home.configure(tables="[[pipelines.long]]\n" * steps)
        return home.start().wait(home.call(pipelines.StartPipeline("long", "go", "work"))).error

    holds(100, attempt, "100")


def test_expanded_prompt(home):
    def attempt(size):
        return home.wait(home.call(pipelines.StartPipeline("echo", "a" * (size - 1), "work"))).error

    home.configure(tables='[[pipelines.echo]]\nprompt = "{input}!"')
    home.start()
    holds(4_000_000, attempt, "4,000,000")


def test_fact(home):
    home.start()
    holds(20_000, lambda n: not home.call(memory.AddNote("work", "a" * n)), "20")


def test_pasted_servers(home):
    def attempt(servers, size=0):
        text = json.dumps({"mcpServers": {f"s{n}": {"command": "true"} for n in range(servers)}})
        saved = home.call(mcp_setup.ImportMcpServers(text.ljust(size)))
        return len(saved) != servers

    home.start()
    holds(100, attempt, "100 servers")
    holds(4 * MB, lambda n: attempt(1, n), "4 MB")


def test_interval(home):
    home.start()
    holds(3660, lambda days: not home.call(commands.PreviewSchedule(f"{days}d")), "3660")


def _status(api, path, size, body=b"{}", **headers):
    """Past a limit, the answer may come before the body has been sent."""
    try:
        response = api.send(path, body.ljust(size), Content_Type="application/json", **headers)
    except ConnectionError:
        return "413"
    return response.status >= 300 and f"{response.status} {response.text}"


def test_bodies_on_the_port(home):
    api = Api(listening(home))
    holds(16 * MB, lambda n: _status(api, "/v1/hello", n), "413")
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    holds(
        4 * MB, lambda n: _status(api, "/mcp", n, ping, Accept="application/json, text/event-stream"), "413"
    )


def test_streams_of_a_token(home):
    def attempt(streams):
        api = Api(home, name=f"token{streams}")
        with ExitStack() as stack:
            opened = [stack.enter_context(closing(api.open("/v1/watch", {}))) for _ in range(streams)]
            answers = [connection.getresponse() for connection in opened]
            return [answer.read() for answer in answers if answer.status != 200]

    listening(home)
    holds(64, attempt, "64")


def test_webhook(home):
    home.workspace(toml='[schedules.hook]\nwebhook = true\nprompt = "go"')
    api = Api(listening(home))
    hook = home.call(webhooks.OpenWebhook("work", "hook"))

    def deliver(size=2):
        return _status(api, hook.url.removeprefix(api.url), size, Authorization=f"Bearer {hook.secret}")

    holds(25 * MB, deliver, "413")
    assert not any(deliver() for _ in range(118))
    assert "429" in (deliver() or deliver())


def test_shortest_interval(home):
    home.start().call(commands.PreviewSchedule("60s"))
    with pytest.raises(ClaiError, match="between 1m"):
        home.call(commands.PreviewSchedule("59s"))


def test_event_of_a_stream(home, model):
    def attempt(size):
        model.on("go", Raw([streams.event(streams.delta("stop", content="ok"))[:-2].ljust(size) + b"\n\n"]))
        return home.run(new_chat=True).error

    home.start()
    assert not attempt(64 * MB - 2)
    assert "64 MB" in attempt(65 * MB)


def test_summary_for_a_schedules_next_run(home, model):
    def attempt(size):
        model.reply("a" * size, "ok")
        for _ in range(2):
            home.wait(home.call(commands.FireSchedule("work", "job")))
        return "a" * size not in model.prompts[-1].texts("user")[0] and "cut"

    home.workspace(toml='[memory]\ninject = false\n[schedules.job]\nevery = "1d"\nprompt = "p"')
    home.start()
    holds(2000, attempt, "cut")


def test_prompt_as_an_argument(home):
    command = '[providers.wc]\nkind = "command"\ncommand = "sh"\nargs = ["-c", "echo ok", "sh", "{prompt}"]'
    home.configure(tables=command)
    home.start()
    assert home.run("a" * 127 * 1024, model="wc:default", new_chat=True).output == "ok"
    assert "128 kB" in home.run("a" * 128 * 1024, model="wc:default", new_chat=True).error


def test_what_a_host_sends(home):
    async def hear(noise=0, answer=0):
        greeting = b"x" * noise + b"\n" + bridge.GREETING + b"%d 1\n" % bridge.DIALECT
        (sent := home.root / "sent").write_bytes(greeting + bridge.frame(bridge.Head(1), bytes(answer)))
        async with await anyio.open_process(["cat", sent]) as process:
            link = Link("far", HostSettings(ssh="far"), process)
            try:
                await link.greet()
                with link.ask(commands.Hello(), None) as channel:
                    await link.read()
                    assert len((await channel.receive())[1]) == answer
            finally:
                link.release()

    holds(96 * MB, lambda n: anyio.run(hear, 0, n), "too large")
    anyio.run(hear, MB - 100)
    with pytest.raises(ClaiError, match="login script"):
        anyio.run(hear, MB + 200_000)


@pytest.mark.anyio
async def test_events_that_are_kept(home):
    async with serving(home, FakeClock()) as clai:
        with clai.runtime.journal.transaction():
            while clai.store.events.last_seq() < 10_100:
                clai.runtime.journal.emit(partial(_alert, clai.clock.now()))
        assert clai.store.events.can_resume(100) and not clai.store.events.can_resume(99)


def _alert(at, seq):
    return Alerted(seq=seq, workspace="work", title="", text="", at=at)


def test_text_of_an_alert(home, model):
    def attempt(size):
        model.reply(call("report", status="alert", summary="a" * size), "done")
        home.run(new_chat=True)
        until(lambda: site.seen)
        return re.findall(rb"\d+ more characters", site.seen.pop().body)

    with Site() as site:
        home.configure(tables=f'[notify]\nurls = ["json://127.0.0.1:{site.port}"]')
        home.start()
        holds(1000, attempt, "1 more")


def test_alerts_in_one_message():
    def attempt(size):
        first, second = Letter(1, 0, "a", "a"), Letter(2, 0, "b", "b" * (size - len("a\n\n--\nb\n")))
        return batch([first, second], 0).n != 2 and "apart"

    holds(4000, attempt, "apart")
