"""Every section of the settings screen, by the names in `SECTIONS` and `WORKSPACE_SECTIONS`."""

from clai_tui.ui.settings import home_sheets as home
from clai_tui.ui.settings import workspace_sheets as own
from clai_tui.ui.settings.section import Section, plain
from clai_tui.ui.settings.sections import (
    agents,
    chains,
    hosts,
    keys,
    machine,
    mcp,
    providers,
    schedules,
    skills,
)

BY_NAME: dict[str, Section] = {
    "providers": providers.SECTION,
    "models": plain("Models", "The default model, and those for side jobs.", home.MODELS),
    "routes": chains.ROUTES,
    "agents": agents.LIBRARY,
    "skills": skills.SECTION,
    "mcp": mcp.SECTION,
    "pipelines": chains.PIPELINES,
    "memory": machine.MEMORY,
    "search": plain("Web search", "Where agents search the web.", home.SEARCH),
    "budget": plain("Fleet budget", "What all workspaces together may spend.", home.BUDGET),
    "notifications": machine.NOTIFICATIONS,
    "hosts": hosts.SECTION,
    "api": machine.API,
    "secrets": machine.SECRETS,
    "general": plain("General", "Switches for the whole fleet.", home.GENERAL),
    "appearance": plain("Appearance", "How this screen looks.", home.APPEARANCE),
    "keys": keys.SECTION,
    "doctor": machine.DOCTOR,
    "agent": plain("Agent", "The main agent: its job, model and tools.", own.AGENT, True),
    "team": agents.TEAM,
    "access": plain("Access", "What the main agent may touch. Changes count at once.", own.ACCESS, True),
    "schedules": schedules.SECTION,
    "workspace_budget": plain("Budget", "What this workspace may spend.", own.BUDGET, True),
    "workspace_memory": plain("Memory", "How its notes are recalled.", own.MEMORY, True),
    "instructions": skills.INSTRUCTIONS,
    "workspace": plain("General", "What holds for all of its agents.", own.GENERAL, True),
}
