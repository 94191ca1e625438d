import pytest

from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.mcp_setup import AttachMcpServer, DetachMcpServer, InstallMcpServer, StartMcpLogin
from tests.support.issuer import Issuer


def test_a_server_is_added_called_attached_and_removed(home):
    home.library_agent("reviewer")
    home.workspace(toml="[team.reviewer]\n")
    home.start()
    with Issuer() as server:
        server.access.add("hunter22")
        added = home.clai("mcp", "add", "wiki", server.url, "-H", "Authorization: Bearer hunter22").stdout
        assert "${WIKI_AUTHORIZATION}" in added and "hunter22" not in home.paths.config_file.read_text()
        assert "you sent" in home.clai("mcp", "call", "wiki__whoami", "{}").stdout
        assert "1: whoami" in home.clai("mcp").stdout
    assert "JSON object" in home.clai("mcp", "call", "wiki__whoami", "[]", code=2).stderr

    home.clai("mcp", "import", stdin='"local": {"command": "cat"}')
    attached = home.clai("mcp", "attach", "local", "-w", "work")
    assert "sandboxed, network host" in attached.stdout and "any host" in attached.stderr
    home.clai("mcp", "add", "local", "--replace", "--no-sandbox", "--", "cat", "-u")
    assert "(unsandboxed)" in home.clai("mcp", "attach", "local", "-w", "work", "-a", "reviewer").stdout
    with pytest.raises(NotFound, match="no agent"):
        home.call(AttachMcpServer("local", "work", "nobody"))
    with pytest.raises(NotFound, match="but to every agent in work"):
        home.call(DetachMcpServer("local", "work", "main"))
    with pytest.raises(UsageError, match="has no login"):
        home.call(StartMcpLogin("local"))
    assert "every agent in work, work/reviewer" in home.clai("mcp", "rm", "local", code=2).stderr
    assert home.call(DetachMcpServer("local", "work", "reviewer")) == ["every agent in work"]
    assert home.json("mcp", "rm", "local", "--detach")["detached_from"] == ["every agent in work"]
    assert "local" not in home.paths.workspace_file("work").read_text() and home.run().status == "ok"


def test_the_catalog_installs_without_a_terminal(home):
    home.start()
    assert [entry["name"] for entry in home.json("mcp", "registry", "postgres")] == ["neon"]
    assert "--set folder=" in home.clai("mcp", "install", "filesystem", code=2).stderr
    saved = home.json("mcp", "install", "filesystem", "--name", "docs", "--set", "folder=user")
    assert saved["settings"]["write"] == [str(home.user_home)]
    home.clai("mcp", "install", "github", stdin="hunter22\n")
    assert "Bearer ${GITHUB_TOKEN}" in home.paths.config_file.read_text()
    with pytest.raises(NotFound, match='did you mean "linear"'):
        home.call(InstallMcpServer("linaer"))
