import re
import shlex
from pathlib import Path

from tests.support.model import call

README = Path(__file__).parents[1] / "README.md"


def test_the_quick_start_runs_as_written(home, model):
    """The scripted model stands in for the provider that its first line adds."""
    model.on("Find new errors", call("delegate", agent="reviewer", task="check"), "Reviewed.")
    commands = [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^clai .*", README.read_text())
    ]
    *_, fired = [home.clai(*command).stdout for command in commands if command[0] != "provider"]
    run = home.json("wait", fired.strip())
    assert (run["status"], run["output"]) == ("ok", "Reviewed.")
    assert "/var/log" in model.prompts[1].texts("system")[0]


def test_every_link_in_the_manual_leads_to_a_file():
    for page in (README, *README.parent.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
