import pytest

from tests.support.home import Home
from tests.support.model import Model


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """One running home for the tests that neither stop it nor break it. Each uses a workspace of its own."""
    with Model() as model:
        home = Home(tmp_path_factory.mktemp("shared"), model)
        try:
            yield home.start()
        finally:
            home.kill()
