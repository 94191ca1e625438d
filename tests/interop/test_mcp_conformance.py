import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.interop.conftest import HERE, INSTALLED
from tests.interop.namespace import loopback_only
from tests.support.home import PATIENCE
from tests.support.model import call

SUITE = INSTALLED / "mcp-conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js"
_AUTH = [
    *(f"metadata-{kind}" for kind in ("default", "var1", "var2", "var3")),
    *(
        f"scope-{kind}"
        for kind in ("from-www-authenticate", "from-scopes-supported", "omitted-when-undefined")
    ),
    *("scope-step-up", "scope-retry-limit", "pre-registration", "resource-mismatch"),
    *(f"token-endpoint-auth-{kind}" for kind in ("basic", "post", "none")),
    *("offline-access-scope", "offline-access-not-supported"),
    *("2025-03-26-oauth-endpoint-fallback", "client-credentials-basic"),
]
SCENARIOS = ["initialize", "tools_call", "elicitation-sep1034-client-defaults", *(f"auth/{a}" for a in _AUTH)]


@loopback_only
def test_clai_passes_the_official_client_scenarios(home, model):
    assert SUITE.exists(), "run scripts/install-interop first"
    home.workspace()
    model.on("elicit", call("elicitation-sep1034-clie__test_client_elicitation_defaults"), "done")
    home.start()
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py")])

    def failure(scenario):
        command = [INSTALLED / "node/bin/node", SUITE, "client", "--command", client, "--scenario", scenario]
        done = subprocess.run(
            command, env=home.env, cwd=home.root, capture_output=True, text=True, timeout=PATIENCE
        )
        report = done.stdout + done.stderr
        passed = done.returncode == 0 and "OVERALL: PASSED" in report and "Passed: 0/" not in report
        return "" if passed else f"===== {scenario}\n{report[-3000:]}\n"

    with ThreadPoolExecutor(2) as pool:
        failures = "".join(pool.map(failure, SCENARIOS))
    # It times a reconnection, so it runs alone.
    failures += failure("sse-retry")
    assert not failures, failures
