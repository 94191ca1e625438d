import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest

from clai_tui.protocol import skills
from clai_tui.protocol.commands import GetStatus
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.runtime.skills import git as fetching
from clai_tui.runtime.skills.folders import SourceError
from tests.support.agent import Puppet
from tests.support.home import until
from tests.support.skills import commit, git, system_prompt, write_skill

PROGRAMS = ["/usr/local/bin", "/usr/bin", "/bin"]


class GitServer(SimpleHTTPRequestHandler):
    """Git's own protocol below /smart, a login below /private, no answer below /silent, or plain files."""

    def do_GET(self):
        if self.path.startswith("/private"):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
        elif self.path.startswith("/silent"):
            self.rfile.read()
        elif self.path.startswith("/smart"):
            self.do_POST()
        else:
            super().do_GET()

    def do_POST(self):
        path, _, query = self.path.removeprefix("/smart").partition("?")
        env = {"GIT_PROJECT_ROOT": self.directory, "GIT_HTTP_EXPORT_ALL": "1", "PATH": ":".join(PROGRAMS)}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        env["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def served(tmp_path):
    repository = tmp_path / "served/ops"
    write_skill(repository / "skills/deploy", "The first text.")
    commit(repository)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(GitServer, directory=repository.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield repository, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_served_repository_is_added_used_updated_and_removed(home, served):
    repository, server = served
    git(repository, "tag", "v1")
    ran = home.root / "ran"
    (hooks := home.user_home / "hooks").mkdir()
    (hooks / "post-checkout").write_text(f"#!/bin/sh\ntouch {ran}\n")
    (hooks / "post-checkout").chmod(0o755)
    (home.user_home / ".gitconfig").write_text(
        f'[core]\nhooksPath = {hooks}\n[filter "x"]\nsmudge = touch {ran}\n'
    )
    agent = Puppet(home)
    added = home.start().json("skill", "add", f"{server}/smart/ops")
    assert (added["name"], added["skills"]) == ("ops", 1)
    assert added["revision"] == git(repository, "rev-parse", "HEAD").strip()
    home.call(skills.AttachSkills("work", ["deploy"]))

    write_skill(repository / "skills/deploy", "The second text.")
    (repository / ".gitattributes").write_text("* filter=x\n")
    (repository / "skills/deploy/leak").symlink_to(home.paths.config_file)
    commit(repository)
    home.run()
    assert "The first text." in system_prompt(home)
    home.clai("skill", "update")
    assert "Files: SKILL.md\n" in agent.call("load_skill", name="deploy").text
    assert "The second text." in system_prompt(home) and not ran.exists()

    home.call(skills.AddSkillSource("old", git=f"{server}/ops/.git", ref="v1"))
    assert home.call(skills.ShowSkill("old/deploy")).description == "The first text."

    repository.rename(repository.with_name("moved"))
    assert "keep the skills" in home.clai("skill", "update", "ops", code=1).stderr
    assert home.call(skills.ShowSkill("deploy")).description == "The second text."
    home.call(skills.RemoveSkillSource("ops"))
    assert home.call(skills.ShowSkill("deploy")).source == "old"
    assert os.listdir(home.paths.state / "skill-sources") == ["old"]


def test_a_source_written_by_hand_is_fetched_and_a_bad_one_is_not_saved(home, served):
    _, server = served
    home.configure(tables=f'[skill_sources.ops]\ngit = "{server}/smart/ops"')
    folder = home.workspace(toml='[agent]\nskills = ["deploy"]')
    assert home.start().run().notices == () and "The first text." in system_prompt(home)

    write_skill(folder / "own/notes")
    commit(folder / "own")
    before = home.paths.config_file.read_text()
    for source, cause in [
        ({"git": f"{server}/private"}, "prompts disabled"),
        ({"git": f"{server}/smart/ops", "ref": "nope"}, "nope"),
        ({"git": f"file://{folder}/%6fwn"}, "an agent can write"),
        ({"git": "ext::true"}, "git takes"),
        ({"git": f"{server}/smart/ops", "ref": "--all"}, "ref takes"),
        ({"git": server.replace("//", "//me:word@")}, "password"),
        ({"path": str(home.user_home)}, "no SKILL.md"),
    ]:
        with pytest.raises(ClaiError, match=cause):
            home.call(skills.AddSkillSource("new", **source))
    assert home.paths.config_file.read_text() == before


def test_a_fetch_is_bounded_in_time_and_size(served, tmp_path, monkeypatch):
    _, server = served
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(fetching, "MOST_FILES", 2)
    with pytest.raises(SourceError, match="over the limit"):
        anyio.run(fetching.fetch, f"{server}/smart/ops", None, tmp_path / "large", PROGRAMS)
    assert not os.listdir(tmp_path / "large/files")
    monkeypatch.setattr(fetching, "FETCH_SECONDS", 0.3)
    with pytest.raises(SourceError, match="took longer"):
        anyio.run(fetching.fetch, f"{server}/silent", None, tmp_path / "slow", PROGRAMS)


def test_the_default_source_is_tried_only_when_allowed_and_being_offline_is_quiet(home):
    """The git on this PATH only notes its arguments, so nothing is contacted."""
    (programs := home.root / "bin").mkdir()
    asked = home.root / "asked"
    script = (
        f'case "$*" in *" fetch "*) echo "$*" >> {asked}; echo "Could not resolve host" >&2; exit 1;; esac'
    )
    (programs / "git").write_text(f"#!/bin/sh\n{script}\nmkdir -p git\n")
    (programs / "git").chmod(0o755)
    home.env["PATH"] = f"{programs}:{home.env['PATH']}"

    def default():
        home.call(skills.ListSkills())
        return home.call(skills.ListSkillSources())[-1]

    home.start()
    assert default().state == "off"
    home.kill()
    del home.env["CLAI_NO_DEFAULT_SKILLS"], home.env["CLAI_NO_LOCAL_DISCOVERY"]
    home.configure(top="enabled = false")
    home.start()
    assert default().state == "waiting"
    with pytest.raises(UsageError, match="enabled = false"):
        home.call(skills.UpdateSkillSources())
    home.configure(tables="[skill_sources.default]\nenabled = false")
    assert default().state == "off" and home.call(skills.UpdateSkillSources()) == []
    assert not asked.exists()

    home.configure()
    until(lambda: default().state == "failed")
    assert default().detail == "Could not resolve host" and not home.call(GetStatus()).problems
    assert asked.read_text().count("clairun/clai-skills") == 1


@pytest.mark.anyio
async def test_a_repository_with_sha_256_ids_is_fetched(tmp_path):
    write_skill((repository := tmp_path / "ops") / "deploy")
    git(repository, "init", "-q", "-b", "main", "--object-format=sha256")
    commit(repository)
    revision = await fetching.fetch(f"file://{repository}", None, tmp_path / "work", PROGRAMS)
    assert len(revision) == 64 and (tmp_path / "work/files/deploy/SKILL.md").exists()
