import re
from pathlib import Path

import pytest

from clai_tui.config.check import check_all
from clai_tui.config.models import agent, home, workspace

PAGE = Path(__file__).parents[2] / "docs/configuration.md"


@pytest.mark.parametrize(
    "model", [home.HomeSettings, workspace.WorkspaceSettings, agent.AgentSettings, agent.TeamMember]
)
def test_the_manual_names_every_key(model):
    page = PAGE.read_text(encoding="utf-8")
    assert [key for key in model.__struct_fields__ if not re.search(rf"`\[*{key}\b", page)] == []


def test_the_manuals_examples_are_valid(files):
    config, settings, reviewer = re.findall(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    files.paths.config_file.write_text(config)
    files.paths.agent_file("reviewer").write_text(reviewer)
    files.write(settings)
    assert check_all(files.paths) == []
    assert list(files.workspace().team) == ["main", "reviewer"]
