"""The coding CLIs that clai knows how to lock down."""

from msgspec import Struct

DEFAULT_MODEL = "default"
"""Leaves the choice of model to the CLI."""


class CodingCli(Struct, frozen=True):
    title: str
    preset: str
    """Its name in `clai provider add`."""
    command: str
    login: str
    tested: str
    """The version."""
    key_variable: str | None = None
    """Where it takes an API key. None: in the variable that `api_key_env` names."""
    inherited: tuple[str, ...] = ()
    """Variables that say where its login is."""


CODING_CLIS = {
    "claude-code": CodingCli(
        "Claude Code",
        "claude",
        "claude",
        "claude auth login",
        "2.1.358",
        "ANTHROPIC_API_KEY",
        ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
    ),
    "codex": CodingCli("Codex", "codex", "codex", "codex login", "0.177.4", "CODEX_API_KEY", ("CODEX_HOME",)),
    "opencode": CodingCli("OpenCode", "opencode", "opencode", "opencode auth login", "1.19.5"),
    "gemini": CodingCli(
        "Gemini CLI",
        "gemini-cli",
        "gemini",
        "gemini",
        "0.72.0",
        "GEMINI_API_KEY",
        ("GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT"),
    ),
    "grok": CodingCli("Grok", "grok", "grok", "grok login", "1.0.41", "XAI_API_KEY", ("GROK_HOME",)),
}
"""By kind."""
