"""The SDK's own server speaks the revision without a handshake."""

import json
import sys

from clai_tui.protocol import mcp
from tests.support.home import until

SERVER = """
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
import anyio, mcp_types as types

async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="greet", input_schema={"type": "object"})])

async def call_tool(context, params):
    if not params.input_responses:
        schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
        question = types.ElicitRequestFormParams(message="Who?", requested_schema=schema)
        form = types.ElicitRequest(params=question)
        return types.InputRequiredResult(input_requests={"who": form})
    text = f"{context.protocol_version} {params.input_responses['who'].content}"
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

async def main():
    server = Server("new", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""
GROWING = """
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("new")

@server.tool()
async def grow(context: Context) -> None:
    server.add_tool(lambda: "here", name="grown")
    await context.notify_tools_changed()

server.run()
"""
HANGING_UP = """
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
import anyio, mcp_types as types

names, listening = ["first", "grow"], ListenHandler(InMemorySubscriptionBus())

async def list_tools(context, params):
    page, cursor = (names[1:], None) if params and params.cursor == "" else (names[:1], "")
    tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in page]
    return types.ListToolsResult(tools=tools, next_cursor=cursor)

async def call_tool(context, params):
    listening.close()
    names.append("grown")
    return types.CallToolResult(content=[])

async def main():
    server = Server("n", on_list_tools=list_tools, on_call_tool=call_tool, on_subscriptions_listen=listening)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""


def test_a_question_reaches_the_run_that_caused_it(agent, home, tmp_path):
    (script := tmp_path / "server.py").write_text(SERVER)
    home.configure(tables=f'[mcp.new]\ncommand = "{sys.executable}"\nargs = {json.dumps([str(script)])}')
    agent.settings('mcp = ["new"]')
    run = agent.begin("new__greet")
    request = home.request()
    assert request.run == run.id
    home.decide(request, "answer", text="me")
    assert agent.result(run).text == "2026-07-28 {'name': 'me'}"
    assert home.call(mcp.ListMcpServers(connect=False))[0].state == "connected"


def test_a_changed_list_is_noticed(home, tmp_path):
    (script := tmp_path / "server.py").write_text(GROWING)
    home.configure(tables=f'[mcp.new]\ncommand = "{sys.executable}"\nargs = {json.dumps([str(script)])}')
    home.start().call(mcp.CallMcpTool("new__grow"))
    until(lambda: len(home.call(mcp.ListMcpServers())[0].tools) == 2, "the new tool")
    assert home.call(mcp.CallMcpTool("new__grown")).text == "here"


def test_an_empty_cursor_is_followed_and_a_change_is_noticed_after_the_stream_ended(home, tmp_path):
    (script := tmp_path / "server.py").write_text(HANGING_UP)
    home.configure(tables=f'[mcp.new]\ncommand = "{sys.executable}"\nargs = {json.dumps([str(script)])}')
    home.start().call(mcp.CallMcpTool("new__grow"))
    until(lambda: len(home.call(mcp.ListMcpServers())[0].tools) == 3, "the new tool")
