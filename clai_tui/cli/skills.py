"""`clai skill`."""

import os
import re

import click

from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import DIM, examples, fields, out, print_json, result, say, table
from clai_tui.cli.session import connect
from clai_tui.config.skill_names import slug
from clai_tui.protocol import skills
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import count, exact
from clai_tui.protocol.runs import MAIN_AGENT

_names_argument = click.argument("names", nargs=-1, required=True, metavar="SKILL...")
_agent_option = click.option(
    "-a", "--agent", metavar="NAME", default=MAIN_AGENT, show_default=True, help="The agent."
)


@click.group(
    epilog=examples(
        "clai skill list",
        "clai skill add https://example.com/ops/skills.git --name ops --ref v2",
        "clai skill add ~/my-skills",
        "clai skill attach log-triage -w web",
    )
)
def skill() -> None:
    """Find skills, and give them to agents."""


@skill.command("list")
@json_option
def list_skills(as_json: bool) -> None:
    """List the skills of all sources."""
    client = connect()
    found = client.call(skills.ListSkills())
    if as_json:
        print_json(found)
    else:
        rows = [(each.name, each.source, each.description) for each in found if not each.problem]
        table(
            ("SKILL", "SOURCE", "DESCRIPTION"), rows, "There are no skills. `clai skill add` adds a source."
        )
    _mention_broken(found)
    for source in client.call(skills.ListSkillSources()):
        if source.state in ("failed", "waiting"):
            say(f"The source {source.name}: {source.detail}", DIM)


@skill.command()
@json_option
def sources(as_json: bool) -> None:
    """List the sources, in the order in which names are looked up."""
    _print_sources(connect().call(skills.ListSkillSources()), as_json)


@skill.command()
@click.argument("name", metavar="SKILL")
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a skill, its files and who has it."""
    found = connect().call(skills.ShowSkill(name))
    if as_json:
        print_json(found)
        return
    facts = {"skill": found.name, "source": found.source, "description": found.description}
    fields({**facts, "files": ", ".join(found.files), "used by": ", ".join(found.used_by)}.items())
    out(f"\n{found.body}")


@skill.command()
@click.argument("location", metavar="FOLDER|GIT_ADDRESS")
@click.option("--name", help="The source's name. By default, the last part of its location.")
@click.option("--ref", help="A branch, a tag or a full commit id.")
@json_option
def add(location: str, name: str | None, ref: str | None, as_json: bool) -> None:
    """Add a source of skills: a folder, or a git repository."""
    path = os.path.abspath(os.path.expanduser(location))
    is_address = ":" in location and not os.path.exists(path)
    is_git = is_address or ref is not None or os.path.isdir(f"{path}/refs/heads")
    location = location if is_address else path
    name = name or slug(re.split("[/:]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1])
    client = connect()
    added = client.call(
        skills.AddSkillSource(name, None if is_git else location, location if is_git else None, ref)
    )
    result(as_json, added, f"Added the source {name}, with {count(added.skills, 'skill')}.")
    if added.detail:
        say(f"! {name}: {added.detail}", "yellow")
    _mention_broken([each for each in client.call(skills.ListSkills()) if each.source == name])


@skill.command()
@click.argument("name", metavar="SOURCE")
@json_option
def rm(name: str, as_json: bool) -> None:
    """Remove a source. A folder of yours stays on the disk."""
    connect().call(skills.RemoveSkillSource(name))
    result(as_json, {"removed": name}, f"Removed the source {name}.")


@skill.command()
@click.argument("name", metavar="[SOURCE]", required=False)
@json_option
def update(name: str | None, as_json: bool) -> None:
    """Fetch one source again, or all git sources."""
    updated = connect().call(skills.UpdateSkillSources(name))
    _print_sources(updated, as_json)
    asked_for = [each for each in updated if name or each.name != "default"]  # being offline is no failure
    if failed := [f"{each.name}: {each.detail}" for each in asked_for if each.state == "failed"]:
        raise ClaiError("\n".join(["These keep the skills that they had.", *failed]))


@skill.command()
@_names_argument
@workspace_option
@_agent_option
@json_option
def attach(names: tuple[str, ...], workspace: str, agent: str, as_json: bool) -> None:
    """Give an agent skills, from its next turn on."""
    held = connect().call(skills.AttachSkills(workspace, list(names), agent))
    result(as_json, held, f"{agent} in {workspace} has: {', '.join(held)}")


@skill.command()
@_names_argument
@workspace_option
@_agent_option
@json_option
def detach(names: tuple[str, ...], workspace: str, agent: str, as_json: bool) -> None:
    """Take skills from an agent."""
    held = connect().call(skills.DetachSkills(workspace, list(names), agent))
    result(as_json, held, f"{agent} in {workspace} has: {', '.join(held) or 'no skills'}")


@skill.command()
@workspace_option
@click.option("--approve", "version", metavar="VERSION", help="Let the change that was shown count.")
@json_option
def instructions(workspace: str, version: str | None, as_json: bool) -> None:
    """Print a workspace's AGENTS.md, or a change that waits."""
    command = (
        skills.ApproveInstructions(workspace, version) if version else skills.ShowInstructions(workspace)
    )
    info = connect().call(command)
    if as_json:
        print_json(info)
    elif info.change:
        out(exact(info.change))
        say(f"To let it count: clai skill instructions -w {workspace} --approve {info.version}", "yellow")
    elif version:
        out("Approved. It counts from the next turn.")
    elif info.text:
        out(info.text)
    else:
        say(f"AGENTS.md is not read: {info.problem}." if info.problem else f"{workspace} has no AGENTS.md.")


def _print_sources(found: list[skills.SkillSourceInfo], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    rows = [
        (
            s.name,
            s.state,
            s.skills,
            (s.revision or "")[:10],
            s.location + (f" ({s.ref})" if s.ref else ""),
            s.detail,
        )
        for s in found
    ]
    table(("SOURCE", "STATE", "SKILLS", "COMMIT", "LOCATION", "NOTE"), rows, "There are no git sources.")


def _mention_broken(found: list[skills.SkillInfo]) -> None:
    for each in found:
        if each.problem:
            say(f"! {each.name} is broken: {each.path} in {each.source}: {each.problem}", "yellow")
