"""The agent library, teams and templates."""

from clai_tui.config import teams
from clai_tui.config.documents import parse
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.templates import agent_templates
from clai_tui.config.templates.workspaces import workspace_templates
from clai_tui.protocol import commands, library
from clai_tui.server.context import Context


def list_templates(context: Context, command: library.ListTemplates) -> library.Templates:
    agents = [
        library.AgentTemplate(name, parse(file, file.read_text("utf-8"), AgentSettings).settings.description)
        for name, file in agent_templates().items()
    ]
    return library.Templates(list(workspace_templates()), agents)


def list_library(context: Context, command: library.ListLibrary) -> list[library.LibraryAgent]:
    config = context.runtime.config
    config.refresh()
    return [teams.describe(config, name) for name in config.agents.names()]


def show_agent(context: Context, command: library.ShowAgent) -> library.LibraryAgent:
    context.runtime.config.refresh()
    return teams.describe(context.runtime.config, command.name)


def create_agent(context: Context, command: library.CreateAgent) -> library.LibraryAgent:
    teams.create_agent(context.runtime.config, command)
    return teams.describe(context.runtime.config, command.name)


def delete_agent(context: Context, command: library.DeleteAgent) -> str:
    return teams.delete_agent(context.runtime.config, command.name, command.force)


def add_teammate(context: Context, command: commands.AddTeammate) -> None:
    teams.add_teammate(context.runtime.config, command)


def set_teammate(context: Context, command: library.SetTeammate) -> None:
    teams.set_teammate(context.runtime.config, command)


def remove_teammate(context: Context, command: library.RemoveTeammate) -> None:
    teams.remove_teammate(context.runtime.config, command.workspace, command.name)
