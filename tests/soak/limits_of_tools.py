"""Stated limits of tools and MCP servers, at the limit and just past it. Run by `make soak`."""

import base64
import gzip
import json
from contextlib import ExitStack, closing

import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import (
    commands,
    mcp,
)
from tests.soak.bounds import MB, bounded, failure, holds
from tests.support.home import results, until
from tests.support.mcp_server import OBJECT, PNG, Http, table
from tests.support.model import bash, call
from tests.support.web import Site

__all__ = ["bounded"]


def test_command(agent):
    holds(128 * 1024 - 1, lambda n: failure(agent.call("bash", command=": ".ljust(n, "a"))), "128 KB")


def test_image_read_and_file_edited(agent):
    def read(size):
        (agent.folder / "a.png").write_bytes(PNG.ljust(size))
        return failure(agent.call("read_file", path="a.png"))

    def edit(size):
        (agent.folder / "a.txt").write_text("old".ljust(size, "\n"))
        return failure(agent.call("edit_file", path="a.txt", old="old", new="new"))

    holds(10 * MB, read, "10 MB")
    holds(20 * MB, edit, "20 MB")


def test_output_of_a_command(home, model):
    model.on(
        "go", bash("head -c 60000000 /dev/zero | tr '\\0' a"), bash("cat /tmp/clai-output/* | wc -c"), "ok"
    )
    shown, saved = results(home.start().run())
    assert len(shown) < 21_000 and 50_000_000 <= int(saved.split()[0]) <= 51 * MB


def test_nested_commands(agent):
    def attempt(depth):
        run = agent.begin("bash", command="echo " + "$(echo " * depth + ")" * depth)
        until(lambda: agent.home.show(run).status not in ("queued", "running"))
        return agent.home.call(commands.ListRequests())

    agent.settings('shell = "ask"')
    holds(32, attempt, "judged")


def test_background_tasks(home, model):
    def attempt(tasks):
        start = ("delegate", {"agent": "worker", "task": "wait", "background": True})
        model.on("go", Say(calls=[start] * tasks), "done")
        run = home.run(new_chat=True)
        home.call(commands.CancelRun(run.id))
        return [failure(r) for message in run.messages for r in message.results if r.is_error]

    model.on("wait", model.hang())
    home.configure(provider="max_concurrent = 200")
    home.library_agent("worker")
    home.workspace(toml="[team.worker]")
    home.start()
    holds(100, attempt, "100")


def test_message_of_an_mcp_server(home, model):
    def attempt(size):
        model.on("go", call("mock__big", size=size), "done")
        return [failure(r) for m in home.run(new_chat=True).messages for r in m.results if r.is_error]

    home.configure(tables=table())
    home.workspace(toml='mcp = ["mock"]')
    home.start()
    assert not attempt(64 * MB - 200)
    assert "64 MB" in attempt(65 * MB)[0]


@pytest.mark.parametrize(
    ("tool", "arguments", "key", "limit"),
    [
        ("bash", {"command": "true"}, "timeout", 1800),
        ("bash", {"command": "seq 100000"}, "max_output", 200_000),
        ("read_file", {"path": "a.txt"}, "limit", 200_000),
        ("glob", {"pattern": "*"}, "limit", 2000),
        ("grep", {"pattern": "a"}, "limit", 2000),
    ],
)
def test_what_a_model_may_ask_for(agent, tool, arguments, key, limit):
    (agent.folder / "a.txt").write_text("a\n" * 200_000)
    holds(limit, lambda n: failure(agent.call(tool, **arguments, **{key: n})), str(limit))


def test_what_a_model_gets_unasked(agent):
    def cut(tool, size, **arguments):
        (agent.folder / "a.txt").write_text("a" * size)
        return "a" * size not in (text := agent.call(tool, **arguments).text) and text[9000:11_000] + "cut"

    def found(lines):
        (agent.folder / "a.txt").write_text("zebra\n" * lines)
        return agent.call("grep", pattern="zebra", path="a.txt").text.count("zebra") != lines and "cut"

    holds(20_000, lambda n: cut("bash", n, command="cat a.txt"), "left out")
    holds(20_000, lambda n: cut("read_file", n, path="a.txt") and "cut", "cut")
    holds(200, found, "cut")


def test_pipes(agent):
    def attempt(pipes):
        run = agent.begin("bash", command="true || " * (pipes // 2) + "true | " * (pipes % 2) + "true")
        until(lambda: agent.home.show(run).status not in ("queued", "running"))
        return [request.rule for request in agent.home.call(commands.ListRequests())]

    agent.settings('shell = "ask"')
    holds(2000, attempt, "2,000")


def test_fetch(agent):
    def fetch(path="/", **arguments):
        return agent.call("web_fetch", url=f"http://127.0.0.1:{site.port}{path}", **arguments)

    def download(size, **arguments):
        site.page("/", gzip.compress(b"a" * size), Content_Encoding="gzip")
        return fetch(**arguments)

    with Site() as site:
        agent.settings(f'allow_hosts = ["127.0.0.1:{site.port}"]')
        for hop in range(1, 7):
            site.page(f"/{hop}", "", status=302, Location=f"/{hop - 1}")
        holds(5, lambda n: failure(fetch(f"/{n}")), "5 redirects")
        holds(10_000_000, lambda n: failure(download(n)), "10 MB")
        holds(200_000, lambda n: failure(fetch("/0", max_chars=n)), "200000")
        holds(20_000, lambda n: "a" * n not in download(n).text and "cut", "cut")


def test_depth_of_delegation(home, model):
    def attempt(depth):
        for level in range(depth):
            model.on(
                f"{depth}.{level}", call("delegate", agent=f"a{level}", task=f"{depth}.{level + 1}"), "ok"
            )
        home.run(f"{depth}.0", new_chat=True)
        return [text for prompt in model.prompts for text in prompt.texts("tool") if "levels" in text]

    for level in range(5):
        home.library_agent(f"a{level}", f'delegates = ["a{level + 1}"]' * (level < 4))
    home.workspace(toml="".join(f"[team.a{level}]\n" for level in range(5)))
    home.start()
    holds(4, attempt, "4 levels")


def test_schedules_that_an_agent_adds(agent):
    others = "".join(f'[schedules.s{n}]\nevery = "1d"\nprompt = "p"\n' for n in range(99))
    agent.settings(f'edit_schedules = "allow"\n{others}')
    holds(100, lambda n: failure(agent.call("create_schedule", name=f"n{n}", every="1d", prompt="p")), "100")


@pytest.fixture
def served(home):
    """Offers the agent a new server with these tools."""

    def serve(tools):
        server = stack.enter_context(closing(Http()))
        usual = server.server.answer
        listed = {"tools": [{"name": name, "inputSchema": schema} for name, schema in tools.items()]}
        server.server.answer = lambda method, params: (
            listed if method == "tools/list" else usual(method, params)
        )
        home.kill()
        home.configure(tables=f'[mcp.mock]\nurl = "{server.url}"')
        home.workspace(toml='mcp = ["mock"]')
        run = home.start().run(new_chat=True)
        return run, {tool["function"]["name"] for tool in home.model.prompts[-1].body["tools"]}

    with ExitStack() as stack:
        yield serve


def test_tools_of_an_mcp_server(served):
    def tools(number):
        return served({f"t{n}": OBJECT for n in range(number)})

    holds(40, lambda n: tools(n)[1] & {"mcp_search"}, "mcp_search")
    holds(10_000, lambda n: tools(n)[0].notices, "10,000")


def test_schema_of_an_mcp_tool(served):
    def attempt(size):
        empty = len(json.dumps(schema := {**OBJECT, "description": ""}, separators=(",", ":")))
        run, offered = served({"big": {**schema, "description": "a" * (size - empty)}})
        return "mock__big" not in offered and run.notices

    holds(100_000, attempt, "100 KB")


def test_result_of_an_mcp_tool(home, agent):
    def images(number):
        image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
        result = agent.call("mock__raw", json=json.dumps({"content": [image] * number}))
        return len(result.images) != number and f"{len(result.images)} arrived"

    home.configure(tables=table())
    home.workspace(toml='mcp = ["mock"]')
    holds(40_000, lambda n: "clai-output" in agent.call("mock__big", size=n - 8).text and "cut", "cut")
    holds(8, images, "8 arrived")


def test_log_of_an_mcp_server(home):
    home.configure(tables=table("mock", "noisy"))
    home.workspace(toml='mcp = ["mock"]')
    home.start().run()
    log = until(lambda: "end of flood" in (text := home.call(mcp.GetMcpLog("mock"))) and text)
    assert len(log) == 100_000
