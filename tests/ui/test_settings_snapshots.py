"""`pytest tests/ui/test_settings_snapshots.py --snapshot-update` redraws the pictures in snapshots/."""

import copy
from datetime import UTC

import pytest

from clai_tui.config.redaction import without_secrets
from clai_tui.protocol import api, commands, fleet, hosts, library, mcp, mcp_setup, memory, skills
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.ui.app import ClaiApp
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS, open_settings
from clai_tui.ui.wording import Clock
from tests.ui.driver import Driver, wear
from tests.ui.still_fleet import NOW, StillClient

SMALL, MEDIUM, LARGE = (80, 24), (120, 40), (200, 60)
LOCAL = "http://localhost:11434/v1"
CONFIG = {
    "default_model": "local:qwen3:8b",
    "providers": {"local": {"kind": "openai", "base_url": LOCAL}},
    "routes": [{"match": r"\b(refactor|debug)\b", "model": "claude:default"}],
    "pipelines": {"review": [{"name": "draft", "prompt": "Draft: {input}"}, {"agent": "reviewer"}]},
    "mcp": {"docs": {"command": "mcp-docs"}, "tracker": {"url": "https://example.com/mcp"}},
    "notify": {"urls": ["ntfy://${NOTIFY_NTFY_1}", "json://example.com/hook"]},
    "budget": {"day_usd": 20.0},
}
WORKSPACE = {
    "agent": {"instructions": "Keep the API healthy.\nAsk before a restart.", "read": ["/var/log", "/etc"]},
    "schedules": {"errors": {"every": "15m", "prompt": "Look into new 5xx errors."}},
}


def provider(name, kind, **fields):
    return fleet.ProviderInfo(name=name, kind=kind, **{"base_url": None, "key_source": None, **fields})


def server(name, transport, state, **fields):
    return mcp.McpServerInfo(
        name=name, transport=transport, state=state, target="", sandbox=True, network="host", **fields
    )


def host(name, state, **fields):
    fields = {"stale_since": None, "problem": None, **fields}
    return hosts.HostInfo(name=name, ssh=f"ops@{name}", state=state, version="1", workspaces=3, **fields)


LOG_WATCH = library.WorkspaceTemplate(
    name="log-watch", description="Watches logs.", asks=(), runs="every 15 minutes", day_usd=2
)
REPLIES = {
    commands.ListProviders: [
        provider("local", "openai", base_url=LOCAL),
        provider("claude", "claude-code", command="claude"),
        provider("groq", "openai", missing_variable="GROQ_API_KEY"),
    ],
    commands.ListSecrets: ["GH_TOKEN", "NOTIFY_NTFY_1"],
    commands.Diagnose: [
        fleet.Finding("sandbox", "ok", "bubblewrap works"),
        fleet.Finding("service", "warning", "it does not start at boot", "clai service install"),
    ],
    FindCodingClis: [fleet.ProviderOffer(preset="claude", reason="installed", models=[])],
    library.ListTemplates: library.Templates([LOG_WATCH], []),
    library.ListLibrary: [
        library.LibraryAgent(
            name="reviewer",
            file="",
            settings={"description": "Checks the work."},
            used_by={"api": {}},
            problems=(),
        )
    ],
    skills.ListSkillSources: [skills.SkillSourceInfo(name="team", location="~/skills", state="ok", skills=1)],
    skills.ListSkills: [
        skills.SkillInfo(name="log-triage", source="team", path="a", description="Finds causes.")
    ],
    skills.ShowInstructions: skills.InstructionsInfo(
        "Use tabs.", None, "@@ -1 +1 @@\n-Use tabs.\n+Use spaces.", "1"
    ),
    mcp.ListMcpServers: [
        server("docs", "stdio", "connected", used_by=("api/main",)),
        server("tracker", "http", "needs_login"),
    ],
    mcp_setup.StartMcpLogin: "https://example.com/authorize?response_type=code&state=" + "x" * 200,
    hosts.ListHosts: [
        host("web1", "connected"),
        host("nas", "stale", stale_since=NOW, problem="Connection timed out"),
    ],
    memory.GetIndexStatus: memory.IndexStatus("ready", ""),
    api.GetApiStatus: api.ApiStatus(
        socket="clai.sock", url=None, beyond_loopback=False, problem=None, tokens=1
    ),
    api.ListTokens: [api.Token(name="dashboard", scope="read", created_at=NOW)],
}

# A section, then steps: the keys to press, and what to wait for.
SCENES = {
    **{name: (SMALL, name, []) for name in SECTIONS | WORKSPACE_SECTIONS},
    "access_large": (LARGE, "access", []),
    "access_form": (SMALL, "access", [("enter", "Cancel")]),
    "agent_form_light": (MEDIUM, "agent", [("enter", "Cancel")]),
    "provider_form_ascii": (SMALL, "providers", [("e", "Cancel")]),
    "mcp_light": (MEDIUM, "mcp", []),
    "mcp_menu": (SMALL, "mcp", [("down enter", "Log in")]),
    "mcp_login": (SMALL, "mcp", [("down enter", "Log in"), ("down down down enter", "Paste its")]),
    "mistake": (SMALL, "general", [("end enter", "Cancel"), ("9 0 enter", "not a duration")]),
    "schedule_form": (MEDIUM, "schedules", [("e", "Next:")]),
    "instructions_change": (SMALL, "instructions", [("enter", "+Use spaces")]),
    "find": (SMALL, "general", [("slash", "Find a setting"), ("t o k e n s", "Tokens a day")]),
    "new_workspace": (SMALL, None, [("n", "Template"), ("down down down space", "Runs:")]),
}


class SettingsClient(StillClient):
    def call(self, command):
        if not isinstance(command, commands.GetSettings):
            return copy.copy(REPLIES[type(command)]) if type(command) in REPLIES else super().call(command)
        if command.file.kind == "workspace":
            return copy.deepcopy(WORKSPACE)
        return copy.deepcopy(CONFIG) if command.as_written else without_secrets(CONFIG)


def scene_app(scene):
    app = ClaiApp(SettingsClient(), clock=Clock(UTC, NOW))
    return wear(app, theme="light" if "light" in scene else "dark", ascii="ascii" in scene)


async def play(pilot, scene):
    ui, (_, section, steps) = Driver(pilot), SCENES[scene]
    await ui.sees("today")
    if section:
        open_settings(ui.app.link, section, "api" if section in WORKSPACE_SECTIONS else None)
        await ui.until(lambda: getattr(ui.app.screen, "_rows", None))
    for keys, text in steps:
        await ui.press(*keys.split())
        await ui.sees(text)


@pytest.mark.parametrize("scene", SCENES)
def test_screen(snap_compare, scene):
    size = SCENES[scene][0]
    assert snap_compare(scene_app(scene), terminal_size=size, run_before=lambda pilot: play(pilot, scene))
