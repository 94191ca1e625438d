"""Real clients in the real sandbox, and servers that the tests start."""

import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from clai_tui.protocol import commands
from tests.support.home import until


class Files(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(urlsplit(path).path)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "hello").write_text("hello from outside")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        server.folder = folder
        yield server
        server.shutdown()


def test_curl_git_and_pip_work_through_the_proxy(agent, home, site):
    make = "git init r && git -C r -c user.name=a -c user.email=a@example.com commit --allow-empty -m first"
    subprocess.run(
        f"{make} && git -C r update-server-info", shell=True, cwd=site.folder, env=home.env, check=True
    )
    (site.folder / "simple" / "tiny").mkdir(parents=True)
    with zipfile.ZipFile(site.folder / "simple" / "tiny" / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
    home.env["PATH"] = f"{Path(sys.executable).parent}:{home.env['PATH']}"
    host = f"localhost:{site.server_port}"
    agent.settings(f'allow_hosts = ["{host}"]')
    # Without no_proxy, localhost goes to the proxy like any other host.
    proxied = "unset no_proxy NO_PROXY; export PIP_CONFIG_FILE=/dev/null;"
    assert agent.sh(f"{proxied} curl -sS http://{host}/hello") == "hello from outside"
    assert agent.sh(f"{proxied} curl -sS --proxytunnel http://{host}/hello") == "hello from outside"
    assert "first" in agent.sh(f"{proxied} git clone -q http://{host}/r/.git copy && git -C copy log")
    assert "Saved" in agent.sh(
        f"{proxied} python -m pip download --no-cache-dir -i http://{host}/simple tiny"
    )


def test_localhost_is_the_sandboxs_own_unless_a_port_is_forwarded(agent, site):
    url = f"http://localhost:{site.server_port}/hello"
    direct, proxied = f"curl -f {url}", f"curl -f --noproxy '' {url}"
    assert agent.can(direct, proxied) == []
    (agent.folder / "hello").write_text("hello from inside")
    serve = f"python3 -m http.server -b 127.0.0.1 {site.server_port} >/dev/null 2>&1 &"
    assert agent.sh(f"{serve} until curl -s {url}; do sleep 0.05; done") == "hello from inside"
    agent.settings(f'allow_hosts = ["localhost:{site.server_port}"]')
    assert agent.sh(f"curl -s {url}") == "hello from outside"
    agent.settings(f'network = "off"\nallow_hosts = ["localhost:{site.server_port}"]')
    assert agent.can(direct, proxied) == []
    agent.settings('network = "host"')
    assert agent.can(direct) == [direct]


def test_an_unlisted_host_waits_for_a_person_off_the_commands_clock(agent, home):
    """Denied before any look-up, so nothing leaves the machine."""
    script = "(sleep 2.5; touch outlived) & curl -s http://files.clai.invalid/"
    run = agent.begin("bash", command=script, timeout=2)
    request = home.request()
    assert (request.kind, request.summary) == ("host", "files.clai.invalid")
    until((agent.folder / "outlived").exists)
    home.decide(request, "deny", text="not that one")
    assert "not that one" in agent.result(run).text and agent.run.status == "warnings"


def test_a_host_request_outlives_the_command_that_a_restart_ended(agent, home):
    run = agent.begin("bash", command="curl -s http://files.clai.invalid/")
    request = home.request()
    home.clai("stop")
    assert home.start().call(commands.ListRequests()) == [request]
    home.decide(request)
    text = agent.result(run).text
    assert "Interrupted" in text and "files.clai.invalid: approved" in text
