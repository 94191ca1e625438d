"""MCP servers: their health, tools and logs, and who has them."""

from functools import partial

from rich.text import Text

from clai_tui.protocol import mcp_setup
from clai_tui.protocol.mcp import GetMcpLog, ListMcpServers, McpServerInfo
from clai_tui.protocol.plain_text import count
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.editor import CONFIG, Table, part, read
from clai_tui.ui.settings.home_sheets import LOCAL_SERVER, REMOTE_SERVER
from clai_tui.ui.settings.mcp import add_server, edit_server, import_servers, install_server, log_in
from clai_tui.ui.settings.mcp_calls import call_tool, read_resource
from clai_tui.ui.settings.picker import Choice
from clai_tui.ui.settings.pickers import choose, pick_agent
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending

_LEVELS = {"connected": "ok", "needs_login": "warning", "failed": "error"}
_EVERYONE = Choice("*", "Every agent there")
_LOG_LINES = 200


def _health(server: McpServerInfo, more: str = "") -> Text:
    return marked(_LEVELS.get(server.state, ""), server.state.replace("_", " "), more)


async def _test(link: Link, name: str) -> None:
    [server] = await while_saying(link, f"Connecting to {name}…", ListMcpServers(name))
    lines = [_health(server, count(len(server.tools), "tool")), passage(server.detail)]
    for tool in server.tools:
        about = line(tool.problem, "error") if tool.problem else line(tool.description[:160], "muted")
        lines.append(Text.assemble(line(tool.tool, "bold"), "  ", about))
    await report(link, name, Text("\n").join(lines))


async def _log(link: Link, name: str) -> None:
    log = await link.call(GetMcpLog(name))
    newest = "\n".join(reversed(log.splitlines()[-_LOG_LINES:]))
    await report(link, f"Log of {name}, newest first", passage(newest or "Nothing yet. Test it first."), log)


async def _attach(link: Link, name: str) -> None:
    if picked := await pick_agent(link, [_EVERYONE]):
        agent = None if picked[1] == _EVERYONE.value else picked[1]
        link.tell(f"Gave {name} to {await link.call(mcp_setup.AttachMcpServer(name, picked[0], agent))}.")


async def _detach(link: Link, server: McpServerInfo) -> None:
    users = {user.partition("/")[0]: "all of its agents" for user in server.used_by}
    users |= dict.fromkeys(server.used_by, "")
    if user := await choose(link, f"Take {server.name} from", users, "No agent has it."):
        workspace, _, agent = user.partition("/")
        left = await link.call(mcp_setup.DetachMcpServer(server.name, workspace, agent or None))
        link.tell(f"It is still given by {', '.join(left)}." if left else f"Took {server.name} from {user}.")


def _row(link: Link, server: McpServerInfo, place: str) -> Row:
    name, remote, users = server.name, server.transport != "stdio", ", ".join(server.used_by)
    log_out = sending(link, mcp_setup.LogOutOfMcp(name), f"Logged out of {name}.")
    remove = sending(link, mcp_setup.RemoveMcpServer(name, detach=True), f"Removed {name}.")
    verbs = [
        Verb("Test, and list its tools", partial(_test, link, name), "test"),
        Verb("Edit", partial(edit_server, link, name, remote), "edit"),
        Verb("Give it to an agent", partial(_attach, link, name)),
        *[Verb("Take it from an agent", partial(_detach, link, server))] * bool(users),
        *[Verb("Log in", partial(log_in, link, name)), Verb("Log out", log_out)] * remote,
        Verb("Call a tool", partial(call_tool, link, name)),
        Verb("Read a resource", partial(read_resource, link, name)),
        Verb("Read its log", partial(_log, link, name)),
        removing(link, name, f"Its login goes too. It is used by {users or 'nobody'}.", remove),
    ]
    facts = [count(len(server.tools), "tool")] * bool(server.tools)
    facts += ["no sandbox"] * (not remote and not server.sandbox) + [users or "given to no agent yet"]
    detail = "\n".join(filter(None, (server.detail, place, f"Used by: {users or 'nobody yet'}")))
    return Row(name, name, _health(server, " · ".join(facts)), detail, verbs)


async def _rows(link: Link, _: str) -> list[Row]:
    tables = part(await read(link, CONFIG), ("mcp",), dict[str, Table])
    places = {name: str(table.get("url") or table.get("command")) for name, table in tables.items()}
    servers = await link.call(ListMcpServers(connect=False))
    return [
        *(_row(link, server, places.get(server.name, "")) for server in servers),
        adding("Install from the registry", partial(install_server, link), "Well-known servers, by name."),
        adding("Import a JSON block", partial(import_servers, link), "From another client or a README."),
        adding("Add a local server", partial(add_server, link, False), "A program, run in the sandbox."),
        adding("Add a remote server", partial(add_server, link, True), "By its address."),
    ]


SECTION = Section("Servers whose tools agents can be given.", _rows, (LOCAL_SERVER, REMOTE_SERVER))
