import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from clai_tui.cli.main import clai
from clai_tui.config.documents import parse
from clai_tui.config.errors import ConfigError
from clai_tui.config.schema import FILES, schema_of
from tests.support.home import until
from tests.support.model import call

README = Path(__file__).parents[1] / "README.md"
DOCS = README.parent / "docs"
PAGES = (*README.parent.glob("*.md"), *DOCS.glob("*.md"))


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text())


def run_commands(home, page):
    """The scripted model stands in for the provider that the page adds, and the demo needs a terminal."""
    for line in re.findall(r"(?m)^clai .*", "".join(blocks(page, "sh"))):
        if (command := shlex.split(line, comments=True)[1:]) and command[0] not in ("provider", "demo"):
            home.clai(*command)


@pytest.mark.parametrize("page", [README, DOCS / "getting-started.md"], ids=lambda page: page.name)
def test_the_quick_start_runs_as_written(home, model, page):
    model.on("Find new errors", call("delegate", agent="reviewer", task="Check them."), "Reviewed.")
    run_commands(home.start(), page)
    (fired,) = until(lambda: home.json("runs", "-w", "logs", "--schedule", "errors"))
    run = home.json("wait", fired["id"])
    assert (run["status"], run["output"]) == ("ok", "Reviewed.")
    (review,) = (prompt for prompt in model.prompts if prompt.texts("user")[-1].endswith("Check them."))
    assert "/var/log" in review.texts("system")[0]


def test_every_toml_example_loads_and_fits_the_schema():
    """As the file that its first line names, or else as any of the three."""
    validators = {kind: Draft7Validator(schema_of(kind)) for kind in FILES}
    examples = [(page, text) for page in PAGES for text in blocks(page, "toml")]
    assert len(examples) > 30
    for page, text in examples:
        named = [kind for kind, (file, _) in FILES.items() if file in text.partition("\n")[0]]
        mistakes = {}
        for kind in named or FILES:
            try:
                parse(page, text, FILES[kind][1])
            except ConfigError as error:
                mistakes[kind] = error.message
            else:
                validators[kind].validate(json.loads(json.dumps(tomllib.loads(text), default=str)))
                break
        else:
            pytest.fail(f"{page.name}: {mistakes}\n{text}")


def test_each_recipe_is_complete(home):
    for number, text in enumerate(blocks(DOCS / "recipes.md", "toml")):
        if text.startswith("# config.toml"):
            home.paths.config_file.write_text(text)
        else:
            home.workspace(f"recipe{number}", text)
    assert home.json("check") == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                f"{page.name}: {file}#{anchor}"
            )


def test_the_manual_names_every_command():
    page = (DOCS / "commands.md").read_text()
    assert [name for name in clai.list_commands(None) if not re.search(rf"`{name}\b", page)] == []
