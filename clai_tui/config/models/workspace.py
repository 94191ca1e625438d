"""workspace.toml."""

from typing import Annotated

from msgspec import Meta

from clai_tui.config.models.agent import AgentSettings, TeamMember
from clai_tui.config.models.memory import WorkspaceMemorySettings
from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.models.values import Settings

Cap = Annotated[float, Meta(ge=0)] | None
"""Unset: the default cap. `inf`: none."""


class DayBudget(Settings, frozen=True):
    day_usd: Cap = None
    day_tokens: Cap = None


class Budget(DayBudget, frozen=True):
    run_usd: Cap = None
    run_tokens: Cap = None


class WorkspaceSettings(Settings, frozen=True):
    title: str = ""
    timezone: str | None = None
    mcp: tuple[str, ...] = ()
    """Servers for every agent here."""
    max_chats: Annotated[int, Meta(ge=1)] | None = None
    memory: WorkspaceMemorySettings = WorkspaceMemorySettings()
    agent: AgentSettings = AgentSettings()
    team: dict[str, TeamMember] = {}
    schedules: dict[str, ScheduleSettings] = {}
    budget: Budget = Budget()
