import pytest

from tests.support.web import Operator, Site, StubDialer


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def dialer(site):
    return StubDialer(site.port)


@pytest.fixture
def operator(dialer):
    return Operator(dialer)
