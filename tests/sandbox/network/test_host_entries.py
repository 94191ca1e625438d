from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.hosts import BadHost, Endpoint, HostPattern
from clai_tui.sandbox.network.default_hosts import default_hosts
from clai_tui.sandbox.network.guard import host_need
from clai_tui.sandbox.network.upstream import upstream_for


@pytest.mark.parametrize(
    ("entry", "target", "matches"),
    [
        ("example.com", "EXAMPLE.com.:22", True),
        ("example.com", "www.example.com:443", False),
        ("example.com:22", "example.com:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "badexample.com:443", False),
        ("*.example.com", "a.example.com.other.test:443", False),
        ("bücher.example", "xn--bcher-kva.example:443", True),
        ("10.0.0.5", "[::ffff:10.0.0.5]:80", True),
        ("fd00::0:1", "[fd00::1]:80", True),
        ("127.0.0.1:5432", "localhost:5432", True),
        ("*:443", "anything.test:443", True),
    ],
)
def test_an_entry_matches_exactly_what_it_names(entry, target, matches):
    assert HostPattern.parse(entry).matches(Endpoint.parse(target)) is matches


@pytest.mark.parametrize(
    "text",
    [
        *("", "https://example.com", "example.com/path", "a b", "user@example.com", "a..b", "a\n", "a*.b"),
        *("a:0", "a:65536", "a:b", "2130706433", "0x7f.1", "127.1", "[fe80::1%eth0]:80", "[::x]", "a" * 64),
    ],
)
def test_what_is_not_a_host_is_rejected(text):
    with pytest.raises(BadHost, match="is not a host"):
        HostPattern.parse(text)


@given(st.text() | st.text("ab1.:[]*-Éf", max_size=12) | st.ip_addresses().map(str))
def test_any_text_is_rejected_or_has_one_printable_normal_form(text):
    with suppress(BadHost):
        pattern = HostPattern.parse(text)
        assert str(pattern).isascii() and str(pattern).isprintable()
        assert HostPattern.parse.__wrapped__(str(pattern)) == pattern


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("api.eu.example.com", "*.eu.example.com"),
        ("db.example.com:5432", "*.example.com:5432"),
        ("www.example.co.uk", "*.example.co.uk"),
        ("example.com", None),
        ("example.co.uk", None),
        ("someone.github.io", None),
        ("bucket.s3.amazonaws.com", None),
        ("s3.amazonaws.com", None),
        ("10.0.0.5", None),
        ("intranet", None),
    ],
)
def test_the_parent_domain_is_offered_unless_it_is_a_public_suffix(host, domain):
    need = host_need(host, "why")
    assert (need.summary, need.entries, need.domain) == (host, (host,), domain)


def test_default_hosts_are_in_normal_form():
    assert len(set(default_hosts())) == len(default_hosts()) >= 100
    assert all(HostPattern.parse(pattern.host) == pattern for pattern in default_hosts())


@pytest.mark.parametrize(
    ("no_proxy", "target", "direct"),
    [
        ("", "a.test:443", False),
        ("", "localhost:80", True),
        ("*", "a.test:443", True),
        ("other.test, .corp.test", "git.corp.test:443", True),
        ("corp.test", "corp.test:443", True),
        ("corp.test", "notcorp.test:443", False),
        ("corp.test:8443", "git.corp.test:443", False),
        ("<local>,10.0.0.0/8", "10.2.3.4:443", True),
    ],
)
def test_no_proxy_names_what_goes_direct(no_proxy, target, direct):
    environment = {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": no_proxy}
    assert (upstream_for(Endpoint.parse(target), "https", environment) is None) is direct
