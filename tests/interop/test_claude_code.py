import pytest

from tests.interop.claude_code import ClaudeCode
from tests.interop.coding_clis import SCENARIOS
from tests.interop.namespace import loopback_only


@loopback_only
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_claude_code(home, model, scenario):
    SCENARIOS[scenario](ClaudeCode(home, model))
