import pytest


@pytest.fixture
def team(home):
    """A workspace whose main agent has a worker, and a lead who may delegate to the worker."""
    home.library_agent("worker")
    home.library_agent("lead", 'delegates = ["worker"]')
    home.workspace(toml="[team.worker]\n[team.lead]")
    return home
