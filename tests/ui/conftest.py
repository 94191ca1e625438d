from pathlib import Path

import pytest
from pytest_textual_snapshot import SVGImageExtension

PICTURES = Path(__file__).parents[2] / "snapshots"


@pytest.fixture
def anyio_backend():
    """The UI's own loop, not the runtime's."""
    return "asyncio"


@pytest.fixture(autouse=True)
def _pictures_live_at_the_top(request, monkeypatch):
    """In snapshots/, a folder for each module. `--snapshot-update` redraws them."""
    if "snap_compare" in request.fixturenames:
        folder = str(PICTURES / request.path.stem)
        monkeypatch.setattr(SVGImageExtension, "dirname", classmethod(lambda cls, test_location: folder))
        for variable in ("NO_COLOR", "TMUX", "SSH_CONNECTION"):
            monkeypatch.delenv(variable, raising=False)
