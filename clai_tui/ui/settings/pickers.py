"""The lists that a field's value can be picked from."""

from collections.abc import Sequence
from zoneinfo import available_timezones

from clai_tui.protocol import commands
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.mcp import ListMcpServers
from clai_tui.protocol.pipelines import ListPipelines
from clai_tui.protocol.skills import ListSkills
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.settings.dialogs import while_saying
from clai_tui.ui.settings.picker import Choice, Picker


async def choose(link: Link, title: str, notes: dict[str, str], if_none: str) -> str | None:
    """One of the names in `notes`."""
    if not notes:
        raise UsageError(if_none)
    return await link.app.push_screen_wait(Picker(title, [Choice(n, n, note) for n, note in notes.items()]))


async def pick_model(link: Link, provider: str | None = None, workspace: str | None = None) -> str | None:
    """As `provider:model`."""
    if not provider:
        known = {p.name: p.base_url or p.kind for p in await link.call(commands.ListProviders(), workspace)}
        advice = "There is no provider yet. Add one under Providers."
        provider = next(iter(known)) if len(known) == 1 else await choose(link, "Provider", known, advice)
        if not provider:
            return None
    models = await while_saying(
        link, f"Asking {provider} for its models…", commands.ListModels(provider), workspace
    )
    choices = [
        Choice(model.id, model.id, f"{model.context_window:,} tokens" if model.context_window else "")
        for model in models
    ]
    picked = await link.app.push_screen_wait(Picker(f"A model of {provider}", choices, own="Use"))
    return picked and f"{provider}:{picked}"


async def pick_workspace(link: Link) -> str | None:
    titles = {name: card.title * (card.title != name) for name, card in sorted(link.fleet.cards.items())}
    return await choose(link, "Workspace", titles, "There is no workspace yet. Make one in the Fleet.")


async def pick_agent(link: Link, more: Sequence[Choice] = ()) -> tuple[str, str] | None:
    """A workspace and one of its agents, or one of `more`."""
    if not (workspace := await pick_workspace(link)):
        return None
    team = await link.call(commands.ListAgents(workspace))
    choices = [*(Choice(agent.name, agent.name, agent.description) for agent in team), *more]
    agent = await link.app.push_screen_wait(Picker(f"Which agent of {workspace}?", choices))
    return (workspace, agent) if agent else None


async def pick(link: Link, what: str, workspace: str | None) -> str | None:
    link.hold_keys()
    match what:
        case "model":
            return await pick_model(link, None, workspace)
        case "workspace":
            return await pick_workspace(link)
        case "timezone":
            notes = dict.fromkeys(sorted(await in_thread(available_timezones)), "")
        case "agent":
            notes = {a.name: a.description for a in await link.call(commands.ListAgents(workspace))}
        case "MCP server":
            notes = {
                server.name: server.target
                for server in await link.call(ListMcpServers(connect=False), workspace)
            }
        case "skill":
            notes = {s.name: s.description for s in await link.call(ListSkills(), workspace) if not s.problem}
        case "pipeline":
            notes = {pipeline.name: "" for pipeline in await link.call(ListPipelines(), workspace)}
        case _:
            notes = dict.fromkeys(
                filter(str.isidentifier, await link.call(commands.ListSecrets(), workspace)), ""
            )
    advice = f"There is no {what} yet. Add one in the fleet's settings."
    return await choose(link, what[0].upper() + what[1:], notes, advice)
