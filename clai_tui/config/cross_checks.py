"""What the types cannot say: values that must name something, often in another file."""

import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from zoneinfo import ZoneInfo, available_timezones

from clai_tui.config.errors import KeyPath, closest, dotted, suggestion
from clai_tui.config.hosts import is_host_pattern
from clai_tui.config.mistakes import Mistake
from clai_tui.config.models.agent import AgentSettings, Grants
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.pipelines import pipeline_mistakes
from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.models.values import ModelName
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.names import NAME_RULE, is_name, is_visible_entry
from clai_tui.config.pasted_keys import KEY_ADVICE, is_variable_name
from clai_tui.protocol.runs import MAIN_AGENT

Home = HomeSettings | None
"""None while config.toml cannot say."""
Schedules = Mapping[str, ScheduleSettings]
_NAMED_TABLES = {
    "providers": "a provider",
    "mcp": "an MCP server",
    "pipelines": "a pipeline",
    "hosts": "a host",
    "skill_sources": "a source of skills",
}


def home_mistakes(home: HomeSettings) -> Iterator[Mistake]:
    yield from _model_mistakes(("default_model",), home.default_model, home)
    for position, route in enumerate(home.routes):
        yield from _model_mistakes(("routes", position, "model"), route.model, home)
    for job in home.side_jobs.__struct_fields__:
        yield from _model_mistakes(("side_jobs", job, "model"), getattr(home.side_jobs, job).model, home)
    for name, steps in home.pipelines.items():
        for position, step in enumerate(steps):
            yield from _model_mistakes(("pipelines", name, position, "model"), step.model, home)
    yield from pipeline_mistakes(home.pipelines)
    for table, what in _NAMED_TABLES.items():
        for name in getattr(home, table):
            if not is_name(name):
                yield (table, name), f'"{name}" cannot name {what}; {NAME_RULE}'
    if "local" in home.hosts:
        yield ("hosts", "local"), '"local" means this machine; give the host another name'
    for name, provider in home.providers.items():
        if provider.api_key_env and not is_variable_name(provider.api_key_env):
            path = ("providers", name, "api_key_env")
            yield path, f"{dotted(path)} must be the name of a variable; {KEY_ADVICE}"
    for key in ("request_timeout", "keep_history"):
        if getattr(home, key) == 0:
            yield (key,), f"{key} must be longer than zero"


def agent_mistakes(agent: AgentSettings, home: Home, table: KeyPath = ()) -> Iterator[Mistake]:
    yield from _model_mistakes((*table, "model"), agent.model, home)
    for position, model in enumerate(agent.fallback_models):
        yield from _model_mistakes((*table, "fallback_models", position), model, home)
    yield from _list_mistakes(agent, table)
    yield from _server_mistakes(table, agent.mcp, home)


def workspace_mistakes(workspace: WorkspaceSettings, home: Home) -> Iterator[Mistake]:
    if workspace.timezone is not None:
        yield from _zone_mistakes(workspace.timezone)
    yield from agent_mistakes(workspace.agent, home, ("agent",))
    yield from _server_mistakes((), workspace.mcp, home)
    for name, member in workspace.team.items():
        if name == MAIN_AGENT:
            yield ("team", name), f'a teammate cannot be called "{name}"; that is the agent of [agent]'
        elif not is_name(name):
            yield ("team", name), f'"{name}" cannot name a teammate; {NAME_RULE}'
        yield from _list_mistakes(member, ("team", name))
        yield from _server_mistakes(("team", name), member.mcp, home)
    for position, name in enumerate(workspace.agent.delegates or ()):
        if name not in workspace.team:
            yield ("agent", "delegates", position), _not_in_team("agent.delegates", name, workspace.team)
    for name, schedule in workspace.schedules.items():
        if not is_visible_entry(name):
            yield ("schedules", name), f'"{name}" cannot name a schedule; {NAME_RULE}'
        yield from _model_mistakes(("schedules", name, "model"), schedule.model, home)
        if home and (pipeline := schedule.pipeline):
            path = ("schedules", name, "pipeline")
            yield from _unknown(path, "pipeline", pipeline, home.pipelines, f"[[pipelines.{pipeline}]]")
        if schedule.agent is not None and schedule.agent != MAIN_AGENT:
            path = ("schedules", name, "agent")
            if schedule.agent not in workspace.team:
                yield path, _not_in_team(dotted(path), schedule.agent, [MAIN_AGENT, *workspace.team])
            elif schedule.enabled and not workspace.team[schedule.agent].enabled:
                yield path, f'{dotted(path)}: "{schedule.agent}" is disabled; enable it or pause the schedule'


def after_mistakes(
    workspace: str, own: Schedules, names: Collection[str], schedules_of: Callable[[str], Schedules | None]
) -> Iterator[Mistake]:
    """`schedules_of` gives another workspace's schedules, or None if they cannot be known."""

    def lookup(name: str) -> Schedules | None:
        return own if name == workspace else schedules_of(name)

    for name, schedule in own.items():
        if schedule.after is None:
            continue
        path = ("schedules", name, "after")
        target, _, target_schedule = schedule.after.partition("/")
        if target != workspace and target not in names:
            hint = f'; did you mean "{workspace}/{target}"?' if target in own else suggestion(target, names)
            yield path, f'{dotted(path)}: there is no workspace "{target}"{hint}'
        elif target_schedule and (theirs := lookup(target)) is not None and target_schedule not in theirs:
            hint = suggestion(target_schedule, theirs)
            yield path, f'{dotted(path)}: "{target}" has no schedule "{target_schedule}"{hint}'
        elif cycle := _cycle_through((workspace, name), lookup):
            yield path, f"{dotted(path)} makes a cycle that would never stop: {' after '.join(cycle)}"


def _cycle_through(start: tuple[str, str], lookup: Callable[[str], Schedules | None]) -> list[str]:
    waited_for_by: dict[tuple[str, str], tuple[str, str]] = {}
    pending = [start]
    while pending and start not in waited_for_by:
        node = pending.pop()
        target, _, only = ((lookup(node[0]) or {})[node[1]].after or "").partition("/")
        for name in lookup(target) or ():
            if only in ("", name) and (target, name) not in waited_for_by:
                waited_for_by[target, name] = node
                pending.append((target, name))
    if start not in waited_for_by:
        return []
    chain = [start, waited_for_by[start]]
    while chain[-1] != start:
        chain.append(waited_for_by[chain[-1]])
    return ["/".join(node) for node in reversed(chain)]


def _not_in_team(key: str, name: str, team: Collection[str]) -> str:
    return f'{key}: "{name}" is not in the team{suggestion(name, team, f"add [team.{name}]")}'


def _model_mistakes(path: KeyPath, model: str | None, home: Home) -> Iterator[Mistake]:
    if model is None:
        return
    try:
        provider = ModelName.parse(model).provider
    except ValueError as error:
        yield path, f"{dotted(path)}: {error}"
        return
    if home:
        yield from _unknown(path, "provider", provider, home.providers, f"[providers.{provider}]")


def _server_mistakes(table: KeyPath, servers: Sequence[str], home: Home) -> Iterator[Mistake]:
    for position, name in enumerate(servers):
        if home:
            yield from _unknown((*table, "mcp", position), "MCP server", name, home.mcp, f"[mcp.{name}]")


def _unknown(path: KeyPath, what: str, name: str, known: Collection[str], header: str) -> Iterator[Mistake]:
    if name not in known:
        hint = suggestion(name, known, f"add {header} to config.toml")
        yield path, f'{dotted(path)}: there is no {what} "{name}"{hint}'


def _zone_mistakes(name: str) -> Iterator[Mistake]:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        zones = sorted(available_timezones())
        by_city = {zone.rpartition("/")[2].lower(): zone for zone in zones}
        near = by_city.get(name.lower().replace(" ", "_")) or ("/" in name and closest(name, zones))
        hint = f'did you mean "{near}"?' if near else 'write a name such as "Europe/Berlin" or "UTC"'
        yield ("timezone",), f'unknown timezone "{name[:80]}"; {hint}'


def _invisible(text: str) -> str | None:
    return next((f"U+{ord(c):04X}" for c in text if not (c.isascii() or c.isprintable())), None)


def _quoting_flaw(key: str, rule: str) -> str | None:
    if key == "allow" and rule.startswith("= "):  # compared as text, never split
        return None
    try:
        shlex.split(rule)
    except ValueError as error:
        return str(error).lower()
    return None


def _list_mistakes(grants: Grants, table: KeyPath) -> Iterator[Mistake]:
    for key in (*Grants.__struct_fields__, "allow", "ask", "block"):
        for position, item in enumerate(getattr(grants, key, None) or ()):
            path = (*table, key, position)
            if not item.strip() or "\0" in item:
                yield path, f"{dotted(path)} has an item that is empty or holds a NUL; remove it"
            elif key in ("ask", "block", "deny_hosts") and (odd := _invisible(item)):
                yield path, f"{dotted(path)} would never match: an item has the invisible character {odd}"
            elif key in ("allow", "ask", "block") and (flaw := _quoting_flaw(key, item)):
                yield path, f"{dotted(path)} has an item with {flaw}; quote it as in the shell"
            elif key in ("env", "secrets") and not is_variable_name(item):
                yield path, f'{dotted(path)} takes names of variables, such as "GH_TOKEN", without values'
            elif key.endswith("_hosts") and not is_host_pattern(item):
                yield path, f'{dotted(path)} takes one host an item, such as "example.com" or "*.example.com"'
