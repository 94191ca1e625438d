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
    """The engine behind `web_search`."""
    url: str | None = None
    """The address of a SearXNG server."""
    secret: str | None = None
    """The stored secret or variable that holds the service's key."""


class HomeSettings(Settings, frozen=True):
    default_model: str | None = None
    """The model of every agent that names none, unless a route matches."""
    background: bool = True
    """False: the runtime stops when its last client leaves."""
    enabled: bool = True
    """False: nothing runs and no provider is contacted; history stays readable."""
    schedules_paused: bool = False
    """Pauses every schedule."""
    agent_schedules: bool = True
    """False: agents cannot make or change schedules."""
    request_timeout: Duration = Duration(86400)
    """How long an unattended request waits in the inbox before it counts as denied."""
    keep_history: Duration | None = None
    """Older runs are deleted. Unset: none is."""
    providers: dict[str, ProviderSettings] = {}
    """Where models come from: an API or a coding CLI."""
    routes: tuple[Route, ...] = ()
    """Choose a model by the prompt. The first match wins."""
    side_jobs: SideJobs = SideJobs()
    """The models that title and summarise chats."""
    pipelines: dict[str, tuple[Step, ...]] = {}
    """Steps that run in order."""
    skill_sources: dict[str, SkillSource] = {}
    """Folders and git repositories of skills."""
    mcp: dict[str, McpServer] = {}
    """MCP servers."""
    memory: HomeMemorySettings = HomeMemorySettings()
    ui: UiSettings = UiSettings()
    hosts: dict[str, HostSettings] = {}
    """Other machines in the Fleet."""
    api: ApiSettings = ApiSettings()
    budget: DayBudget = DayBudget()
    """Caps for the whole fleet."""
    notify: NotifySettings = NotifySettings()
    """Where alerts go."""
    search: SearchSettings = SearchSettings()
    """The service behind `web_search`."""
