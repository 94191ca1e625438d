import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.home import until

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".interop"


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """A real llama-server. Its template primes a call to the first tool, which so small a model needs."""
    program, weights = INSTALLED / "llama/bin/llama-server", INSTALLED / "smollm2.gguf"
    assert program.exists() and weights.exists(), "run scripts/install-interop first"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("llama")
    options = f"--host 127.0.0.1 --port {port} -c 8192 -t 1 -np 1 --temp 0 --alias smol --jinja"
    command = [program, "-m", weights, *options.split(), "--chat-template-file", HERE / "tool-call.jinja"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, env={"HOME": str(folder)}, stdout=log, stderr=log)
    url = f"http://127.0.0.1:{port}/v1"

    def ready():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health").read()
        except OSError:
            return False

    try:
        until(ready, "llama-server")
        yield url
    finally:
        server.kill()
        server.wait()
