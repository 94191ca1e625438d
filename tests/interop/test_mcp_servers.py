"""The reference servers, through a real runtime."""

import json
import socket
import subprocess
from contextlib import suppress

import pytest

from clai_tui.protocol import mcp
from tests.interop.conftest import INSTALLED
from tests.support.home import until

MODULES = INSTALLED.resolve() / "mcp-servers/node_modules"
NODE = INSTALLED.resolve() / "node/bin/node"


def script(name):
    path = MODULES / f"@modelcontextprotocol/server-{name}/dist/index.js"
    assert path.exists(), "run scripts/install-interop mcp-servers first"
    return str(path)


def local(name, *arguments):
    args = json.dumps([script(name), *map(str, arguments)])
    return f'command = "{NODE}"\nargs = {args}\nread = ["{MODULES}"]\nnetwork = "off"\n'


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, tmp_path):
    if request.param == "stdio":
        yield local("everything")
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # It has no option for the address, and would listen on every interface.
    loopback = tmp_path / "loopback.cjs"
    loopback.write_text(
        "const server = require('net').Server.prototype, listen = server.listen;\n"
        "server.listen = function (port, ...rest) { return listen.call(this, port, '127.0.0.1', ...rest) };\n"
    )
    command = [NODE, "--require", loopback, script("everything"), request.param]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    server = subprocess.Popen(command, env={"PORT": str(port)}, **quiet)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        until(listens, "server-everything")
        yield f'url = "http://127.0.0.1:{port}/{"sse" if request.param == "sse" else "mcp"}"'
    finally:
        server.kill()
        server.wait()


def test_everything(agent, home, everything):
    home.configure(tables=f"[mcp.all]\n{everything}")
    agent.settings('mcp = ["all"]')
    assert agent.call("all__get-sum", a=2, b=3).text == "The sum of 2 and 3 is 5."
    assert not agent.run.notices
    assert agent.call("all__get-tiny-image").images[0].media_type == "image/png"
    assert "completed" in agent.call("all__trigger-long-running-operation", duration=0.2, steps=2).text
    assert agent.call("all__get-sum", a="two").is_error
    weather = home.call(mcp.CallMcpTool("all__get-structured-content", {"location": "Chicago"}))
    assert json.loads(weather.text) == weather.structured

    resource = home.call(mcp.ListMcpResources("all"))[0]
    assert len(agent.call("mcp_resources", server="all", uri=resource.uri).text) > 100
    assert (
        "Oslo" in agent.call("mcp_prompts", server="all", name="args-prompt", arguments={"city": "Oslo"}).text
    )

    run = agent.begin("all__trigger-elicitation-request")
    for answer in ("Somebody", "all defaults"):
        home.decide(home.request(), "answer", text=answer)
    assert '"name": "Somebody"' in agent.result(run).text


def test_filesystem(agent, home, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    home.configure(
        tables=f"[mcp.files]\n{local('filesystem', docs)}[mcp.root]\n{local('filesystem', '/', '~')}"
    )
    agent.settings('mcp = ["files"]')
    run = agent.begin("files__write_file", path=f"{docs}/note", content="hello")
    request = home.request()
    assert request.rule == "it declares itself destructive" and not (docs / "note").exists()
    home.decide(request)
    assert not agent.result(run).is_error and (docs / "note").read_text() == "hello"
    assert agent.call("files__read_text_file", path=f"{docs}/note").text == "hello"

    agent.settings('mcp = ["root"]')  # beside it, `files` would be refused: `root` could change its code
    assert not agent.call("root__read_text_file", path="/etc/passwd").is_error
    assert agent.call("root__read_text_file", path=str(home.paths.config_file)).is_error
