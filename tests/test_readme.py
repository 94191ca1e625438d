import re
import shlex
from pathlib import Path

from clai_tui.cli.main import clai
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


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*README.parent.glob("*.md"), *README.parent.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                f"{page.name}: {file}#{anchor}"
            )


def test_the_manual_names_every_command():
    page = (README.parent / "docs/commands.md").read_text()
    assert [name for name in clai.list_commands(None) if not re.search(rf"`{name}\b", page)] == []
