import pytest

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.values import ModelName
from clai_tui.providers.base import ProviderError
from clai_tui.providers.pool import Providers
from clai_tui.providers.windows import stated_window
from tests.support.streams import KINDS, Asker, message


@pytest.mark.anyio
@pytest.mark.parametrize("kind", KINDS)
async def test_the_model_list_and_an_overflow_both_tell_the_window(llama_url, kind):
    pool = Providers({})
    try:
        assert await pool.windows.look_up(ModelName("p", "smol"), ProviderSettings(kind, llama_url)) == 8192
        with pytest.raises(ProviderError) as caught:
            await Asker(pool, llama_url)(message("user", "word " * 10_000), kind=kind)
        assert stated_window(str(caught.value)) == 8192
    finally:
        await pool.aclose()
