"""The "client" that the conformance suite starts. It does what a person would, through a running clai."""

import json
import os
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol import commands
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.mcp import CallMcpTool, ListMcpServers
from clai_tui.protocol.mcp_setup import AddMcpServer, AttachMcpServer, FinishMcpLogin, StartMcpLogin

LOGINS = 3


def browse(address):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET", f"{parts.path}?{parts.query}")
    return connection.getresponse().headers["Location"]


def use(client, name):
    """Call each tool. False if that takes a login."""
    [server] = client.call(ListMcpServers(name))
    print(server)
    for tool in server.tools:
        try:
            print(client.call(CallMcpTool(tool.name, dict.fromkeys(tool.parameters.get("required", ()), 1))))
        except ClaiError as error:
            print(error)
    return client.call(ListMcpServers(name, connect=False))[0].state != "needs_login"


def log_in_and_use(client, name):
    for _ in range(LOGINS):
        if use(client, name):
            return
        if address := client.call(StartMcpLogin(name)):
            client.call(FinishMcpLogin(name, browse(address)))


def accept_the_defaults_in_a_run(client, name):
    client.call(AttachMcpServer(name, "work"))
    run = client.call(commands.StartRun("elicit", "work"))
    while not (shown := client.call(commands.ShowRun(run.id))).finished:
        for request in client.call(commands.ListRequests()):
            print(request)
            client.call(commands.Decide(request.id, "answer", "test", text=request.options[-1]))
        time.sleep(0.05)
    print(shown)


def main(url):
    client, scenario = Client(Paths.from_environment()), os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: context[key] for key in ("client_id", "client_secret") if key in context}
    if "client-credentials" in scenario:
        oauth["grant"] = "client_credentials"
    name = scenario.rpartition("/")[2][:24].strip("-")
    client.call(AddMcpServer(name, {"url": url, "oauth": oauth}))
    try:
        (accept_the_defaults_in_a_run if scenario.startswith("elicitation") else log_in_and_use)(client, name)
    finally:
        # The suite ends only once the connection is closed.
        off = commands.Change(("mcp", name, "enabled"), False)
        client.call(commands.EditSettings(commands.SettingsFile("config"), [off]))


if __name__ == "__main__":
    main(sys.argv[-1])
