import shutil
from pathlib import Path

import pytest

from clai_tui.config.check import check_all
from clai_tui.config.teams import add_teammate
from clai_tui.config.templates import agent_templates
from clai_tui.config.workspaces import create, remove
from clai_tui.protocol.commands import AddTeammate, CreateWorkspace
from clai_tui.protocol.errors import NotFound, UsageError


@pytest.fixture
def project(files):
    folder = files.root / "project"
    (folder / ".clai").mkdir(parents=True)
    (folder / "code.py").write_text("pass")
    return folder


def test_a_new_workspace_has_a_commented_file_with_what_was_given(files):
    create(files.config, CreateWorkspace("web", title='"Web"', model="local:x", read=("/a", "/b")))
    settings = files.config.known["web"].settings
    assert (settings.title, settings.agent.model, settings.agent.read) == ('"Web"', "local:x", ("/a", "/b"))
    assert files.paths.workspace_file("web").read_text().startswith("# ")
    with pytest.raises(UsageError, match="already"):
        create(files.config, CreateWorkspace("web"))


@pytest.mark.parametrize(
    "command",
    [
        *(CreateWorkspace(name) for name in ("", "..", "a/b", "-x", ".x", "a b", "a\n", "x" * 65)),
        CreateWorkspace("web", model="cloud:x"),
        CreateWorkspace("web", folder="relative"),
        CreateWorkspace("web", folder="/no/such/folder"),
    ],
)
def test_a_refused_workspace_leaves_no_trace(files, command):
    with pytest.raises(UsageError):
        create(files.config, command)
    assert list(files.paths.workspaces.iterdir()) == [] and files.heard == []


def test_adopting_counts_the_operators_settings_and_holds_the_folders_own(files, project):
    (project / ".clai/workspace.toml").write_text('# Theirs.\n[agent]\nread = ["/etc"]\n')
    create(files.config, CreateWorkspace("web", folder=str(project), read=("/mine",)))
    workspace = files.workspace("web")
    assert (workspace.folder, workspace.settings.agent.read) == (project, ("/mine",))
    assert workspace.unconfirmed == ('the main agent may read "/etc"',)


def test_adopting_a_folder_without_settings_asks_nothing(files, project):
    create(files.config, CreateWorkspace("web", folder=str(project), write=("/mine",), instructions="Go."))
    workspace = files.restart().known["web"]
    assert (workspace.unconfirmed, workspace.settings.agent.write) == ((), ("/mine",))


def test_a_failed_adoption_leaves_the_folder_as_it_was(files, project):
    (project / ".clai/workspace.toml").write_text("[broken")
    with pytest.raises(UsageError, match="TOML"):
        create(files.config, CreateWorkspace("web", folder=str(project), title="Web"))
    assert files.config.known == {} and (project / ".clai/workspace.toml").read_text() == "[broken"


@pytest.mark.parametrize(
    "folder", [".", "clai", "clai/state", "clai/workspaces/work", "outer", "outer/taken", "outer/taken/inner"]
)
def test_clais_own_folders_and_other_workspaces_cannot_be_adopted_even_by_hand(files, folder):
    files.write()
    (files.root / "outer/taken/inner").mkdir(parents=True)
    create(files.config, CreateWorkspace("taken", folder=str(files.root / "outer/taken")))
    with pytest.raises(UsageError, match=r"own folder|overlap"):
        create(files.config, CreateWorkspace("a", folder=str(files.root / folder)))
    (files.paths.workspaces / "a").symlink_to(files.root / folder)
    for _ in range(2):
        assert files.workspace("a").problem
        assert files.workspace("taken").problem is files.workspace("work").problem is None
        files.restart()


def test_an_adopted_folder_that_is_away_stops_and_returns_confirmed(files, project):
    create(files.config, CreateWorkspace("web", folder=str(project), read=("/a",)))
    project.rename(files.root / "away")
    assert "is not there" in files.workspace("web").problem
    (files.root / "away").rename(project)
    files.config.poll()
    workspace = files.config.known["web"]
    assert (workspace.problem, workspace.unconfirmed, workspace.settings.agent.read) == (None, (), ("/a",))


def test_removing_moves_to_the_trash_and_a_namesake_inherits_nothing(files):
    places = []
    for text in ("first", "second"):
        create(files.config, CreateWorkspace("web", title=text))
        assert not files.paths.scratch("web").exists()
        files.paths.scratch("web").mkdir(parents=True)
        (files.workspace("web").folder / "report.md").write_text(text)
        places.append(Path(remove(files.config, "web")))
    assert [(place / "report.md").read_text() for place in places] == ["first", "second"]
    assert {place.parent for place in places} == {files.paths.trash} and files.config.known == {}
    with pytest.raises(NotFound):
        remove(files.config, "web")


@pytest.mark.parametrize("restart", [False, True])
def test_a_name_is_free_again_once_its_folder_is_deleted_by_hand(files, restart):
    create(files.config, CreateWorkspace("web", title="Old"))
    shutil.rmtree(files.paths.workspaces / "web")
    create(files.restart() if restart else files.config, CreateWorkspace("web"))
    assert (files.workspace("web").problem, files.workspace("web").settings.title) == (None, "")


def test_removing_an_adopted_workspace_leaves_its_files_and_forgets_its_confirmation(files, project):
    create(files.config, CreateWorkspace("web", folder=str(project), read=("/a",)))
    assert remove(files.config, "web") == str(project)
    assert (project / "code.py").read_text() == "pass"
    create(files.config, CreateWorkspace("web", folder=str(project)))
    assert files.workspace("web").unconfirmed


@pytest.mark.parametrize("template", agent_templates())
def test_a_template_joins_the_team_and_the_main_agents_delegates(files, template):
    files.write("[agent]\ndelegates = []")
    add_teammate(files.config, AddTeammate("work", template))
    team = files.config.known["work"].team
    assert team[template].description and team[template].instructions
    assert team["main"].delegates == (template,) and check_all(files.paths) == []


def test_instructions_make_a_library_agent_but_never_overwrite_one(files):
    files.write()
    files.write("", "other")
    add_teammate(files.config, AddTeammate("work", "critic", "Doubt."))
    add_teammate(files.config, AddTeammate("other", "critic", "Only nginx."))
    assert files.workspace().team["critic"].instructions == "Doubt."
    assert files.workspace("other").team["critic"].instructions == "Doubt.\n\nOnly nginx."


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (AddTeammate("work", "reviwer"), 'did you mean "reviewer"'),
        (AddTeammate("work", "main", "x"), "cannot be called"),
        (AddTeammate("work", "../x", "x"), "name"),
        (AddTeammate("gone", "reviewer"), "no workspace"),
    ],
)
def test_a_refused_teammate_leaves_the_library_alone(files, command, words):
    files.write()
    with pytest.raises(UsageError, match=words):
        add_teammate(files.config, command)
    assert list(files.paths.agents.iterdir()) == []
