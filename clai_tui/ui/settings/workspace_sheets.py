"""The keys of workspace.toml and of the agent library, in words."""

from dataclasses import replace

from clai_tui.config.models.agent import AgentSettings, TeamMember
from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.ui.settings.home_sheets import CAP
from clai_tui.ui.settings.sheet import EMPTY_LIST, Key, Sheet

_PATHS = "Beyond the workspace: absolute, under ~, or relative to it."
_FLEETS = "as for the fleet"
_TOOLS = (
    Key("skills", "Skills", "Instructions that it loads when it needs them.", pick="skill"),
    Key("mcp", "MCP servers", "Whose tools it may call.", pick="MCP server"),
)
_GRANTS = (
    Key("read", "May read", _PATHS),
    Key("write", "May write", _PATHS),
    Key("allow_hosts", "Allowed hosts", "Added to the default hosts: example.com, *.example.com."),
    Key("deny_hosts", "Denied hosts", "These win over allowed ones."),
    Key("env", "Variables", "Names of the runtime's variables that its shell gets."),
    Key("secrets", "Secrets", "Stored secrets that its shell gets, as variables.", pick="secret"),
)
_AGENT = (
    Key("instructions", "Instructions", "Its job. Added to the system prompt.", prose=True),
    Key("description", "Description", "Tells other agents what to delegate to this one."),
    Key("model", "Model", "As provider:model.", "the default model", "model"),
    Key("fallback_models", "Fallback models", "Tried in order when the model fails.", pick="model"),
    Key("effort", "Effort", "How hard it thinks.", "the model's"),
    Key("thinking", "Thinking", unset="the model's"),
    Key("max_output_tokens", "Tokens a reply", unset="the provider's limit"),
    *_TOOLS,
    Key(
        "delegates",
        "Delegates to",
        f"Teammates that it may hand work to; {EMPTY_LIST} for nobody.",
        "main: the whole team; others: nobody",
        "agent",
    ),
)
_ACCESS = (
    Key("shell", "Shell", "restricted: read-only and allowed commands. ask: risky ones wait for you."),
    Key("sandbox", "Sandbox", "Off: commands run on the host, with all your rights."),
    Key("network", "Network", "allowlist: the default and the allowed hosts. host: everything."),
    *_GRANTS,
    Key("allow", "Commands allowed", "They run without asking, such as: git status."),
    Key("ask", "Commands that ask", "Setting this replaces the default list.", "the default list"),
    Key("block", "Commands blocked", "Refused in every mode."),
    Key("edit_schedules", "Changing schedules", "allow: its changes to schedules skip the inbox."),
    Key("max_processes", "Processes", "The most for one command."),
    Key("max_memory_mb", "Memory in MB", "The most for one command.", "half of the machine's"),
)

AGENT = Sheet(AgentSettings, _AGENT).under("agent", WorkspaceSettings)
ACCESS = Sheet(AgentSettings, _ACCESS).under("agent", WorkspaceSettings)
LIBRARY_AGENT = Sheet(AgentSettings, (*_AGENT, replace(_ACCESS[0], heading="Access"), *_ACCESS[1:]))
TEAMMATE = Sheet(
    TeamMember,
    (
        Key("enabled", "Enabled", "Off: not in the team, but its context and grants are kept."),
        Key("context", "Context", "Added to its instructions, in this workspace only.", prose=True),
        replace(_TOOLS[0], heading="Added here to what the library gives it"),
        *_TOOLS[1:],
        *_GRANTS,
    ),
)
GENERAL = Sheet(
    WorkspaceSettings,
    (
        Key("title", "Title", "Shown on its card.", "its name"),
        Key("timezone", "Timezone", "For its schedules: Europe/Berlin, UTC.", "the machine's", "timezone"),
        Key("mcp", "MCP servers", "For every agent here.", pick="MCP server"),
        Key("max_chats", "Chats to list", "Older ones are archived, not deleted.", "all"),
    ),
)
BUDGET = Sheet(
    WorkspaceSettings,
    (
        Key("budget.run_usd", "Dollars a run", CAP, "2 unattended, 25 in a chat"),
        Key("budget.run_tokens", "Tokens a run", CAP, "2,000,000 unpriced, unattended"),
        Key("budget.day_usd", "Dollars a day", CAP, "10 for unattended work"),
        Key("budget.day_tokens", "Tokens a day", CAP, "20,000,000 unpriced, unattended"),
    ),
)
MEMORY = Sheet(
    WorkspaceSettings,
    (
        Key("memory.inject", "Recall by itself", "Give each run the notes that fit its prompt.", _FLEETS),
        Key("memory.max_entries", "Notes for a run", "The most that a run is given.", _FLEETS),
        Key("memory.max_tokens", "Tokens for a run", "The most that those notes take.", _FLEETS),
        Key("memory.pools", "Pools", "Workspaces that name the same pool recall each other's notes."),
    ),
)
SCHEDULE = Sheet(
    ScheduleSettings,
    (
        Key("prompt", "Prompt", "What to do each time, such as: Look into new 5xx errors.", prose=True),
        Key("check", "Check", "A command. The model wakes only when its output changes.", "optional"),
        Key("watch", "When files change", "Paths or glob patterns.", heading="Other triggers"),
        Key("after", "After", "WORKSPACE or WORKSPACE/SCHEDULE has finished.", pick="workspace"),
        Key("webhook", "By webhook", "Once you have given it a URL, under Schedules in the settings."),
        Key("command", "Command", "Run this in place of a prompt, with no model.", heading="How it runs"),
        Key("pipeline", "Pipeline", "Run this, with the prompt as its input.", pick="pipeline"),
        Key("agent", "Agent", "It has that agent's rights.", "main", "agent"),
        Key("model", "Model", "", "the agent's", "model"),
        Key("continue_chat", "Continue one chat", "Off: each run starts afresh."),
        Key("timeout", "May take", "Then the run is stopped."),
        Key("catch_up", "Catch up", "Run once for the times missed while clai was down."),
        Key("enabled", "Enabled", "Off: paused."),
        Key("locked", "Locked", "On: agents cannot change or remove it."),
    ),
)
