"""What lies under the SDKs: how they are imported, and how their requests travel."""

import base64
import json
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from clai_tui.demo.scripted_model import Raw
from clai_tui.providers.base import ProviderError
from tests.support.model import Model, http_error
from tests.support.streams import KINDS, ok, text_of
from tests.support.web import certificate_for

pytestmark = pytest.mark.anyio
ELSEWHERE = "http://model.invalid/v1"
ASKS_TWICE = """
import anyio, json, sys
from clai_tui.providers.base import ProviderError
from clai_tui.providers.pool import Providers
from tests.support.streams import Asker

async def main():
    ask = Asker(pool := Providers({}), sys.argv[1])
    try:
        await ask(kind=sys.argv[2])
        await ask(kind=sys.argv[2])
    except ProviderError as error:
        print(json.dumps([error.kind, *sys.modules]))
    await pool.aclose()

anyio.run(main, backend_options={"use_uvloop": True})
"""


def ask_twice(url, kind, **env):
    command = [sys.executable, "-c", ASKS_TWICE, url, kind]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2], env=env))


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_reply_and_an_error_load_only_the_core_of_one_sdk(model, kind):
    model.reply(ok(kind), http_error(429))
    error, *loaded = ask_twice(model.url, kind)
    assert error == "rate_limit" and {"openai", "anthropic"} & set(loaded) == {kind}
    assert not {f"{kind}.resources", f"{kind}.lib.bedrock", f"{kind}.types.batch"} & set(loaded)


def test_a_certificate_is_checked_against_those_that_the_machine_trusts(tmp_path):
    context, model = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Model()
    context.load_cert_chain(certificate := certificate_for("localhost", tmp_path))
    model.socket = context.wrap_socket(model.socket, server_side=True)
    model.reply(ok("openai"), http_error(429))
    url = f"https://localhost:{model.server_port}/v1"
    with model:
        assert ask_twice(url, "openai")[0] == "network" and not model.prompts
        assert ask_twice(url, "openai", SSL_CERT_FILE=str(certificate))[0] == "rate_limit"


def test_a_name_that_an_sdk_defines_in_its_package_is_still_found():
    program = (
        "from clai_tui.providers.api.lean_import import import_sdks_leanly; import_sdks_leanly()\n"
        "import openai; print(openai.AsyncOpenAI.__name__, openai.max_retries, hasattr(openai, 'nothing'))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True, env={}) == "AsyncOpenAI 2 False\n"
    )


@pytest.mark.parametrize("kind", KINDS)
async def test_a_hosted_provider_is_reached_through_the_proxy(ask, model, monkeypatch, kind):
    monkeypatch.setenv("HTTP_PROXY", model.url.removesuffix("/v1").replace("http://", "me:hush@"))
    model.reply(ok(kind))
    assert text_of(await ask(kind=kind, settings={"base_url": ELSEWHERE})) == "ok"
    headers = model.prompts[0].headers
    assert headers["host"] == "model.invalid"
    assert headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:hush').decode()}"


async def test_a_proxy_that_refuses_is_named_without_its_password(ask, model, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", model.url.removesuffix("/v1").replace("//", "//me:hush@"))
    with pytest.raises(ProviderError, match="connection") as caught:
        await ask(settings={"base_url": ELSEWHERE.replace("http:", "https:")})
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
@pytest.mark.parametrize("status", [200, 400])
async def test_a_body_without_end_is_given_up(ask, model, kind, status):
    def spaces():
        for _ in range(100):
            yield b" " * 2**20

    model.reply(Raw(spaces(), status, {"Content-Type": "application/json"}))
    with pytest.raises(ProviderError, match="larger than 64 MB") as caught:
        await ask(kind=kind)
    assert not caught.value.retryable
