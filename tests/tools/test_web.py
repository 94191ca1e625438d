import gzip
import json
import ssl
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from clai_tui.config.agents import Agent
from clai_tui.config.masking import Masker
from clai_tui.config.models.home import SearchSettings
from clai_tui.config.paths import Paths
from clai_tui.tools.base import Denied, ToolError
from clai_tui.tools.web import FetchArguments, SearchArguments, WebFetch, WebSearch
from clai_tui.tools.web_process import run_module
from tests.support.own_programs import working_sandbox
from tests.support.web import Operator, Site, StubDialer, certificate_for

pytestmark = pytest.mark.anyio

GUIDE = """<html><head><title>Guide</title><script>track()</script></head><body><nav>Menu</nav>
<h2>Install</h2><p>Run <code>my_tool</code>, then <a href="next.html">go on</a>.</p>
<pre>def f():\n    return 1</pre><table><tr><th>key</th></tr><tr><td>café</td></tr></table>
<footer>Legal</footer></body></html>"""
RESULT_PAGE = """<body><div class="result__body"><h2><a href="#">The title</a></h2>
<a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2Fpage&rut=1">An <b>excerpt</b></a></div></body>"""


class Browser(Operator):
    """The tools' caller."""

    run = SimpleNamespace(id="run")
    masker = Masker(["hunter2-token"])

    def __init__(self, site, sandbox):
        super().__init__(StubDialer(site.port))
        self.set(allow_hosts=("a.test", "b.test"))
        self.sandbox, self.tool = sandbox, WebFetch(sandbox, self.dialer)

    @property
    def agent(self):
        return Agent("main", "work", Path("/nowhere"), self.settings)

    async def fetch(self, url="http://a.test/", **options):
        return await self.tool.execute(FetchArguments(url, **options), self)

    async def search(self, query="a & b", **settings):
        tool = WebSearch(
            lambda: SearchSettings(**settings), {"KEY": "dummy-key"}.get, self.sandbox, self.dialer
        )
        return (await tool.execute(SearchArguments(query), self)).text


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def sandbox(tmp_path):
    return working_sandbox(Paths.under(tmp_path / "clai"))


@pytest.fixture
def browser(site, sandbox):
    return Browser(site, sandbox)


async def test_html_becomes_markdown_without_its_furniture(browser, site):
    site.page("/d/", GUIDE.encode("latin-1"), "text/html; charset=iso-8859-1")
    assert (await browser.fetch("http://a.test/d/")).text == (
        "# Guide\n\n## Install\n\nRun `my_tool`, then [go on](http://a.test/d/next.html).\n\n"
        "```\ndef f():\n    return 1\n```\n\n| key |\n| --- |\n| café |"
    )
    assert (await browser.fetch("http://a.test/d/", raw=True)).text == GUIDE


async def test_the_parser_sees_none_of_the_users_files(sandbox, tmp_path):
    (tmp_path / "diary").write_text("{}")
    with pytest.raises(ToolError, match="No such file"):
        await run_module(sandbox, "json.tool", "Reading", [f"{tmp_path}/diary"], b"{}")


async def test_with_no_working_sandbox_html_is_not_parsed(browser, site):
    site.page("/", GUIDE, "text/html; charset=utf-8")
    browser.sandbox.problem = "bubblewrap is not installed"
    assert (await browser.fetch()).text == GUIDE


async def test_a_page_without_text_says_so(browser, site):
    site.page("/", "<body><script>render()</script>" + "<div>" * 3000, "text/html")
    assert "JavaScript" in (await browser.fetch()).text


async def test_parts_fit_together_come_from_one_download_and_split_no_secret(browser, site):
    site.page("/", gzip.compress(b"0123456hunter2-token89"), Content_Encoding="gzip")
    first = await browser.fetch(max_chars=10)
    assert first.text == "0123456[se\n\n[Characters 0 to 10 of 17. Go on with offset=10.]"
    assert (await browser.fetch(offset=10)).text == "cret]89" and len(site.seen) == 1
    with pytest.raises(ToolError, match="17 characters"):
        await browser.fetch(offset=17)


async def test_an_error_page_is_an_error_with_its_text(browser, site):
    site.page("/", "no such page", status=404)
    output = await browser.fetch()
    assert output.is_error and output.text == "HTTP 404 from http://a.test/\n\nno such page"


async def test_a_redirect_is_followed_without_the_first_hosts_login_or_cookies(browser, site):
    site.page("/", "", status=302, Location="/again", Set_Cookie="id=1")
    site.page("/again", "", status=301, Location="http://b.test/end")
    assert (await browser.fetch("http://me:pw@a.test/")).text == "HTTP 200 from http://b.test/end\n\nhello"
    sent = [(seen.headers["Cookie"], bool(seen.headers["Authorization"])) for seen in site.seen]
    assert sent == [(None, True), ("id=1", True), (None, False)]


@pytest.mark.parametrize(
    ("location", "error"),
    [
        ("http://unlisted.test/", Denied),
        ("http://169.254.10.10/", Denied),
        ("http://localhost:8000/", Denied),
        ("http://github.com/", Denied),
        ("file:///etc/passwd", ToolError),
        ("http://2130706433/", ToolError),
    ],
)
async def test_each_redirect_is_checked(browser, site, location, error):
    browser.dialer.answers["github.com"] = [["10.0.0.1"]]
    site.page("/", "", status=302, Location=location)
    with pytest.raises(error):
        await browser.fetch()
    assert len(browser.dialer.dialled) == 1


async def test_a_redirect_loop_ends(browser, site):
    site.page("/", "", status=302, Location="/")
    with pytest.raises(ToolError, match="More than 5 redirects"):
        await browser.fetch()
    assert len(site.seen) == 6


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b"x", {"Content_Length": 10**9}, "larger than 10 MB"),
        (gzip.compress(b"x" * 11_000_000), {"Content_Encoding": "gzip"}, "larger than 10 MB"),
        (b"not gzip", {"Content_Encoding": "gzip"}, "Cannot fetch"),
        (b"half", {"Content_Length": 8, "Connection": "close"}, "complete message body"),
        (b"\x7fELF\0", {"kind": "application/octet-stream"}, "not text"),
        (b"%PDF-1.4", {"kind": "application/pdf"}, "not text"),
    ],
    ids=["declared", "unpacked", "damaged", "cut off", "binary", "pdf"],
)
async def test_a_body_that_cannot_be_read_is_a_clear_error(browser, site, body, headers, cause):
    site.page("/", body, **headers)
    with pytest.raises(ToolError, match=cause):
        await browser.fetch()


@pytest.mark.parametrize(
    "url", ["ftp://a.test/", "http://", "a b", "http://a.test:99999/", "http://a.test/\0"]
)
async def test_a_bad_url_is_a_clear_error(browser, url):
    with pytest.raises(ToolError, match="not a URL"):
        await browser.fetch(url)


async def test_a_silent_server_runs_out_of_time(browser, site, monkeypatch):
    monkeypatch.setattr("clai_tui.tools.web_client.FETCH_SECONDS", 0.05)
    over = threading.Event()
    site.pages["/"] = lambda _: over.wait()
    with pytest.raises(ToolError, match="did not answer"):
        await browser.fetch()
    over.set()


async def test_an_unlisted_host_is_fetched_once_approved(browser):
    browser.approves = True
    assert (await browser.fetch("http://new.test/")).text == "hello"
    assert [need.summary for need in browser.asked] == ["new.test"]


async def test_https_checks_the_certificate(tmp_path, monkeypatch, sandbox):
    certificate = certificate_for("a.test", tmp_path)
    with Site(certificate) as site:
        with pytest.raises(ToolError, match="not trusted"):
            await Browser(site, sandbox).fetch("a.test")
        trusting = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr("clai_tui.sandbox.network.dialer._tls_context", lambda: trusting)
        assert (await Browser(site, sandbox).fetch("a.test")).text == "hello"
        with pytest.raises(ToolError, match="not trusted"):
            await Browser(site, sandbox).fetch("b.test")


async def test_a_fetch_uses_the_machines_proxy(browser, site):
    browser.dialer.environment = {"HTTP_PROXY": "http://proxy.test:3128"}
    await browser.fetch("http://a.test/x#part")
    assert site.seen[0].line == "GET http://a.test/x HTTP/1.1" and browser.dialer.dialled[0][1] == 3128


async def test_with_the_network_off_neither_tool_is_offered_or_works(browser):
    browser.set(network="off")
    assert not browser.tool.offered_to(browser.agent)
    for attempt in (browser.fetch, browser.search):
        with pytest.raises(Denied, match="off"):
            await attempt()
    assert not browser.dialer.looked_up


async def test_a_denied_search_service_is_not_used(browser):
    browser.set(deny_hosts=("*.duckduckgo.com",))
    with pytest.raises(Denied, match="deny_hosts"):
        await browser.search()
    assert not browser.dialer.looked_up


async def test_the_keyless_search_goes_through_the_guard(browser, site):
    site.page("/html/", RESULT_PAGE, "text/html")
    assert await browser.search(url="http://search.test/html/") == (
        "1. The title\n   https://a.test/page\n   An excerpt"
    )
    assert browser.dialer.looked_up == ["search.test"] and "q=a+%26+b" in site.seen[0].line
    site.page("/html/", "prove that you are human", status=202)
    with pytest.raises(ToolError, match="limits automated use"):
        await browser.search(url="http://search.test/html/")


async def test_with_no_working_sandbox_the_keyless_search_is_refused(browser, site):
    browser.sandbox.problem = "bubblewrap is not installed"
    with pytest.raises(ToolError, match="clai doctor"):
        await browser.search(url="http://search.test/html/")
    assert not site.seen


async def test_the_operators_searxng_is_open_to_search_but_not_to_fetch(browser, site):
    site.page(
        "/sx/search", json.dumps({"results": [{"url": "https://a.test", "title": "T", "content": None}]})
    )
    assert await browser.search(kind="searxng", url="http://localhost:8888/sx/") == "1. T\n   https://a.test"
    assert site.seen[0].line == "GET /sx/search?q=a+%26+b&format=json HTTP/1.1"
    with pytest.raises(Denied):
        await browser.fetch("http://localhost:8888/sx/")


async def test_a_keyed_search_sends_its_key_to_that_service_only(browser, site):
    found = {"url": "https://a.test", "title": "T", "description": "<strong>a</strong> &amp; b"}
    site.page("/", "", status=302, Location="http://github.com/moved")
    site.page("/moved", json.dumps({"web": {"results": [found]}}))
    assert (await browser.search(kind="brave", url="http://search.test/", secret="KEY")).endswith("a & b")
    assert [seen.headers["X-Subscription-Token"] for seen in site.seen] == ["dummy-key", None]


@pytest.mark.parametrize(
    ("settings", "status", "cause"),
    [
        ({"kind": "searxng"}, 200, "needs `url`"),
        ({"kind": "brave"}, 200, "BRAVE_API_KEY is neither"),
        ({"kind": "searxng", "url": "http://search.test"}, 403, "search.formats"),
        ({"kind": "searxng", "url": "http://search.test"}, 200, "did not answer with searxng results"),
    ],
)
async def test_a_search_that_is_set_up_wrongly_names_the_cause(browser, site, settings, status, cause):
    site.page("/search", "<html>", status=status)
    with pytest.raises(ToolError, match=cause):
        await browser.search(**settings)
