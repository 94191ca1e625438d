"""The web tools in the real runtime. The machine's proxy is a local server, so nothing leaves."""

import pytest

from tests.support.home import results
from tests.support.model import bash, call
from tests.support.web import PUBLIC, Site

URL = f"http://{PUBLIC}/page"


@pytest.fixture
def site(home, model):
    with Site() as site:
        home.env |= {"http_proxy": f"http://127.0.0.1:{site.port}", "no_proxy": "127.0.0.1"}
        site.page(URL, "<h1>Found</h1>", "text/html")
        model.on("go", call("web_fetch", url=URL), "done")
        home.workspace()
        yield site


def test_a_host_request_outlives_a_crash_and_always_is_saved(home, site):
    run = home.start().begin()
    request = home.request()
    assert (request.kind, request.summary) == ("host", PUBLIC) and not site.seen
    home.kill()
    home.start().decide(request, scope="always")
    assert results(home.wait(run)) == ["# Found"]
    assert results(home.run()) == ["# Found"]


def test_a_grant_for_one_run_ends_with_it_and_a_denial_is_a_warning(home, site):
    run = home.start().begin()
    home.decide(home.request())
    assert home.wait(run).status == "ok"
    run = home.begin()
    home.decide(home.request(), "deny", text="not that one")
    ended = home.wait(run)
    assert ended.status == "warnings" and "not that one" in results(ended)[0] and len(site.seen) == 1


def test_a_mirror_in_the_users_configuration_is_open_unless_an_agent_can_write_it(home, site):
    (home.user_home / ".npmrc").write_text(f"registry=http://{PUBLIC}/")
    assert results(home.start().run()) == ["# Found"]
    home.kill()
    home.workspace("other", '[agent]\nwrite = ["~"]')
    home.start().begin()
    assert home.request().summary == PUBLIC


def test_a_host_granted_to_the_shell_is_open_to_web_fetch_too(home, model, site):
    model.on("go", bash(f"curl -sS {URL}"), call("web_fetch", url=URL), "done")
    run = home.start().begin()
    home.decide(home.request())
    assert results(home.wait(run)) == ["<h1>Found</h1>", "# Found"]
