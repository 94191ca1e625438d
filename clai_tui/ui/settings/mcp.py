"""Adding an MCP server, editing it and logging in to it."""

import os
import shlex
from collections.abc import Sequence

from rich.text import Text

from clai_tui.config.mcp_draft import Draft
from clai_tui.protocol import mcp_setup
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.mcp_setup import McpSaved
from clai_tui.ui.link import Link
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.editor import CONFIG, Editor, Table, changed, read
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.home_sheets import LOCAL_SERVER, REMOTE_SERVER
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.section import marked


async def log_in(link: Link, server: str) -> bool:
    async def finish(values: Values) -> bool:
        try:
            await link.call(mcp_setup.FinishMcpLogin(server, values["redirect"]))
        except UsageError as error:
            raise FieldError("redirect", str(error)) from None
        return True

    if url := await while_saying(link, f"Asking {server} how to log in…", mcp_setup.StartMcpLogin(server)):
        link.copy(url)
        intro = f"Open this in a browser on any machine. It was sent to your clipboard.\n\n{url}"
        label = "The browser ends up at a page that does not load. Paste its address:"
        fields = [Field("redirect", label, secret=True)]
        if not await link.app.push_screen_wait(
            Form(f"Log in to {server}", fields, finish, intro, verb="Log in")
        ):
            return False
    link.tell(f"Logged in to {server}.")
    return True


class _ServerEditor(Editor):
    """Saves through `AddMcpServer`, which moves the keys that were typed to the secret store."""

    saved: McpSaved | None = None

    async def without_secrets(self) -> Table:
        """The runtime hides every argument; shown are those in which it would find no key."""
        shown: Table = await super().without_secrets()
        if isinstance(written := self.table.get("args"), list):
            draft = Draft(self.path[-1], lambda _: None, {"args": list(map(str, written))})
            draft.take_keys_out()
            triples = zip(written, draft.settings["args"], shown.get("args", ()), strict=False)
            shown["args"] = [word if word == clean else hidden for word, clean, hidden in triples]
        return shown

    async def changes(self, values: Values) -> list[Change]:
        program = values.get("command", "")
        if self.is_new and " " in program and not values["args"] and not os.path.exists(program):
            try:
                command, *args = shlex.split(program)
            except ValueError:
                raise FieldError("command", "It has a quote that is not closed.") from None
            values = values | {"command": command, "args": "\n".join(args)}
        return await super().changes(values)

    async def store(self, changes: Sequence[Change], values: Values) -> None:
        if changes or self.is_new:
            table = {} if self.is_new else self.find(await read(self.link, CONFIG, as_written=True))
            add = mcp_setup.AddMcpServer(self.name, changed(table, changes), replace=not self.is_new)
            self.saved = await self.link.call(add)


async def edit_server(link: Link, name: str, remote: bool) -> None:
    editor = _ServerEditor(link, REMOTE_SERVER if remote else LOCAL_SERVER, CONFIG, ("mcp", name), name=name)
    if await editor.open(name) and editor.saved:
        await _tell(link, [editor.saved])


async def add_server(link: Link, remote: bool) -> None:
    editor = _ServerEditor(link, REMOTE_SERVER if remote else LOCAL_SERVER, CONFIG, ("mcp",), {})
    if await editor.open(f"New {'remote' if remote else 'local'} server") and editor.saved:
        await _tell(link, [editor.saved])


async def install_server(link: Link) -> None:
    catalog = {entry.name: entry for entry in await link.call(mcp_setup.ListMcpCatalog())}
    choices = [Choice(name, name, entry.description) for name, entry in catalog.items()]
    if not (chosen := await link.app.push_screen_wait(Picker("Registry of MCP servers", choices))):
        return
    entry = catalog[chosen]

    async def save(typed: Values) -> McpSaved:
        values = {value.name: typed[f"value {value.name}"] for value in entry.values}
        for name in (value.name for value in entry.values if value.kind == "folder"):
            values[name] = os.path.abspath(os.path.expanduser(values[name]))
        return await link.call(mcp_setup.InstallMcpServer(entry.name, values, typed["name"]))

    fields = [
        Field("name", "Name", entry.name),
        *(
            Field(f"value {v.name}", v.question, v.default or "", secret=v.kind == "secret")
            for v in entry.values
        ),
    ]
    intro = f"{entry.description}\n{entry.note}".strip()
    if saved := await link.app.push_screen_wait(
        Form(f"Install {entry.name}", fields, save, intro, verb="Install")
    ):
        await _tell(link, [saved])
        if entry.login:
            await log_in(link, saved.name)


async def import_servers(link: Link) -> None:
    async def save(values: Values) -> list[McpSaved]:
        try:
            saved = await link.call(mcp_setup.ImportMcpServers(values["text"], values["name"] or None))
        except UsageError as error:
            raise FieldError("text", str(error)) from None
        if all(server.outcome == "skipped" for server in saved):
            raise FieldError("text", "\n".join(f"{s.name}: {'; '.join(s.warnings)}" for s in saved))
        return saved

    fields = [
        Field("text", "JSON", example='{"mcpServers": {...}}', lines=True),
        Field("name", "Name", example="as in the block", required=False, extra=True),
    ]
    intro = "Paste a block from another client or a README. Its keys go to the secret store."
    if saved := await link.app.push_screen_wait(
        Form("Import MCP servers", fields, save, intro, verb="Import")
    ):
        await _tell(link, saved)


async def _tell(link: Link, saved: list[McpSaved]) -> None:
    if not any(server.warnings for server in saved):
        link.tell(f"Saved {', '.join(server.name for server in saved)}.")
        return
    lines = []
    for server in saved:
        lines.append(marked("error" if server.outcome == "skipped" else "ok", server.name, server.outcome))
        lines += [Text("  ") + marked("warning", warning) for warning in server.warnings]
    await report(link, "MCP servers", Text("\n").join(lines))
