import os

import pytest

from clai_tui.providers.pool import Providers
from tests.support.streams import Asker


@pytest.fixture(autouse=True)
def _no_ambient_keys(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_KEY", "_PROXY", "_BASE_URL")) or name.startswith(("OPENAI", "ANTHROPIC")):
            monkeypatch.delenv(name)


@pytest.fixture
def secrets():
    return {}


@pytest.fixture
async def pool(secrets):
    pool = Providers(secrets)
    yield pool
    await pool.aclose()


@pytest.fixture
def ask(pool, model):
    return Asker(pool, model.url)
