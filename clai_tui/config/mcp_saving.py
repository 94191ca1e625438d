"""Saves new servers: keys to the secret store, the rest to config.toml."""

import os
import shutil
from typing import Any, Literal

from clai_tui.config.live import LiveConfig
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.mcp_import import server_name, translate
from clai_tui.config.mcp_pasted import pasted_servers
from clai_tui.config.mistakes import convert, find_mistakes
from clai_tui.config.models.mcp import McpServer, exposure
from clai_tui.config.names import check_name
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.mcp_setup import ImportMcpServers, McpSaved


async def save_server(
    config: LiveConfig, secrets: Secrets, draft: Draft, replace: bool, dry_run: bool = False
) -> McpSaved:
    """All of it or nothing."""
    check_name(draft.name, "MCP server")
    for _, mistake in find_mistakes(draft.settings, McpServer):
        raise UsageError(mistake)
    server, before = convert(draft.settings, McpServer), config.home().mcp.get(draft.name)
    if config.home_errors:
        raise config.home_errors[0]
    if before not in (None, server) and not replace:
        raise UsageError(f"{draft.name} exists with other settings; replace it, or choose another name")
    new = {name: value for name, value in draft.secrets.items() if secrets.get(name) is None}
    if not dry_run:
        try:
            for name, value in new.items():
                await secrets.store(name, value)
            config.edit(SettingsFile("config"), [Change(("mcp", draft.name), draft.settings)])
        except ClaiError:
            for name in filter(secrets.get, new):
                await secrets.delete(name)
            raise
    outcome: Literal["added", "replaced", "unchanged"] = (
        "added" if before is None else "unchanged" if before == server else "replaced"
    )
    warnings = dict.fromkeys([*draft.warnings, *_still_needed(draft, server)])
    return McpSaved(
        name=draft.name, outcome=outcome, settings=draft.settings, stored=tuple(new), warnings=tuple(warnings)
    )


async def import_servers(config: LiveConfig, secrets: Secrets, command: ImportMcpServers) -> list[McpSaved]:
    """A server that cannot be saved is skipped with its reason, and the others still are."""
    found, problems = pasted_servers(command.text)
    if command.name and len({name for name, _ in found}) > 1:
        raise UsageError(f"a name can be given to one server only, and the text has {len(found)}")
    saved: list[McpSaved] = []
    seen: dict[str, Any] = {}
    for foreign, entry in found:
        draft = Draft(command.name or server_name(foreign or ""), secrets.get)
        try:
            if not draft.name:
                raise UsageError("it has no usable name; give it one with --name")
            if draft.name in seen:
                if seen[draft.name] == entry:
                    continue
                raise UsageError("an earlier server in the text has this name; import this one alone")
            seen[draft.name] = entry
            if foreign and not command.name and foreign != draft.name:
                draft.warnings.append(f'renamed from "{foreign[:80]}"')
            translate(entry, draft)
            draft.take_keys_out()
            saved.append(await save_server(config, secrets, draft, command.replace, command.dry_run))
        except UsageError as error:
            saved.append(McpSaved(name=draft.name or "(unnamed)", outcome="skipped", warnings=(str(error),)))
    return saved + [McpSaved(name="(code block)", outcome="skipped", warnings=(p,)) for p in problems]


def _still_needed(draft: Draft, server: McpServer) -> list[str]:
    notes = []
    for name in server.references:
        if name in draft.secrets or name == "HOME" or any(f"${{{name}}}" in w for w in draft.warnings):
            continue
        if draft.stored_secret(name) or os.environ.get(name):
            notes.append(f"it is given the value of your {name}")
        else:
            notes.append(f"{name} is not filled in yet: clai secret set {name}")
    exposed = server.exposed(lambda name: draft.secrets.get(name) or draft.stored_secret(name))
    if exposed and not server.secrets_in_args:
        notes.append(f"it will not start: {exposure(exposed)}")
    if server.command and not shutil.which(os.path.expanduser(server.command)):
        notes.append(f"{server.command} is not on the runtime's PATH")
    if os.path.basename(server.command or "") in ("docker", "podman") and server.sandbox:
        notes.append(
            f"{server.command} cannot run in the sandbox; if you trust the server, set sandbox = false"
        )
    return notes
