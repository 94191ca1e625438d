"""Limits that the docs state, at the limit and just past it, through a real runtime. Run by `make soak`."""

import json
import re
from pathlib import Path

import psutil
import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands, mcp_setup, memory, pipelines, skills
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.messages import Image
from tests.support.home import results
from tests.support.mcp_server import PNG
from tests.support.model import bash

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
        home.kill()
        return home.start().card().problem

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
