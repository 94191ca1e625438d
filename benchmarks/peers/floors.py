"""What the parts that clai is built on cost by themselves, by the same method."""

from benchmarks.peers.contestants import CHECKOUT
from benchmarks.rig import Failed

FLOOR = "floor"
PYTHON = CHECKOUT / ".venv/bin/python"
ONE_INPUT = """
from textual.app import App
from textual.widgets import Input

class Bare(App):
    def compose(self):
        yield Input(placeholder="Type here")

Bare().run()
"""


def textual(arena, plan):
    for _ in plan.repeat():
        with arena.screen([PYTHON, "-c", ONE_INPUT]) as started:
            figures = arena.first_use(started, "Type here")
        yield figures


def python(arena, plan):
    for _ in plan.repeat():
        yield {"prompt": arena.run([PYTHON, "-c", "import click, msgspec, socket"])[1]}


def bash(arena, plan):
    for _ in plan.repeat():
        output, wall = arena.run(["bash", "-c", "echo step $((1 + 1))"])
        if "step 2" not in output:
            raise Failed(output)
        yield {"step": wall * 1e3}


def libraries(arena, plan):
    code = "import aiohttp.web, sqlite3, openai; openai.AsyncOpenAI(api_key='x'); print('loaded'); input()"
    with arena.screen([PYTHON, "-c", code]):
        arena.see("^loaded")
        yield {"idle": arena.megabytes()}


FLOORS = {
    "launch": ("a Textual app of one input", textual),
    "prompt": ("Python importing click, msgspec and socket", python),
    "steps": ("bash, with no sandbox and no model", bash),
    "idle": ("Python with aiohttp, SQLite and an OpenAI client", libraries),
}
