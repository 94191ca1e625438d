"""Workspaces and the runtime, as an operator sees them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from clai_tui.protocol.runs import Outcome, Usage


class Card(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    folder: str
    state: Outcome | Literal["idle", "broken"]
    """The first of: broken settings, waiting, a flag or unreviewed task, running, the last outcome, idle."""
    needs_attention: bool
    headline: str
    """What the agent is doing now, what it waits for, or what it last reported."""
    unread: bool
    waiting: int
    active_runs: tuple[str, ...]
    recent: tuple[Outcome, ...]
    """Oldest first."""
    last_run_at: datetime | None
    next_run_at: datetime | None
    schedules: int
    paused_schedules: int
    today: Usage
    model: str | None
    unsandboxed: bool
    """Some agent here has a shell on the host."""
    unreviewed_tasks: int = 0
    """Failed or blocked tasks that nobody has marked reviewed."""
    starred: bool = False
    stale_since: datetime | None = None
    """Its host is out of reach, and this is how it stood then."""


class AgentInfo(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    model: str | None
    enabled: bool
    shell: str
    sandbox: bool
    network: str
    read: tuple[str, ...]
    write: tuple[str, ...]


class FileEntry(Struct, frozen=True):
    path: str
    """Relative to the workspace."""
    is_folder: bool
    size: int
    modified_at: datetime


class FilePreview(Struct, frozen=True):
    path: str
    size: int
    text: str | None
    """The start of the file, or None for a binary one."""
    truncated: bool


class Greeting(Struct, frozen=True):
    """Its shape never changes, so that any client can read any runtime's."""

    version: str
    pid: int


class Status(Struct, frozen=True, kw_only=True):
    pid: int
    version: str
    started_at: datetime
    enabled: bool
    schedules_paused: bool = False
    default_model: str | None
    providers: int
    workspaces: int
    running: int
    waiting: int
    attention: int
    today: Usage
    last_tick_at: datetime | None
    """When the scheduler last looked at the clock."""
    problems: tuple[str, ...]
    """Standing warnings: broken settings, no sandbox, a full disk."""
    config_revision: int = 0
    """Grows whenever config.toml changes."""


class Finding(Struct, frozen=True):
    """One line of `clai doctor`."""

    name: str
    level: Literal["ok", "warning", "error"]
    detail: str
    fix: str = ""


class ScheduleInfo(Struct, frozen=True, kw_only=True):
    workspace: str
    name: str
    when: str
    """In plain words."""
    prompt: str
    enabled: bool
    locked: bool
    problem: str | None = None
    """The mistake in the settings that keeps it from running."""
    paused_reason: str | None
    """Set when clai paused it by itself."""
    next_run_at: datetime | None
    last_run_at: datetime | None
    last_outcome: Outcome | None
    run: str | None = None
    """The one under way."""


class SchedulePreview(Struct, frozen=True):
    words: str
    times: list[str]
    """ISO times, with the zone's offset."""


class ProviderInfo(Struct, frozen=True, kw_only=True):
    name: str
    kind: str
    base_url: str | None
    key_source: str | None
    """Where its key comes from, never the key."""
    missing_variable: str | None = None
    """The variable that should hold its key, if it is not set and no key is stored."""
    command: str | None = None
    """A coding CLI's program."""
    unsandboxed: bool = False
    """It is a wrapped program with `sandbox = false`."""


class ProviderOffer(Struct, frozen=True, kw_only=True):
    """A preset that would work at once: its key is set, its server answers or its CLI is installed."""

    preset: str
    reason: str
    models: list[str]


class ModelInfo(Struct, frozen=True, kw_only=True):
    id: str
    context_window: int | None = None


class ConnectionTest(Struct, frozen=True, kw_only=True):
    ok: bool
    url: str
    model: str | None
    detail: str
