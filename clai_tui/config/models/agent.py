"""`[agent]` and `[team.NAME]` in workspace.toml, and the files of the agent library."""

from typing import Annotated, Literal

from msgspec import Meta

from clai_tui.config.models.values import Settings

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Grants(Settings, frozen=True):
    """What a workspace may add to a shared teammate."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    deny_hosts: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    """Variables of the runtime's environment that the shell gets."""
    secrets: tuple[str, ...] = ()
    """Stored secrets that the shell gets, as variables of the same name."""
    mcp: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()


class AgentSettings(Grants, frozen=True):
    description: str = ""
    """Tells the main agent what to delegate to this one."""
    instructions: str = ""
    model: str | None = None
    fallback_models: tuple[str, ...] = ()
    effort: Effort | None = None
    thinking: Literal["adaptive", "off"] | None = None
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    shell: Literal["off", "restricted", "ask", "full"] = "ask"
    sandbox: bool = True
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] | None = None
    block: tuple[str, ...] = ()
    network: Literal["off", "allowlist", "host"] = "allowlist"
    delegates: tuple[str, ...] | None = None
    edit_schedules: Literal["ask", "allow"] = "ask"
    max_processes: Annotated[int, Meta(ge=8)] = 512
    max_memory_mb: Annotated[int, Meta(ge=16)] | None = None
    """Unset: half of the machine's memory."""


class TeamMember(Grants, frozen=True):
    enabled: bool = True
    context: str = ""
