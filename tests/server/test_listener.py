import json
import socket
from contextlib import ExitStack

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus

from clai_tui.config.models.api import ApiSettings
from clai_tui.config.models.values import BadValue
from clai_tui.protocol import commands
from clai_tui.protocol.api import CreateToken, GetApiStatus, RevokeToken
from clai_tui.server.connections import MOST_CONNECTIONS
from clai_tui.server.routes import routes
from clai_tui.server.tokens import MOST_OPEN_REQUESTS
from tests.support.api import Api, events_until, listening
from tests.support.home import PATIENCE, results, until
from tests.support.model import bash, call


def ports(home):
    connections = psutil.Process(home.pid).net_connections("tcp")
    return [tuple(c.laddr) for c in connections if c.status == psutil.CONN_LISTEN]


def test_the_listener_is_off_until_asked_for_and_outlasts_a_busy_port(home):
    assert ports(home.start()) == []
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert "in use" in home.clai("api", "listen", port, code=1).stderr
        assert any(f"127.0.0.1:{port}" in p for p in home.call(commands.GetStatus()).problems)
    until(lambda: home.call(GetApiStatus()).url)
    assert ports(home) == [("127.0.0.1", port)]
    assert not any("API" in p for p in home.call(commands.GetStatus()).problems)
    with Api(home).websocket("follow_events") as stream:
        stream.recv(PATIENCE)
        assert home.json("api", "off")["url"] is None
        with pytest.raises(ConnectionClosed):
            stream.recv(PATIENCE)
    assert ports(home) == []
    home.configure(tables="[api]\nlisten = 0")
    assert until(lambda: ports(home))[0][0] == "127.0.0.1"
    assert "ERROR" not in home.paths.log.read_text()


def test_every_route_needs_a_token_of_its_scope(home):
    listening(home)
    reader, runner = Api(home, "read"), Api(home, "run")
    for path in ("/metrics", "/openapi.json", "/mcp", "/nothing", *(c.route() for c in routes())):
        assert reader.send(path, Authorization=None).status == 401
    for wrong in ("Bearer", "Bearer clai_wrong", f"Basic {reader.token}", "Bearer é"):
        refusal = reader.send("/v1/hello", Authorization=wrong)
        assert (refusal.status, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
    for command in routes():
        if command.access != "read":
            assert reader.send(command.route()).status == 403
        if command.access == "admin":
            assert runner.send(command.route()).status == 403
    for name in ("decide", "edit_settings", "store_secret", "create_token", "create_workspace", "stop"):
        assert '"admin"' in runner.call(name, 403)["error"]
    assert reader.call("hello")["pid"] == home.pid
    with pytest.raises(InvalidStatus, match="401"):
        reader.websocket("follow_events", additional_headers={})
    assert reader.send("/v1/hello", method="GET").status == 405
    assert "ERROR" not in home.paths.log.read_text()


def test_host_and_origin_must_be_known(home):
    page = "https://dash.example.com"
    api = Api(listening(home, f'hosts = ["Clai.example.com"]\norigins = ["{page}"]'))
    for host in ("localhost:9", "[::1]:9", "clai.example.com"):
        assert api.send("/v1/hello", Host=host).status == 200
    for host in ("other.example.com", "localhost.example.com", ""):
        assert api.send("/v1/hello", Host=host).status == 403
    for origin in ("null", api.url, f"{page}.example.org"):
        refusal = api.send("/v1/hello", Origin=origin)
        assert refusal.status == 403 and "Access-Control-Allow-Origin" not in refusal.headers
    asking = {"Access_Control_Request_Method": "POST", "Access_Control_Request_Headers": "authorization"}
    preflight = api.send("/v1/hello", method="OPTIONS", Authorization=None, Origin=page, **asking)
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (200, page)
    assert api.send("/v1/hello", Origin=page, Authorization=None).status == 401
    with pytest.raises(InvalidStatus, match="403"):
        api.websocket("follow_events", origin="https://other.example.com")
    browser = {"origin": page, "additional_headers": {}, "subprotocols": ["clai", f"bearer.{api.token}"]}
    with api.websocket("follow_events", **browser) as stream:
        assert (stream.subprotocol, json.loads(stream.recv(PATIENCE))["type"]) == ("clai", "cursor")


def test_a_token_is_kept_as_a_hash_and_survives_a_restart(home):
    api = Api(listening(home), "read")
    value = home.clai("api", "token", "create", "ci", "--scope", "run").stdout.strip()
    assert "exists" in home.clai("api", "token", "create", "ci", code=1).stderr
    home.kill()
    assert not any(value.encode() in f.read_bytes() for f in home.root.rglob("*") if f.is_file())
    api.port = int(home.start().call(GetApiStatus()).url.rpartition(":")[2])
    assert api.send("/v1/hello", Authorization=f"Bearer {value}").status == 200
    listed = [(t["name"], t["scope"], bool(t["last_used_at"])) for t in home.json("api", "token", "list")]
    assert listed == [("ci", "run", True), ("read", "read", False)]


def test_revoking_ends_streams_waits_and_half_sent_requests(home, model):
    home.workspace()
    model.reply(model.hang())
    api = Api(listening(home))
    body = b'{"prompt": "late", "workspace": "work"}'
    half_sent = api.open("/v1/start_run", body[:5], Content_Length=str(len(body)))
    waiting = api.open("/v1/start_run?wait=true", {"prompt": "go", "workspace": "work"})
    until(lambda: model.prompts)
    lines = api.open("/v1/watch").getresponse()
    lines.readline()
    with api.websocket("follow_events") as stream:
        home.clai("api", "token", "revoke", "run")
        home.call(CreateToken("run", "run"))
        with pytest.raises(ConnectionClosed, match="revoked"):
            events_until(stream, lambda _: False)
    half_sent.send(body[5:])
    assert [c.getresponse().status for c in (waiting, half_sent)] == [401, 401]
    lines.read()
    api.call("hello", 401)
    assert [run.status for run in home.call(commands.ListRuns())] == ["running"]
    assert "ERROR" not in home.paths.log.read_text()


def test_the_audit_names_the_token(home, model):
    home.workspace()
    model.reply(call("ask_user", question="Which?"))
    admin = Api(listening(home), "admin", "ops")
    run = admin.call("start_run", prompt="go", workspace="work")
    admin.call("decide", request=home.request().id, decision="answer", text="This", by="a script")
    admin.call("store_secret", name="KEY", value="a-dummy-value")
    audit = {entry.action: entry for entry in home.call(commands.ListAudit())}
    assert (audit["api:start_run"].run, audit["api:start_run"].decided_by) == (run["id"], "token ops")
    assert audit["request:question"].decided_by == "token ops, for a script"
    assert audit["api:store_secret"].subject == "KEY"
    assert "token ops" in home.clai("audit").stdout


def test_bodies_and_rates_are_limited_before_any_work(home):
    listening(home, "requests_per_minute = 3")
    api, other = Api(home), Api(home, "read")
    assert api.send("/v1/start_run", Content_Length=str(17 << 20)).status == 413
    for _ in range(10):
        assert api.send("/v1/hello", Authorization=None).status == 401
    assert [api.send("/v1/hello").status for _ in range(2)] == [200, 200]
    refusal = api.send("/v1/start_run", {"prompt": "go"})
    assert refusal.status == 429 and 0 < int(refusal.headers["Retry-After"]) <= 20
    assert other.call("list_runs") == []


def test_connections_without_a_token_crowd_out_nobody(home):
    api = Api(listening(home))
    with ExitStack() as held:
        streams = [api.open("/v1/watch") for _ in range(MOST_OPEN_REQUESTS)]
        for stream in streams:
            held.callback(stream.close)
            assert held.enter_context(stream.getresponse()).status == 200
        assert "open at once" in api.call("hello", 429)["error"]
        address = ("127.0.0.1", api.port)
        idle = [
            held.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(MOST_CONNECTIONS)
        ]
        assert Api(home, "read").call("hello")
        assert idle[0].recv(1) == b""
        assert len(psutil.Process(home.pid).net_connections("tcp")) <= MOST_CONNECTIONS + 1
        api.call("hello", 429)
        home.call(RevokeToken("run"))


def test_an_agent_on_the_host_network_is_refused(home, model):
    home.workspace(toml='[agent]\nshell = "full"\nnetwork = "host"')
    api = Api(listening(home), "admin")
    model.reply(bash(f"curl -s --noproxy '*' -X POST -w ' %{{http_code}}' {api.url}/v1/list_requests"))
    assert results(home.run())[0].strip().endswith("401")


@pytest.mark.parametrize(
    ("written", "address"),
    [
        (7411, ("127.0.0.1", 7411)),
        (":80", ("127.0.0.1", 80)),
        (" localhost:80 ", ("127.0.0.1", 80)),
        ("[::1]:80", ("::1", 80)),
        ("0.0.0.0:80", ("0.0.0.0", 80)),
    ],
)
def test_only_a_named_address_leaves_loopback(written, address):
    assert ApiSettings(written).address == address


@given(st.text("0123456789.:[]-a ²", max_size=16))
def test_an_address_is_usable_or_named_as_the_mistake(text):
    try:
        settings = ApiSettings(text)
    except BadValue as error:
        settings = error.key
    assert settings == "listen" or 0 <= settings.address[1] <= 65535
