"""How `clai mcp` describes a server."""

import shlex

from clai_tui.cli.output import out, say
from clai_tui.cli.session import UNSANDBOXED
from clai_tui.client.connection import Client
from clai_tui.protocol.mcp import ListMcpServers, McpServerInfo
from clai_tui.protocol.mcp_setup import McpSaved
from clai_tui.protocol.plain_text import one_line


def server_info(client: Client, name: str) -> McpServerInfo:
    return client.call(ListMcpServers(name, connect=False))[0]


def reach(server: McpServerInfo, paths: bool = False) -> str:
    if server.transport != "stdio":
        return f"remote, {server.target}" if paths else "remote"
    if not server.sandbox:
        return UNSANDBOXED
    grants = [*(f"reads {path}" for path in server.read), *(f"writes {path}" for path in server.write)]
    return ", ".join(["sandboxed", f"network {server.network}", *(grants if paths else ())])


def show_saved(saved: McpSaved, dry_run: bool = False) -> None:
    """What was understood goes to stdout, and what was not to stderr."""
    if saved.outcome == "skipped":
        say(f"! Skipped {saved.name}: {saved.warnings[0]}", "yellow")
        return
    settings = dict(saved.settings)
    target = settings.pop("url", "") or shlex.join([settings.pop("command"), *settings.pop("args", ())])
    verb = f"would be {saved.outcome}" if dry_run else saved.outcome
    label = f" {UNSANDBOXED}" if settings.pop("sandbox", True) is False else ""
    out(f"{saved.name}{label} {verb}: {one_line(target, 2000)}")
    for key, value in settings.items():
        items = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        shown = ", ".join(items) if isinstance(items, list) else str(value).lower()
        out(f"  {key}: {one_line(shown, 2000)}")
    if saved.stored:
        out(f"  {'to be stored' if dry_run else 'stored'} as secrets: {', '.join(saved.stored)}")
    for warning in saved.warnings:
        say(f"! {saved.name}: {warning}", "yellow")
