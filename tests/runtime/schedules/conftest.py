import pytest

from tests.support.clock import FakeClock


@pytest.fixture
def clock():
    return FakeClock()
