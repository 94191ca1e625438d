import psutil
import pytest

from tests.interop.namespace import loopback_only
from tests.support.home import results
from tests.support.model import bash


@loopback_only
@pytest.mark.parametrize("word", ["inside"])
def test_the_runtime_its_sandbox_and_the_model_work_with_only_loopback(home, model, word):
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    home.workspace()
    model.reply(bash(f"echo {word}"), "done")
    assert results(home.start().run())[0].strip() == word
