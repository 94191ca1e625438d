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
    """Dollars a day. Unset: the default cap. `inf`: none."""
    day_tokens: Cap = None
    """Tokens a day."""


class Budget(DayBudget, frozen=True):
    run_usd: Cap = None
    """Dollars a run, its helpers included."""
    run_tokens: Cap = None
    """Tokens a run."""


class WorkspaceSettings(Settings, frozen=True):
    title: str = ""
    """Shown on the card. Unset: the folder's name."""
    timezone: str | None = None
    """An IANA name, for schedules. Unset: the machine's."""
    mcp: tuple[str, ...] = ()
    """Servers for every agent here."""
    max_chats: Annotated[int, Meta(ge=1)] | None = None
    """Older chats are archived, never deleted."""
    memory: WorkspaceMemorySettings = WorkspaceMemorySettings()
    agent: AgentSettings = AgentSettings()
    """The main agent."""
    team: dict[str, TeamMember] = {}
    """Adds the library's agents/NAME.toml to the team."""
    schedules: dict[str, ScheduleSettings] = {}
    budget: Budget = Budget()
    """At a cap, a run waits in the inbox."""
