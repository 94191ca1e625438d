from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.sandbox import Sandbox


def test_the_operator_is_shown_where_a_path_really_leads(agent, home):
    (keys := home.user_home / ".ssh").mkdir()
    (agent.folder / "docs").symlink_to(keys)
    run = agent.begin("request_access", path="docs", write=True, reason="just the docs")
    request = home.request()
    assert request.summary == f"write {keys}" and "SSH" in request.rule
    home.decide(request, "deny")
    assert agent.result(run).denied


def test_what_can_never_be_granted_is_not_asked(agent, home):
    agent.settings('deny_hosts = ["*.example.com"]')
    for wanted in {"path": ".clai"}, {"path": str(home.paths.state)}, {"host": "api.example.com"}:
        assert "cannot be granted" in agent.call("request_access", reason="please", **wanted).text


def test_a_parent_domain_is_saved_in_the_workspace(agent, home):
    run = agent.begin("request_access", host="api.example.com", reason="to call it")
    home.decide(home.request(), scope="domain")
    assert not agent.result(run).is_error
    assert '"*.example.com"' in home.paths.workspace_file("work").read_text()


def test_a_folder_that_an_agent_could_once_write_stays_distrusted(home, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    writer = Agent("main", "work", home.workspace(), AgentSettings(write=(str(shared),)))
    Sandbox(home.paths, list, {}.get).policy.access(writer, [])
    assert Sandbox(home.paths, list, {}.get).agent_writable([]) == [shared]
