"""`[agent]` and `[team.NAME]` in workspace.toml, and the files of the agent library."""

from typing import Annotated, Literal

from msgspec import Meta

from clai_tui.config.models.values import Settings

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Grants(Settings, frozen=True):
    """What a workspace may add to a shared teammate."""

    read: tuple[str, ...] = ()
    """Paths beyond the workspace that it may read."""
    write: tuple[str, ...] = ()
    """Paths beyond the workspace that it may change."""
    allow_hosts: tuple[str, ...] = ()
    """Added to the default hosts."""
    deny_hosts: tuple[str, ...] = ()
    """Refused, even if allowed."""
    env: tuple[str, ...] = ()
    """Variables of the runtime's environment that the shell gets."""
    secrets: tuple[str, ...] = ()
    """Stored secrets that the shell gets, as variables of the same name."""
    mcp: tuple[str, ...] = ()
    """Its MCP servers."""
    skills: tuple[str, ...] = ()
    """Its skills."""


class AgentSettings(Grants, frozen=True):
    description: str = ""
    """Tells the main agent what to delegate to this one."""
    instructions: str = ""
    """Added to the system prompt."""
    model: str | None = None
    """Unset: routes, then `default_model`."""
    fallback_models: tuple[str, ...] = ()
    """Tried in order when the model fails."""
    effort: Effort | None = None
    """Unset: the model's own."""
    thinking: Literal["adaptive", "off"] | None = None
    """Unset: the model's own."""
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    """For one reply."""
    shell: Literal["off", "restricted", "ask", "full"] = "ask"
    """`restricted` runs only `allow`; `ask` runs all but `ask` unasked; `full` never asks."""
    sandbox: bool = True
    """False: commands run on the host, with all your rights."""
    allow: tuple[str, ...] = ()
    """Commands and MCP tools that run without asking."""
    ask: tuple[str, ...] | None = None
    """Those that ask first. Unset: the default list."""
    block: tuple[str, ...] = ()
    """Those refused in every mode."""
    network: Literal["off", "allowlist", "host"] = "allowlist"
    """`host` is the machine's whole network."""
    delegates: tuple[str, ...] | None = None
    """Unset: the whole team for the main agent, nobody for a teammate."""
    edit_schedules: Literal["ask", "allow"] = "ask"
    """`allow`: its changes to schedules skip the inbox."""
    max_processes: Annotated[int, Meta(ge=8)] = 512
    """For one command."""
    max_memory_mb: Annotated[int, Meta(ge=16)] | None = None
    """Unset: half of the machine's memory."""


class TeamMember(Grants, frozen=True):
    enabled: bool = True
    """False: not in the team."""
    context: str = ""
    """Appended to the teammate's instructions."""
