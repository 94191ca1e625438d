"""The shared agents in agents/NAME.toml."""

import os
from collections.abc import Iterable, Iterator

from clai_tui.config.cross_checks import Home, agent_mistakes
from clai_tui.config.documents import Document
from clai_tui.config.errors import ConfigError, suggestion
from clai_tui.config.mistakes import Mistake
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.names import is_name
from clai_tui.config.paths import Paths
from clai_tui.config.watched_file import WatchedFile
from clai_tui.config.widening import agent_widening
from clai_tui.protocol.runs import MAIN_AGENT


def teammates(workspace: WorkspaceSettings) -> list[str]:
    team = workspace.team.items()
    return [name for name, member in team if member.enabled and is_name(name) and name != MAIN_AGENT]


class Library:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._files: dict[str, WatchedFile[AgentSettings]] = {}
        self.changed: set[str] = set()
        """Agents whose change has not reached their workspaces yet."""

    def names(self) -> list[str]:
        return sorted(file.stem for file in self._paths.agents.glob("*.toml") if is_name(file.stem))

    def file(self, name: str) -> WatchedFile[AgentSettings]:
        """As last read."""
        if name not in self._files:
            self._files[name] = WatchedFile(self._paths.agent_file(name), AgentSettings, agent_widening)
            self._files[name].refresh()
        return self._files[name]

    def refresh(self, names: Iterable[str] | None = None) -> None:
        """By default, every file that was ever asked for."""
        chosen = self.files_seen() if names is None else names
        self.changed.update(name for name in chosen if self.file(name).refresh())

    def files_seen(self) -> list[str]:
        return list(self._files)

    def forget_if_gone(self, name: str) -> None:
        if not os.path.lexists(self._paths.agent_file(name)):
            self._files.pop(name, None)

    def last_valid(self, names: Iterable[str]) -> dict[str, AgentSettings]:
        return {name: document.settings for name in names if (document := self.file(name).document)}

    def errors(self, name: str, home: Home) -> list[ConfigError]:
        file = self.file(name)
        if file.errors or not file.document:
            return file.errors
        return file.document.errors(self.mistakes(name, file.document, home))

    def mistakes(self, name: str, agent: Document[AgentSettings], home: Home) -> Iterator[Mistake]:
        yield from agent_mistakes(agent.settings, home)
        for position, helper in enumerate(agent.settings.delegates or ()):
            if helper != name and not (is_name(helper) and self.file(helper).document):
                yield ("delegates", position), f"delegates: {self._missing(helper)}"

    def team_errors(self, workspace: Document[WorkspaceSettings], home: Home) -> list[ConfigError]:
        errors = []
        for name in teammates(workspace.settings):
            if self.file(name).document or self.file(name).errors:
                errors += self.errors(name, home)
            else:
                errors += workspace.errors([(("team", name), f"team.{name}: {self._missing(name)}")])
        return errors

    def _missing(self, name: str) -> str:
        hint = suggestion(name, self.names(), f"create {self._paths.agent_file(name)}")
        return f'the agent library has no "{name}"{hint}'
