"""What one version of a workspace's settings grants beyond another, in words for the person who confirms."""

import json
from collections.abc import Iterator

from msgspec import structs

from clai_tui.config.models.agent import AgentSettings, Grants, TeamMember
from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.models.values import Duration
from clai_tui.config.models.workspace import Budget, WorkspaceSettings
from clai_tui.config.tool_rules import keeps_default_ask
from clai_tui.protocol.plain_text import exact

_ADDED = {
    "read": "may read {}",
    "write": "may write {}",
    "allow_hosts": "may reach the host {}",
    "env": "gets the variable {}",
    "secrets": "gets the secret {}",
    "mcp": "may use the MCP server {}",
    "skills": "gets the skill {}",
    "allow": "may run {} without asking",
}
_DROPPED = {
    "deny_hosts": "is no longer denied the host {}",
    "ask": "no longer asks before {}",
    "block": "is no longer blocked from {}",
}
_FROM_NARROW_TO_WIDE = {
    "shell": ("off", "restricted", "ask", "full"),
    "network": ("off", "allowlist", "host"),
    "edit_schedules": ("ask", "allow"),
}


def widening(old: WorkspaceSettings, new: WorkspaceSettings) -> tuple[str, ...]:
    return () if old == new else tuple(dict.fromkeys(map(exact, _workspace_grants(old, new))))


def steering(old: WorkspaceSettings, new: WorkspaceSettings) -> tuple[str, ...]:
    """Changes that grant nothing but direct the agents, which whoever confirms should see too."""
    changes = [
        f"the main agent gets {key} = {_quoted(value)}"
        for key in ("model", "fallback_models", "instructions")
        if (value := getattr(new.agent, key)) and value != getattr(old.agent, key)
    ]
    changes += [
        f"teammate {_quoted(name)} gets context = {_quoted(member.context)}"
        for name, member in new.team.items()
        if member.context and member.context != old.team.get(name, TeamMember()).context
    ]
    return tuple(map(exact, changes))


def agent_widening(old: AgentSettings, new: AgentSettings) -> list[str]:
    return [*_list_grants(old, new), *_mode_grants(old, new)]


def _quoted(value: object) -> str:
    """On one line, so that a value cannot pose as another grant."""
    plain = str(value) if isinstance(value, Duration) else value
    return json.dumps(plain, ensure_ascii=False, default=str)


def _workspace_grants(old: WorkspaceSettings, new: WorkspaceSettings) -> Iterator[str]:
    yield from (f"the main agent {grant}" for grant in agent_widening(old.agent, new.agent))
    yield from (f"every agent {grant}" for grant in _list_grants(Grants(mcp=old.mcp), Grants(mcp=new.mcp)))
    for name, member in new.team.items():
        before = old.team.get(name)
        if not member.enabled:
            continue
        if before is None or not before.enabled:
            yield f"{_quoted(name)} joins the team, with the rights that the agent library gives it"
            before = TeamMember(deny_hosts=before.deny_hosts if before else ())
        yield from (f"teammate {_quoted(name)} {grant}" for grant in _list_grants(before, member))
    for name, schedule in new.schedules.items():
        if schedule != old.schedules.get(name):
            yield from _schedule_grants(name, old.schedules.get(name), schedule)
    for pool in new.memory.pools:
        if pool not in old.memory.pools:
            yield f"shares its memory with, and reads that of, every workspace in the pool {_quoted(pool)}"
    for key in Budget.__struct_fields__:
        was, cap = getattr(old.budget, key), getattr(new.budget, key)
        # An unset cap depends on the kind of run, so a number may lie on either side of it.
        if cap != was and (cap is None or was is None or cap > was):
            words = ["the default" if value is None else f"{value:.12g}" for value in (was, cap)]
            yield f"budget.{key} goes from {words[0]} to {words[1]}"


def _list_grants(old: Grants, new: Grants) -> Iterator[str]:
    for keys, smaller, larger in ((_ADDED, old, new), (_DROPPED, new, old)):
        for key, words in keys.items():
            common = set(getattr(smaller, key, None) or ())
            extra = (item for item in getattr(larger, key, None) or () if item not in common)
            yield from (words.format(_quoted(item)) for item in extra)


def _mode_grants(old: AgentSettings, new: AgentSettings) -> Iterator[str]:
    for key, order in _FROM_NARROW_TO_WIDE.items():
        if order.index(getattr(new, key)) > order.index(getattr(old, key)):
            yield f'gets {key} = "{getattr(new, key)}" instead of "{getattr(old, key)}"'
    if old.sandbox and not new.sandbox:
        yield "runs commands WITHOUT A SANDBOX, with all your rights"
    if keeps_default_ask(old) and not keeps_default_ask(new):
        yield f"asks only before {_quoted(new.ask)}, instead of the default list"
    if old.delegates is not None:
        if new.delegates is None:
            yield "may delegate to the whole team"
        yield from (f"may delegate to {_quoted(n)}" for n in new.delegates or () if n not in old.delegates)
    if new.max_processes > old.max_processes:
        yield f"may start {new.max_processes} processes instead of {old.max_processes}"
    was, memory = old.max_memory_mb, new.max_memory_mb
    if memory != was and (memory is None or was is None or memory > was):
        yield f"may use {f'{memory} MB of' if memory else 'half of the'} memory"


def _schedule_grants(name: str, old: ScheduleSettings | None, new: ScheduleSettings) -> Iterator[str]:
    if old and new == structs.replace(
        old, enabled=old.enabled and new.enabled, locked=old.locked or new.locked
    ):
        return
    # A paused schedule counts too: it can be fired, and an agent may switch it on.
    keys = [
        f"{field.name} = {_quoted(value)}"
        for field in structs.fields(new)
        if (value := getattr(new, field.name)) != field.default or (old and value != getattr(old, field.name))
    ]
    yield f"schedule {_quoted(name)} {'changes to' if old else 'is added'}: {', '.join(keys)}"
