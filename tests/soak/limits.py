"""Limits that the docs state, at the limit and just past it, through a real runtime. Run by `make soak`."""

import json
import re
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from clai_tui.config.watched_file import SAVE_SECONDS
from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import changes, commands, mcp_setup, memory, moving, pipelines, skills, webhooks
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.messages import Image
from tests.support.api import Api, listening
from tests.support.home import results, until
from tests.support.mcp_server import PNG, table
from tests.support.model import bash, call

MB = 1 << 20
MOST_MEGABYTES = 600
MOST_CPU_SECONDS = 20


@pytest.fixture(autouse=True)
def bounded(home):
    home.workspace()
    yield
    if pid := home.pid:
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10
        seconds = sum(psutil.Process(pid).cpu_times()[:2])
        print(f"peak {peak} MB, {seconds:.1f} s of CPU")
        assert peak < MOST_MEGABYTES and seconds < MOST_CPU_SECONDS
        assert "Traceback" not in home.paths.log.read_text()


def holds(limit, attempt, complaint):
    """`attempt` returns or raises what is wrong with an input of that size, if anything."""

    def outcome(size):
        try:
            return str(attempt(size) or "")[:2000]
        except ClaiError as error:
            return str(error)

    assert outcome(limit) == ""
    assert complaint in outcome(limit + 1)


def failure(result):
    return result.is_error and result.text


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


def test_skill(home):
    def attempt(size, front=0):
        block = "name: big\ndescription: Big.\n#".ljust(front - 1) + "\n"
        (folder / "SKILL.md").write_text(f"---\n{block}---\n".ljust(size, "a"))
        home.kill()
        return home.start().call(skills.ShowSkill("big")).problem

    (folder := home.paths.config / "skills" / "big").mkdir(parents=True)
    holds(256_000, attempt, "256")
    holds(32_000, lambda n: attempt(40_000, n), "32,000")


def test_instructions(home):
    def attempt(size):
        (home.workspace() / "AGENTS.md").write_text("a" * size)
        return home.call(skills.ShowInstructions("work")).problem

    home.start()
    holds(100_000, attempt, "100")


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

    holds(5 * MB, deliver, "413")
    assert not any(deliver() for _ in range(118))
    assert "429" in (deliver() or deliver())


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


def test_file_that_can_be_undone(agent):
    def attempt(size):
        (agent.folder / f"{size}.bin").write_bytes(bytes(size))
        agent.sh(f"rm {size}.bin")
        undone = agent.home.call(changes.UndoRun(agent.run.id))
        return not (agent.folder / f"{size}.bin").exists() and undone

    holds(10_000_000, attempt, "10 MB")


def test_depth_of_an_exported_workspace(home):
    def attempt(depth):
        home.workspace().joinpath(*"d" * depth).mkdir(parents=True)
        home.call(moving.ExportWorkspace("work", archive := str(home.root / f"{depth}.tgz")))
        home.call(moving.ImportWorkspace(archive, f"copy{depth}"))

    home.start()
    holds(200, attempt, "200")


def test_note(home):
    def attempt(size):
        (note := home.workspace() / "memory" / "big.md").parent.mkdir(exist_ok=True)
        note.write_text(("zebra " * size)[:size])
        home.call(memory.SyncMemory("work"))
        return not home.call(memory.Recall("zebra", "work")) and "passed over"

    home.start()
    holds(2_000_000, attempt, "passed over")


def test_nested_commands(agent):
    def attempt(depth):
        run = agent.begin("bash", command="echo " + "$(echo " * depth + ")" * depth)
        until(lambda: agent.home.show(run).status not in ("queued", "running"))
        return agent.home.call(commands.ListRequests())

    agent.settings('shell = "ask"')
    holds(32, attempt, "judged")
