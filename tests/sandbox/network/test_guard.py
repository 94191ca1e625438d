import anyio
import pytest

from clai_tui.config.hosts import Endpoint
from clai_tui.sandbox.network.guard import MOST_ASKS, Refused, Unreachable
from clai_tui.sandbox.network.registries import Registries
from tests.support.web import PUBLIC

pytestmark = pytest.mark.anyio

NEVER = [
    *("127.0.0.1", "127.8.8.8", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "224.0.0.1"),
    *("169.254.10.10", "fe80::1", "::ffff:169.254.10.10", "64:ff9b::a9fe:a0a", "2002:7f00:1::"),
]
PRIVATE = ["10.1.2.3", "192.168.1.1", "172.16.0.1", "100.64.0.1", "fd00::1"]


async def reach(guard, target):
    await (await guard.connect(Endpoint.parse(target, 443))).stream.aclose()


async def test_a_default_host_is_open_on_web_ports_only(operator, dialer):
    await reach(operator.guard(), "github.com")
    with pytest.raises(Refused):
        await reach(operator.guard(), "github.com:22")
    assert dialer.dialled == [(PUBLIC, 443)]
    assert [need.entries for need in operator.asked] == [("github.com:22",)]


@pytest.mark.parametrize("address", NEVER)
async def test_a_listed_name_never_leads_to_loopback_or_link_local(operator, dialer, address):
    operator.set(allow_hosts=("app.test", "app.test:443"))
    dialer.answers["app.test"] = [[address]]
    with pytest.raises(Refused):
        await reach(operator.guard(), "app.test")
    assert not dialer.dialled and len(operator.refusals) == 1


@pytest.mark.parametrize("address", PRIVATE)
async def test_a_private_address_is_only_for_a_host_the_operator_listed(operator, dialer, address):
    dialer.answers["github.com"] = [[address]]
    for entries in ((), ("*",)):
        operator.set(allow_hosts=entries)
        with pytest.raises(Refused, match="private address"):
            await reach(operator.guard(), "github.com")
    operator.set(allow_hosts=("github.com:443",))
    await reach(operator.guard(), "github.com")
    assert dialer.dialled == [(address, 443)]


async def test_the_address_that_was_checked_is_the_one_dialled(operator, dialer):
    dialer.answers["github.com"] = [["10.0.0.1", PUBLIC], ["127.0.0.1"]]
    guard = operator.guard()
    await reach(guard, "github.com")
    assert dialer.looked_up == ["github.com"]
    with pytest.raises(Refused, match="loopback"):
        await reach(guard, "github.com")
    assert dialer.dialled == [(PUBLIC, 443)]


async def test_the_next_address_is_tried_and_failure_names_its_cause(operator, dialer):
    dialer.answers |= {"github.com": [["198.51.100.1", PUBLIC]], "gitlab.com": [[]]}
    dialer.dead = {"198.51.100.1"}
    await reach(operator.guard(), "github.com")
    dialer.dead.add(PUBLIC)
    with pytest.raises(Unreachable, match="Connection refused"):
        await reach(operator.guard(), "github.com")
    with pytest.raises(Unreachable, match="not known"):
        await reach(operator.guard(), "gitlab.com")
    assert not operator.refusals


@pytest.mark.parametrize("network", ["allowlist", "host"])
@pytest.mark.parametrize("entry", ["github.com", "*.com", "GitHub.com.:443", PUBLIC, "https://unreadable"])
async def test_denied_hosts_win(operator, dialer, network, entry):
    operator.set(network=network, allow_hosts=("github.com",), deny_hosts=(entry,))
    with pytest.raises(Refused, match="deny_hosts"):
        await reach(operator.guard(), "github.com")
    assert not dialer.dialled and not operator.asked


async def test_off_refuses_without_a_look_up(operator, dialer):
    operator.set(network="off", allow_hosts=("*",))
    with pytest.raises(Refused, match="off"):
        await reach(operator.guard(), "github.com")
    assert not dialer.looked_up and not operator.asked


async def test_host_mode_asks_nobody_but_still_keeps_from_link_local(operator, dialer):
    operator.set(network="host")
    for target in ("unlisted.test", "10.0.0.1", "localhost:8000"):
        await reach(operator.guard(), target)
    with pytest.raises(Refused, match="link-local"):
        await reach(operator.guard(), "169.254.10.10")
    assert len(dialer.dialled) == 3 and not operator.asked


async def test_localhost_needs_an_entry_with_its_port(operator, dialer):
    operator.set(allow_hosts=("*", "localhost", "*:22", "localhost:5432"))
    for target in ("localhost:22", "127.0.0.1:80", "127.0.0.2:5432", "169.254.10.10"):
        with pytest.raises(Refused):
            await reach(operator.guard(), target)
    await reach(operator.guard(), "localhost:5432")
    assert dialer.dialled == [("127.0.0.1", 5432)] and not operator.asked and not dialer.looked_up


async def test_connections_to_an_unlisted_host_wait_on_one_request_before_any_look_up(operator, dialer):
    operator.approves, operator.present = True, anyio.Event()
    guard = operator.guard()
    async with anyio.create_task_group() as connections:
        for port in (443, 443, 80):
            connections.start_soon(reach, guard, f"api.example.com:{port}")
        while not operator.asked:
            await anyio.sleep(0.01)
        assert not dialer.looked_up
        operator.present.set()
    (need,) = operator.asked
    assert (need.kind, need.summary, need.setting) == ("host", "api.example.com", "allow_hosts")
    assert (need.entries, need.domain) == (("api.example.com",), "*.example.com")
    assert len(dialer.dialled) == 3


async def test_a_denial_is_remembered_and_carries_its_reason(operator, dialer):
    guard = operator.guard()
    for _ in range(2):
        with pytest.raises(Refused, match=r"denied.*not today"):
            await reach(guard, "example.com")
    assert len(operator.asked) == 1 and not dialer.looked_up


async def test_one_command_cannot_flood_the_inbox_or_the_notices(operator):
    guard = operator.guard()
    for number in range(50):
        with pytest.raises(Refused):
            await reach(guard, f"host{number}.test")
    assert len(operator.asked) == MOST_ASKS and len(operator.refusals) == 1


async def test_a_revocation_counts_at_the_next_connection(operator):
    operator.approves = True
    await reach(guard := operator.guard(), "example.com")
    operator.set(allow_hosts=())
    with pytest.raises(Refused, match="grant is gone"):
        await reach(guard, "example.com")


async def test_a_configured_mirror_may_be_on_a_private_network(operator, dialer, tmp_path):
    operator.registries = Registries(
        list, {"HOME": str(tmp_path), "PIP_INDEX_URL": "http://m.test:81"}, tmp_path
    )
    dialer.answers["m.test"] = [["10.0.0.9"]]
    await reach(operator.guard(), "m.test:81")
    assert dialer.dialled == [("10.0.0.9", 81)] and not operator.asked


async def test_an_unusable_machine_proxy_is_never_bypassed(operator, dialer):
    dialer.environment = {"ALL_PROXY": "socks5://me:hunter2@proxy.test:1080"}
    with pytest.raises(Unreachable, match="not an http") as failure:
        await reach(operator.guard(), "github.com")
    assert not dialer.dialled and "hunter2" not in str(failure.value)


async def test_addresses_are_checked_behind_a_machine_proxy_too(operator, dialer):
    dialer.environment = {"HTTPS_PROXY": "http://proxy.test:3128"}
    dialer.answers["github.com"] = [[PUBLIC, "169.254.10.10"]]
    with pytest.raises(Refused, match="link-local"):
        await reach(operator.guard(), "github.com")
    assert not dialer.dialled
