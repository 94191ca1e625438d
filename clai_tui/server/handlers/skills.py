"""Skills, their sources, and AGENTS.md."""

from contextlib import suppress

import anyio
from msgspec.structs import asdict

from clai_tui.config.errors import suggestion
from clai_tui.config.models.skills import SkillSource
from clai_tui.config.names import check_name
from clai_tui.config.skill_names import canonical, slug
from clai_tui.protocol import skills
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound, UsageError
from clai_tui.protocol.plain_text import one_line, storable
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.runtime.skills.catalog import Catalog
from clai_tui.runtime.skills.folders import SourceError, list_files, read_skill
from clai_tui.runtime.skills.sources import STANDING
from clai_tui.server.context import Context

_CONFIG = SettingsFile("config")


async def list_skills(context: Context, command: skills.ListSkills) -> list[skills.SkillInfo]:
    context.runtime.skills.hurry()
    return await context.runtime.skills.sources.read(Catalog.infos)


async def list_sources(context: Context, command: skills.ListSkillSources) -> list[skills.SkillSourceInfo]:
    return await context.runtime.skills.sources.read(lambda catalog: catalog.sources)


async def show(context: Context, command: skills.ShowSkill) -> skills.SkillText:
    context.check_workspace(None)
    users = context.runtime.skills.users()

    def read(catalog: Catalog) -> skills.SkillText:
        skill, used_by = catalog.find(command.name), []
        for name, agents in users.items():
            with suppress(UsageError):
                used_by += agents if catalog.find(name) is skill else []
        info = next(i for i in catalog.infos() if i.source == skill.source and _bare(i.name) == skill.name)
        files = [storable(file.name) for file in list_files(skill.folder, skill.root)]
        body = read_skill(skill.root, skill.file).body.strip()
        return skills.SkillText(**asdict(info), body=body, files=files, used_by=sorted(used_by))

    try:
        return await context.runtime.skills.sources.read(read)
    except SourceError as error:
        raise ClaiError(storable(f"The skill cannot be read: {error}")) from error


async def add_source(context: Context, command: skills.AddSkillSource) -> skills.SkillSourceInfo:
    sources, name = context.runtime.skills.sources, command.name
    check_name(name, "skill source")
    given = {key: value for key in ("path", "git", "ref") if (value := getattr(command, key)) is not None}
    try:
        source = SkillSource(**given)
    except ValueError as error:
        raise UsageError(f"Not added: {error}.") from error
    if source.git:
        _check_enabled(context)
    async with sources.changing[name]:
        if any(slug(name) == slug(other) and known.enabled for other, known in sources.all().items()):
            raise UsageError(f'There is already a skill source "{name}". Choose another name.')
        try:
            await sources.update(name, source)
        except SourceError as error:
            raise ClaiError(storable(f"Not added: {error}")) from error
        context.runtime.config.edit(_CONFIG, [Change(("skill_sources", name), given)])
    return next(info for info in await sources.read(lambda catalog: catalog.sources) if info.name == name)


async def remove_source(context: Context, command: skills.RemoveSkillSource) -> None:
    sources, name = context.runtime.skills.sources, command.name
    _source(context, name)
    async with sources.changing[name]:
        table = {"enabled": False} if name in STANDING else None
        context.runtime.config.edit(_CONFIG, [Change(("skill_sources", name), table)])
        await anyio.to_thread.run_sync(sources.shelf.remove, name)


async def update(context: Context, command: skills.UpdateSkillSources) -> list[skills.SkillSourceInfo]:
    sources = context.runtime.skills.sources
    chosen = {name: source for name, source in sources.all().items() if source.git and source.enabled}
    if command.name is not None:
        chosen = {command.name: _source(context, command.name)}
    for name, source in chosen.items():
        if not source.enabled:
            raise UsageError(f'The skill source "{name}" is turned off.')
        if source.git:
            _check_enabled(context)
        async with sources.changing[name]:
            with suppress(SourceError):  # it is in the reply
                await sources.update(name, source)
    return [info for info in await sources.read(lambda catalog: catalog.sources) if info.name in chosen]


async def attach(context: Context, command: skills.AttachSkills) -> list[str]:
    feature, names = context.runtime.skills, list(map(canonical, command.skills))
    held = set(map(canonical, _skills_of(context, command)))
    try:
        await feature.sources.read(lambda catalog: list(map(catalog.find, names)))
    except NotFound:
        await feature.await_first_fetches()
        await feature.sources.read(lambda catalog: list(map(catalog.find, names)))
    changes = [Change(_key(command.agent), name, "add") for name in names if name not in held]
    context.runtime.config.edit(SettingsFile("workspace", command.workspace), changes)
    return _skills_of(context, command)


def detach(context: Context, command: skills.DetachSkills) -> list[str]:
    config, agent, changes = context.runtime.config, command.agent, []
    held, settings = _skills_of(context, command), config.workspace(command.workspace).settings
    given_here = (settings.agent if agent == MAIN_AGENT else settings.team[agent]).skills
    for name in command.skills:
        if not (entries := [entry for entry in held if canonical(entry) == canonical(name)]):
            raise NotFound(f'{agent} has no skill "{one_line(name, 80)}"{suggestion(name, held)}')
        if set(entries).isdisjoint(given_here):
            raise UsageError(f'"{name}" comes from the agent library: {config.paths.agent_file(agent)}')
        changes += [Change(_key(agent), entry, "remove") for entry in entries]
    config.edit(SettingsFile("workspace", command.workspace), changes)
    return _skills_of(context, command)


def show_instructions(context: Context, command: skills.ShowInstructions) -> skills.InstructionsInfo:
    info = context.runtime.skills.instructions(context.runtime.config.workspace(command.workspace).folder)
    mask = context.runtime.services.masker().mask
    return skills.InstructionsInfo(
        mask(info.text), info.problem, info.change and mask(info.change), info.version
    )


def approve_instructions(context: Context, command: skills.ApproveInstructions) -> skills.InstructionsInfo:
    folder = str(context.runtime.config.workspace(command.workspace).folder)
    instructions = context.runtime.sandbox.policy.instructions
    _, found = instructions.versions(folder)
    if found.digest != command.version:
        raise Conflict("AGENTS.md is not at that version. Look at the change again.")
    instructions.approve(folder, found)
    return show_instructions(context, skills.ShowInstructions(command.workspace))


def _bare(name: str) -> str:
    return name.rpartition("/")[2]


def _key(agent: str) -> tuple[str, ...]:
    return ("agent", "skills") if agent == MAIN_AGENT else ("team", agent, "skills")


def _skills_of(context: Context, command: skills.AttachSkills | skills.DetachSkills) -> list[str]:
    team = context.runtime.config.workspace(command.workspace).team
    if command.agent not in team:
        raise NotFound(f'{command.workspace} has no agent "{command.agent}"{suggestion(command.agent, team)}')
    return list(dict.fromkeys(team[command.agent].skills))


def _source(context: Context, name: str) -> SkillSource:
    if name not in (sources := context.runtime.skills.sources.all()):
        raise NotFound(f'there is no skill source "{one_line(name, 80)}"{suggestion(name, sources)}')
    return sources[name]


def _check_enabled(context: Context) -> None:
    if not context.runtime.config.home().enabled:
        raise UsageError(
            context.runtime.config.home_problem() or "Nothing is fetched while `enabled = false`."
        )
