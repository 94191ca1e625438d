"""config.toml."""

from typing import Literal

from clai_tui.config.models.api import ApiSettings
from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.models.mcp import McpServer
from clai_tui.config.models.memory import HomeMemorySettings
from clai_tui.config.models.pipelines import Step
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.routes import Route
from clai_tui.config.models.side_jobs import SideJobs
from clai_tui.config.models.skills import SkillSource
from clai_tui.config.models.ui import UiSettings
from clai_tui.config.models.values import Duration, Settings
from clai_tui.config.models.workspace import DayBudget


class NotifySettings(Settings, frozen=True):
    urls: tuple[str, ...] = ()
    """Apprise URLs. `${NAME}` stands for a stored secret or a variable."""


class SearchSettings(Settings, frozen=True):
    kind: Literal["duckduckgo", "searxng", "brave"] = "duckduckgo"
    url: str | None = None
    secret: str | None = None
    """The stored secret or variable that holds the service's key."""


class HomeSettings(Settings, frozen=True):
    default_model: str | None = None
    background: bool = True
    enabled: bool = True
    schedules_paused: bool = False
    agent_schedules: bool = True
    """False: agents cannot make or change schedules."""
    request_timeout: Duration = Duration(86400)
    keep_history: Duration | None = None
    providers: dict[str, ProviderSettings] = {}
    routes: tuple[Route, ...] = ()
    side_jobs: SideJobs = SideJobs()
    pipelines: dict[str, tuple[Step, ...]] = {}
    skill_sources: dict[str, SkillSource] = {}
    mcp: dict[str, McpServer] = {}
    memory: HomeMemorySettings = HomeMemorySettings()
    ui: UiSettings = UiSettings()
    hosts: dict[str, HostSettings] = {}
    api: ApiSettings = ApiSettings()
    budget: DayBudget = DayBudget()
    notify: NotifySettings = NotifySettings()
    search: SearchSettings = SearchSettings()
