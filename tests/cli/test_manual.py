"""Help, manual pages, completion and schemas, all made from the commands and the settings' types."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from jsonschema import Draft7Validator

from clai_tui.cli.main import clai
from clai_tui.cli.manual.commands_page import commands_page, subcommands
from clai_tui.cli.manual.settings_page import settings_page
from clai_tui.config.schema import FILES, schema_of
from clai_tui.runtime.hosts.known import Known
from tests.support.home import CLAI

MAN = Path(__file__).parents[2] / "man"


def commands():
    return list(subcommands(click.Context(clai, info_name="clai")))


def test_the_manual_pages_are_up_to_date():
    pages = {"clai.1": commands_page(clai), "clai.toml.5": settings_page()}
    assert [name for name, page in pages.items() if (MAN / name).read_text() != page] == [], "run `make man`"


def test_every_command_has_help_and_examples():
    assert [each.command_path for each in commands() if not each.command.help] == []
    top = [each for each in commands() if each.parent.command is clai]
    assert [each.command_path for each in top if not each.command.epilog] == []


def test_examples_use_only_commands_and_options_that_exist():
    by_path = {each.command_path: each for each in commands()}
    for epilog in {each.command.epilog or "" for each in by_path.values()}:
        for line in re.findall(r"(?m)^  (clai .*)", epilog.replace("\\\n", "")):
            words = shlex.split(line, comments=True)
            words = words[: next((n for n, word in enumerate(words) if word in ("|", "&&", "--")), None)]
            context = next(by_path[p] for n in (4, 3, 2) if (p := " ".join(words[:n])) in by_path)
            known = {name for each in context.command.params for name in (*each.opts, *each.secondary_opts)}
            assert {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= known, line


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("run -w w", ["web", "wiki"]),
        ("schedule list -w we", ["web"]),
        ("rm ", ["box/shop", "db", "web", "wiki"]),
        ("new w", []),
    ],
)
def test_completion_offers_workspaces_without_a_runtime(home, line, offered):
    for name in ("web", "wiki", "db", "w$(id)"):
        home.workspace(name)
    cards = dict.fromkeys(("box/shop", "box/a;b"))
    Known("ops@box", cards=cards).save(home.paths.state / "hosts/box.json")
    request = {
        "COMP_WORDS": f"clai {line}",
        "COMP_CWORD": str(len(line.split(" "))),
        "_CLAI_COMPLETE": "bash_complete",
    }
    done = subprocess.run([CLAI], env=home.env | request, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [f"plain,{name}" for name in offered]
    assert not home.paths.lock.exists()


@pytest.mark.parametrize("kind", FILES)
def test_a_schema_is_valid_and_accepts_its_own_defaults(kind):
    def check(key):
        if "default" in key:
            default = key["default"]
            Draft7Validator(key).validate(list(default) if isinstance(default, tuple) else default)
        for inner in (*key.get("properties", {}).values(), key.get("items"), key.get("additionalProperties")):
            if inner:
                check(inner)

    Draft7Validator.check_schema(schema := schema_of(kind))
    check(schema)


def test_the_schema_refuses_what_clai_refuses(home):
    validator = Draft7Validator(home.json("schema", "workspace"))
    wrong = [
        {"agent": {"shel": "ask"}},
        {"agent": {"shell": "on"}},
        {"schedules": {"a": {"every": 15}}},
        {"schedules": {"a": {"every": "often"}}},
        {"budget": {"day_usd": -1}},
    ]
    assert [table for table in wrong if validator.is_valid(table)] == []
