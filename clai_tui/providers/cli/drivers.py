"""Which driver talks to which kind of CLI."""

from importlib import import_module

from clai_tui.providers.cli.driver import Driver

_DRIVERS = {
    "claude-code": ("claude_code", "ClaudeCodeDriver"),
    "codex": ("codex", "CodexDriver"),
    "opencode": ("acp_opencode", "OpenCodeDriver"),
    "gemini": ("acp_gemini", "GeminiDriver"),
    "grok": ("acp_grok", "GrokDriver"),
    "acp": ("acp", "AcpDriver"),
    "command": ("command", "CommandDriver"),
}


def driver_for(kind: str) -> Driver:
    module, name = _DRIVERS[kind]
    driver: Driver = getattr(import_module(f"{__package__}.{module}"), name)()
    return driver
