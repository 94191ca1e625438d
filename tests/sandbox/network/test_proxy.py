import os
import random
import socket
from contextlib import asynccontextmanager, suppress

import anyio
import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.hosts import Endpoint
from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.network.proxy import forwarded_ports, proxy_environment, serve_forward, serve_proxy
from clai_tui.sandbox.network.proxy_messages import BadRequest, onward_request, target_of
from tests.support.web import PUBLIC, Operator, Site, StubDialer, certificate_for

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def serving(serve, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener, anyio.fail_after(60):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve, listener, *arguments)
            yield listener.getsockname()[1]
            tasks.cancel_scope.cancel()


async def curl(operator, *arguments, data=None):
    async with serving(serve_proxy, operator.guard()) as port:
        environment = {"PATH": "/usr/bin:/bin", **proxy_environment(port)}
        command = ["curl", "-q", "-sS", *map(str, arguments)]
        return await anyio.run_process(command, env=environment, input=data, check=False)


async def exchange(port, *pieces):
    async with await anyio.connect_tcp("127.0.0.1", port) as stream:
        for piece in pieces:
            await stream.send(piece)
            await anyio.sleep(0)
        await stream.send_eof()
        return b"".join([data async for data in stream])


async def send(operator, *pieces):
    async with serving(serve_proxy, operator.guard()) as port:
        return await exchange(port, *pieces)


async def test_each_request_on_one_connection_is_checked(operator, site):
    done = await curl(operator, "-w", "[%{num_connects}]", "http://github.com/a?b", "http://example.com/")
    assert done.stdout.startswith(b"hello[1]clai: example.com is not in allow_hosts")
    assert done.stdout.endswith(b"[0]")
    assert [seen.line for seen in site.seen] == ["GET /a?b HTTP/1.1"]


async def test_the_host_header_cannot_pick_another_site(operator, site):
    headers = ["Host: other.test", "Proxy-Authorization: x", "Connection: X-Hop", "X-Hop: 1", "X-Kept: 1"]
    await curl(operator, *(f"-H{header}" for header in headers), "http://github.com/")
    assert set(site.seen[0].headers) == {"Host", "User-Agent", "Accept", "X-Kept", "Connection"}
    assert site.seen[0].headers["Host"] == "github.com"


@pytest.mark.parametrize("framing", [("--data-binary", "@-"), ("-T", "-")], ids=["length", "chunked"])
async def test_large_bodies_pass_both_ways(operator, site, framing):
    data = random.Random(1).randbytes(3_000_000)
    site.page("/", data[::-1])
    done = await curl(operator, *framing, "http://github.com/", data=data)
    assert site.seen[0].body == data and done.stdout == data[::-1]


async def test_head_and_old_clients_work(operator):
    assert b"Content-Length: 5" in (await curl(operator, "-I", "http://github.com/")).stdout
    assert (await send(operator, b"GET http://github.com HTTP/1.0\r\n\r\n")).endswith(b"\r\n\r\nhello")


async def test_a_cut_off_answer_is_not_passed_off_as_whole(operator, site):
    site.pages["/"] = lambda h: h.wfile.write(
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"
    )
    site.pages["/nonsense"] = lambda h: h.wfile.write(b"nonsense\r\n\r\n")
    assert (await curl(operator, "http://github.com/")).returncode == 18
    assert b"No valid answer" in (await curl(operator, "http://github.com/nonsense")).stdout


async def test_https_is_tunnelled_end_to_end(tmp_path):
    with Site(certificate := certificate_for("github.com", tmp_path)) as site:
        done = await curl(Operator(StubDialer(site.port)), "--cacert", certificate, "https://github.com/")
    assert done.stdout == b"hello"


async def test_a_refused_tunnel_says_why_in_its_status_line(operator):
    operator.set(deny_hosts=("github.com",))
    answer = await send(operator, b"CONNECT github.com:443 HTTP/1.0\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 403 Forbidden (clai: github.com:443 refused: deny_hosts")
    assert operator.refusals == ['github.com:443 refused: deny_hosts has "github.com".']


async def test_a_tunnel_keeps_early_bytes_and_outlasts_a_half_close(operator):
    answer = await send(operator, b"CONNECT github.com:80 HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 200 Connection established") and answer.endswith(b"hello")


@pytest.mark.parametrize(
    "head",
    [
        b"GET / HTTP/1.1\r\nHost: github.com",
        b"GET ftp://github.com/ HTTP/1.0",
        b"GET http://github.com@other.test/ HTTP/1.0",
        b"GET http://github.com\\.other.test/ HTTP/1.0",
        b"CONNECT github.com HTTP/1.0",
        b"CONNECT github.com:443 HTTP/1.0\r\nContent-Length: 4",
        b"POST http://github.com/ HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\nTransfer-Encoding: chunked",
        b"\x16\x03\x01",
        pytest.param(b"GET http://github.com/ HTTP/1.0\r\nX: " + b"a" * 300_000, id="huge"),
    ],
)
async def test_a_malformed_request_goes_nowhere(operator, dialer, head):
    assert (await send(operator, head + b"\r\n\r\n")).startswith((b"HTTP/1.1 400", b"HTTP/1.1 431"))
    assert not dialer.looked_up and not operator.asked


async def test_damaged_requests_split_anywhere_reach_only_an_allowed_host(operator, dialer):
    operator.set(allow_hosts=("ok.test",))
    requests = [
        b"PUT http://ok.test/a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
        b"CONNECT ok.test:80 HTTP/1.1\r\nHost: ok.test\r\n\r\nGET / HTTP/1.0\r\n\r\n",
    ]
    chance = random.Random(7)
    async with serving(serve_proxy, operator.guard()) as port:
        for _ in range(200):
            data = bytearray(chance.choice(requests))
            at, cut = chance.randrange(len(data)), chance.randrange(1, len(data) - 3)
            data[at : at + chance.randrange(3)] = chance.choice(
                [b"", b"\r\n", b" ", b"\0", b":", b"@", b"\xff"]
            )
            with suppress(anyio.BrokenResourceError):
                answer = await exchange(port, bytes(data[:cut]), bytes(data[cut:]))
                assert answer[:9] in (b"", b"HTTP/1.1 ")
        assert (await exchange(port, requests[1])).endswith(b"hello")
    assert set(dialer.looked_up) == {"ok.test"}


PIECES = st.sampled_from(
    ["a.test", "B", ".", ":", "80", "@", "/", "?", "#", "\\", "[", "]", "::1", "%2e", "*"]
)


@given(st.lists(PIECES, max_size=7).map("".join))
def test_what_is_sent_on_names_the_host_that_was_checked(rest):
    request = h11.Request(method="GET", target=f"http://{rest}", headers=[("Host", "other.test")])
    with suppress(BadRequest):
        target = target_of(request)
        onward = onward_request(request, None)
        assert Endpoint.parse(dict(onward.headers)[b"host"].decode(), 80) == target
        assert onward.target.startswith(b"/") and b"#" not in onward.target


async def test_more_connections_than_the_limit_wait_their_turn_and_leak_nothing(operator, monkeypatch):
    monkeypatch.setattr("clai_tui.sandbox.network.proxy.MOST_CONNECTIONS", 3)
    answers = []

    async def one(port):
        answers.append(await exchange(port, b"GET http://github.com/ HTTP/1.0\r\n\r\n"))

    await send(operator, b"GET http://github.com/ HTTP/1.0\r\n\r\n")
    before = len(os.listdir("/dev/fd"))
    async with serving(serve_proxy, operator.guard()) as port, anyio.create_task_group() as clients:
        for _ in range(40):
            clients.start_soon(one, port)
    assert [answer[-5:] for answer in answers] == [b"hello"] * 40
    assert len(os.listdir("/dev/fd")) <= before + 3


async def test_ending_the_proxy_ends_its_tunnels(operator):
    async with serving(serve_proxy, operator.guard()) as port:
        stream = await anyio.connect_tcp("127.0.0.1", port)
        await stream.send(b"CONNECT github.com:80 HTTP/1.0\r\n\r\n")
        assert b" 200 " in await stream.receive()
    async with stream:
        assert [data async for data in stream] == []


async def test_the_machines_proxy_gets_whole_urls_and_its_login(operator, dialer, site):
    dialer.environment = {"http_proxy": "http://me:p%40ss@proxy.test:3128", "NO_PROXY": "gitlab.com"}
    dialer.answers |= {"proxy.test": [["10.0.0.1"]], "github.com": [[]]}
    await curl(operator, "http://github.com/a", "http://gitlab.com/b")
    assert dialer.dialled == [("10.0.0.1", 3128), (PUBLIC, 80)]
    assert [(seen.line, seen.headers["Proxy-Authorization"]) for seen in site.seen] == [
        ("GET http://github.com/a HTTP/1.1", "Basic bWU6cEBzcw=="),
        ("GET /b HTTP/1.1", None),
    ]


async def test_tunnels_go_through_the_machines_proxy(operator, dialer, site):
    dialer.environment = {"HTTPS_PROXY": "proxy.test:3128"}
    site.pages["github.com:443"] = lambda handler: handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\ngreeting")
    site.page("gitlab.com:443", "", status=407)
    assert (await send(operator, b"CONNECT github.com:443 HTTP/1.0\r\n\r\n")).endswith(b"\r\n\r\ngreeting")
    assert b"proxy answered 407" in await send(operator, b"CONNECT gitlab.com:443 HTTP/1.0\r\n\r\n")


async def test_a_forward_reaches_its_one_port_until_it_is_revoked(site):
    operator = Operator(dialer=None)
    operator.set(allow_hosts=(f"localhost:{site.port}",))
    async with serving(serve_forward, site.port, operator.guard()) as port:
        assert (await exchange(port, b"GET / HTTP/1.0\r\n\r\n")).endswith(b"hello")
        operator.set(allow_hosts=())
        assert await exchange(port) == b""
    assert len(site.seen) == len(operator.refusals) == 1


def test_only_explicit_undenied_localhost_ports_are_forwarded():
    entries = (
        "localhost",
        "localhost:81",
        "127.0.0.1:81",
        "[::1]:82",
        "localhost:83",
        "a.test:84",
        "*:85",
        "?",
    )
    assert forwarded_ports(AgentSettings(allow_hosts=entries, deny_hosts=("localhost:83",))) == [81, 82]
    assert forwarded_ports(AgentSettings(allow_hosts=entries, network="off")) == []
