"""How each CLI is given an MCP server for one session, without a change to the user's settings."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from clai_tui.config.disk import replace_file
from clai_tui.protocol.errors import UsageError

SERVER = "clai-ws"
_GEMINI_WRITES = ("settings.json", "trustedFolders.json", "oauth_creds.json", "google_accounts.json")
"""Linked even before they exist, so that a first login or choice is saved in the user's own home."""


@dataclass(frozen=True)
class Mount:
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)


def mount(kind: str, command: list[str], variables: dict[str, str], private: Path) -> Mount:
    """`command` starts the server, with `variables`. Files go into `private`."""
    server = {"command": command[0], "args": command[1:], "env": variables}
    match kind:
        case "claude-code":
            return Mount((f"--mcp-config={json.dumps({'mcpServers': {SERVER: server}})}",))
        case "codex":
            import tomlkit

            table = tomlkit.inline_table()
            table.update(server | {"required": True, "startup_timeout_sec": 60})
            return Mount(("-c", f"mcp_servers.{SERVER}={table.as_string()}"))
        case "opencode":
            return _opencode(
                {"type": "local", "command": command, "environment": variables, "timeout": 60_000}
            )
        case "gemini":
            return _gemini(server, private)
        case "grok":
            server["args"] = [*command[1:], "--plain-names"]
            head = {
                "name": "clai",
                "description": "With a clai workspace's tools",
                "mcpServers": [{SERVER: server}],
            }
            replace_file(file := private / "agent.md", f"---\n{json.dumps(head)}\n---\n".encode())
            return Mount(("--agent", str(file)))
    return Mount()


def _opencode(server: object) -> Mount:
    variable = "OPENCODE_CONFIG_CONTENT"
    try:
        settings = json.loads(os.environ.get(variable) or "{}")
        settings.setdefault("mcp", {})[SERVER] = server
    except ValueError, AttributeError, TypeError:
        raise UsageError(f"${variable} is not a plain JSON object, so clai cannot add its tools.") from None
    return Mount(environment={variable: json.dumps(settings)})


def _gemini(server: object, private: Path) -> Mount:
    """It takes extra settings only from root. So it gets a home of links to the user's, plus an extension."""
    theirs, ours = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()), private / "gemini"
    extension = {"name": SERVER, "version": "1.0.0", "mcpServers": {SERVER: server}}
    replace_file(
        ours / ".gemini/extensions" / SERVER / "gemini-extension.json", json.dumps(extension).encode()
    )
    (theirs / ".gemini").mkdir(mode=0o700, exist_ok=True)
    wanted = {theirs / ".agents", theirs / ".env", *(theirs / ".gemini" / name for name in _GEMINI_WRITES)}
    for target in wanted.union(theirs.glob(".gemini/*"), theirs.glob(".gemini/extensions/*")):
        link = ours / target.relative_to(theirs)
        # Gemini may save a file by replacing the link. Then the newer of the two counts.
        if link.is_symlink() or (
            link.is_file() and target.is_file() and target.stat().st_mtime > link.stat().st_mtime
        ):
            link.unlink()
        if not link.exists():
            link.symlink_to(target)
    return Mount(environment={"GEMINI_CLI_HOME": str(ours)})
