import tomllib

import pytest

from tests.support.model import http_error
from tests.support.terminal import Command


def settings(home, workspace):
    return tomllib.loads(home.paths.workspace_file(workspace).read_text())


def test_a_workspace_is_made_listed_and_removed(shared):
    (shared.root / "logs").mkdir()
    card = shared.json("new", "made", "--read", "logs", "--model", "local:big", "--instructions", "Be brief.")
    assert card["model"] == "local:big"
    assert settings(shared, "made")["agent"]["read"] == [str(shared.root / "logs")]
    shared.clai("new", "made", code=2)
    assert "trash" in shared.json("rm", "made")["files"]
    assert "made" not in [card["name"] for card in shared.json("ls")]


@pytest.mark.parametrize("answer", [None, "n", "y"])
def test_an_adopted_folders_rights_count_only_once_confirmed(shared, tmp_path, answer):
    (tmp_path / ".clai").mkdir()
    (tmp_path / ".clai/workspace.toml").write_text('[agent]\nnetwork = "host"')
    name = f"adopted-{answer or 'piped'}"
    with Command(shared, "new", name, "--dir", tmp_path, terminal=bool(answer)) as adopting:
        adopting.expect("host")
        if answer:
            adopting.type(answer)
        adopting.finish()
    assert (shared.json("agent", "list", "-w", name)[0]["network"] == "host") == (answer == "y")


def test_grants_go_to_one_agent_and_can_be_revoked(shared, tmp_path):
    shared.workspace("team", "# kept\n")
    shared.clai("agent", "add", "dba", "-w", "team", "--instructions", "Review SQL.")
    shared.clai("grant", "write", tmp_path, "-w", "team", "-a", "dba")
    shared.clai("grant", "host", "*.example.com", "-w", "team")
    writes = {agent["name"]: agent["write"] for agent in shared.json("agent", "list", "-w", "team")}
    assert writes == {"main": [], "dba": [str(tmp_path)]}
    assert settings(shared, "team")["agent"]["allow_hosts"] == ["*.example.com"]

    assert "no write grant" in shared.clai("revoke", "write", tmp_path, "-w", "team", code=2).stderr
    shared.clai("revoke", "write", f"{tmp_path}/", "-w", "team", "-a", "dba")
    assert not settings(shared, "team")["team"]["dba"].get("write")
    shared.clai("agent", "rm", "dba", "-w", "team")
    assert "no agent" in shared.clai("grant", "read", tmp_path, "-w", "team", "-a", "dba", code=2).stderr
    assert shared.paths.workspace_file("team").read_text().startswith("# kept")


def test_a_schedule_from_preview_to_removal(shared):
    shared.workspace("timed")
    where = ("-w", "timed")
    with Command(shared, "schedule", "add", *where, "digest", "monthly", "Digest.", terminal=True) as adding:
        adding.expect("09:00")
        adding.type("n")
        adding.finish(1)
    assert "schedules" not in settings(shared, "timed")

    assert shared.json("schedule", "add", *where, "digest", "2h", "Digest.", "--check", "date")["next_run_at"]
    assert settings(shared, "timed")["schedules"]["digest"] == {
        "every": "2h",
        "prompt": "Digest.",
        "check": "date",
    }
    assert "already" in shared.clai("schedule", "add", *where, "digest", "1h", "Other.", code=2).stderr
    run = shared.clai("schedule", "run", *where, "digest").stdout.strip()
    assert shared.json("wait", run)["schedule"] == "digest"
    assert "digest" in shared.clai("usage", "--by", "schedule").stdout

    assert "paused" in shared.clai("schedule", "pause", *where, "digest").stdout
    assert shared.json("schedule", "resume", *where, "--all")[0]["enabled"]
    shared.clai("schedule", "rm", *where, "digest")
    assert shared.json("schedule", "list", *where) == []


def test_preview_prints_times_with_their_offsets(shared):
    times = shared.json(
        "schedule", "preview", "0 20 * * *", "--tz", "Europe/Paris", "--after", "2030-03-30T00:00", "-n", 2
    )
    assert times == ["2030-03-30T20:00:00+01:00", "2030-03-31T20:00:00+02:00"]


def test_a_provider_from_adding_to_removal(shared):
    shared.clai("provider", "add", "second", "--base-url", shared.model.url)
    refused = shared.clai("provider", "login", "second", "dummy-key-1", code=2)
    assert "dummy-key-1" not in refused.stderr
    shared.clai("provider", "login", "second", stdin="dummy-key-2\n")
    assert "second:scripted" in shared.clai("provider", "models", "second").stdout
    assert shared.json("provider", "test", "second:scripted")["ok"]
    assert shared.model.prompts[-1].headers["authorization"] == "Bearer dummy-key-2"
    assert "dummy-key" not in shared.clai("provider", "list").stdout + shared.paths.config_file.read_text()
    shared.model.reply(http_error(401, "expired"))
    assert "expired" in shared.clai("provider", "test", "second:scripted", code=1).stdout

    assert shared.clai("provider", "default", "second:scripted").stdout == "second:scripted\n"
    shared.clai("provider", "default", "local:scripted")
    shared.clai("provider", "rm", "second")
    assert "No key" in shared.clai("provider", "logout", "second", code=2).stderr


def test_a_presets_key_variable_is_not_sent_to_another_address(shared):
    shared.clai("provider", "add", "groq", "--base-url", shared.model.url)
    assert "api_key_env" not in tomllib.loads(shared.paths.config_file.read_text())["providers"]["groq"]


def test_a_secret_is_typed_unseen(shared):
    with Command(shared, "secret", "set", "TOKEN", terminal=True) as typing:
        typing.expect("value of TOKEN")
        typing.type("dummy-token")
        typing.finish()
    assert "dummy-token" not in typing.stdout + typing.stderr
    assert "TOKEN" in shared.json("secret", "list")
    shared.clai("secret", "rm", "TOKEN")
    shared.clai("secret", "rm", "TOKEN", code=2)


def test_adding_a_provider_whose_key_is_missing_says_how_to_store_one(shared):
    options = ("--base-url", shared.model.url, "--api-key-env", "ABSENT_KEY")
    assert "clai provider login keyless" in shared.clai("provider", "add", "keyless", *options).stderr
    assert shared.json("provider", "rm", "keyless")["missing_variable"] == "ABSENT_KEY"
