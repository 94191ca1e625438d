import pytest

from tests.support.hosts import Box


@pytest.fixture
def box(home, model, tmp_path):
    """Behind a stand-in for ssh with a noisy login. `home` is the laptop."""
    box = Box(tmp_path / "box", model, home)
    box.reach_by_stand_in()
    yield box
    home.kill()
    box.kill()
