import subprocess
import time

import pytest

from clai_tui.protocol import commands
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.mcp import CallMcpTool, ListMcpServers
from clai_tui.protocol.mcp_setup import DetachMcpServer, FinishMcpLogin, StartMcpLogin
from tests.support.home import CLAI, results, until
from tests.support.issuer import Issuer
from tests.support.model import call

WORKSPACE = 'mcp = ["tracker"]\n[schedules.daily]\nevery = "1d"\nprompt = "look"\n'


@pytest.fixture
def issuer(home):
    with Issuer() as server:
        home.configure(tables=f'[mcp.tracker]\nurl = "{server.url}"')
        home.workspace(toml=WORKSPACE)
        yield server


def log_in(home, issuer):
    home.call(FinishMcpLogin("tracker", issuer.approve(home.call(StartMcpLogin("tracker")))))


def waiting(home):
    return [(request.kind, request.summary) for request in home.call(commands.ListRequests())]


def test_a_pasted_redirect_logs_in_and_clears_the_inbox(home, model, issuer):
    home.start()
    scheduled = home.json("schedule", "run", "-w", "work", "daily")
    ended = home.json("wait", scheduled["id"])
    assert "needs login" in " ".join(ended["notices"])
    home.run()
    assert waiting(home) == [("login", "tracker needs login")]
    assert "clai mcp login tracker" in home.clai("inbox").stdout
    with pytest.raises(UsageError, match="clai mcp login tracker"):
        home.decide(home.request())

    address = home.call(StartMcpLogin("tracker"))
    with pytest.raises(ClaiError, match="its state is not"):
        home.call(FinishMcpLogin("tracker", issuer.approve(address).replace("state=", "state=x")))
    with pytest.raises(UsageError, match="ends up at"):
        home.call(FinishMcpLogin("tracker", address))
    assert not issuer.grants and waiting(home)

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([CLAI, "mcp", "login", "tracker"], env=home.env, text=True, **pipes) as login:
        said, _ = login.communicate(f"\n {issuer.approve(login.stdout.readline().strip())} \r\n")
    assert (login.returncode, said, waiting(home)) == (0, "Logged in to tracker.\n", [])

    model.reply(call("tracker__whoami"), "done")
    assert "you sent [secret]" in results(home.run())[0]
    assert home.call(commands.ListSecrets()) == []
    holders = {
        f.name for f in home.root.rglob("*") if f.is_file() and issuer.issued[0].encode() in f.read_bytes()
    }
    assert holders == {"secrets.json"}

    assert home.json("mcp", "logout", "tracker")["revoked"] and issuer.issued[1] in issuer.revoked
    assert issuer.issued[1] not in (home.paths.state / "secrets.json").read_text()
    assert home.call(ListMcpServers())[0].state == "needs_login"


def test_tokens_rotate_once_across_restarts_and_a_lapse_reaches_the_inbox(home, model, issuer):
    home.workspace("other", WORKSPACE)
    model.on("go", call("tracker__whoami"), "done")
    issuer.lifetime = 1
    log_in(home.start(), issuer)
    expiry = time.time() + issuer.lifetime
    home.kill()
    issuer.lifetime, issuer.grants = 3600, []
    until(lambda: time.time() > expiry)

    home.start()
    runs = [home.begin(workspace=name) for name in ("work", "other")]
    assert all("you sent [secret]" in results(home.wait(run))[0] for run in runs)
    assert issuer.grants == ["refresh_token"]

    home.kill()
    issuer.access.clear()
    assert "you sent" in home.start().call(CallMcpTool("tracker__whoami")).text
    assert issuer.grants == ["refresh_token"] * 2 and not waiting(home)

    issuer.lapse()
    assert "needs login" in results(home.run())[0]
    home.run(workspace="other")
    assert len(waiting(home)) == 2
    home.call(DetachMcpServer("tracker", "other"))
    assert len(waiting(home)) == 1
    log_in(home, issuer)
    assert not waiting(home) and "you sent" in results(home.run())[0]


def test_an_outage_keeps_the_login_and_tokens_never_follow_a_changed_address(home, issuer):
    log_in(home.start(), issuer)
    issuer.access.clear()
    issuer.down = True
    assert home.run().status in ("ok", "warnings") and not waiting(home)
    assert issuer.issued[1] in (home.paths.state / "secrets.json").read_text()
    with Issuer() as elsewhere:
        elsewhere.access.update(issuer.issued)
        home.configure(tables=f'[mcp.tracker]\nurl = "{elsewhere.url}"')
        assert home.call(ListMcpServers())[0].state == "needs_login"
        home.clai("mcp", "rm", "tracker", "--detach")
    assert issuer.issued[1] not in (home.paths.state / "secrets.json").read_text()
