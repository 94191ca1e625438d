"""The settings screen, and the forms that edit the settings files. Importing this loads neither."""

from functools import partial

from clai_tui.ui.link import Link

SECTIONS = {
    "providers": "Providers",
    "models": "Models",
    "routes": "Routes",
    "agents": "Agent library",
    "skills": "Skills",
    "mcp": "MCP servers",
    "pipelines": "Pipelines",
    "memory": "Memory",
    "search": "Web search",
    "budget": "Fleet budget",
    "notifications": "Notifications",
    "hosts": "Hosts",
    "api": "API and tokens",
    "secrets": "Secrets",
    "general": "General",
    "appearance": "Appearance",
    "keys": "Keys",
    "doctor": "Doctor",
}
WORKSPACE_SECTIONS = {
    "agent": "Agent",
    "team": "Team",
    "access": "Access",
    "schedules": "Schedules",
    "workspace_budget": "Budget",
    "workspace_memory": "Memory",
    "instructions": "AGENTS.md",
    "workspace": "General",
}


def open_settings(link: Link, section: str | None = None, workspace: str | None = None) -> None:
    """With `workspace`, its sections are listed above the fleet's."""
    from clai_tui.ui.settings.screen import SettingsScreen

    link.app.push_screen(SettingsScreen(link, section, workspace))


def log_in(link: Link, server: str) -> None:
    """To an MCP server. To wait for the outcome, await `mcp.log_in`."""
    from clai_tui.ui.settings import mcp

    link.attempt(partial(mcp.log_in, link, server))
