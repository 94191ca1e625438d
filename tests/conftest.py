import signal

import hypothesis
import pytest

from tests.support.agent import Puppet
from tests.support.home import Home
from tests.support.model import Model

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    """A background job or nohup ignores these, and so would every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def home(tmp_path, model):
    """A home with the scripted model configured. Its runtime is not started yet."""
    home = Home(tmp_path, model)
    yield home
    home.kill()


@pytest.fixture
def agent(home):
    return Puppet(home)
