"""How each contestant is set up and driven.

Settings are the defaults, except for the mock model, a higher cap on concurrent runs, and no downloads.
No peer runs a local embedding model, so clai's is on only in `clai-embeddings`.
"""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from benchmarks.peers import clients
from benchmarks.peers.model import CONTEXT_WINDOW
from benchmarks.rig import Failed
from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol import commands, memory
from clai_tui.protocol.errors import Unavailable

CHECKOUT = Path(__file__).parents[2]
PEERS = (CHECKOUT / ".peers").resolve()
PORT = 18090
URL = f"http://127.0.0.1:{PORT}"
KEY = "dummy-key-for-the-mock-model-0123456789abcdef"


@dataclass
class Way:
    """One way to use a contestant. Each is measured, and the best figure counts."""

    name: str
    attached: bool
    """Whether the daemon is up."""
    shell: Callable | None = None
    """Gives the command that answers a prompt."""
    screen: Callable | None = None
    """Gives the command that opens the terminal UI."""
    only: tuple[str, ...] = ()
    """Its scenarios, if not all: in the others it is slow to measure, and the peer is far from the best."""


@dataclass
class Contestant:
    files: dict
    """Text or JSON, by path in the home."""
    env: dict
    ways: list[Way]
    daemon: list
    is_up: Callable
    converse: Callable
    """A coroutine of `clients`."""
    drawn: str
    """A pattern that the first usable screen matches."""
    to_input: tuple[str, ...] = ()
    """Keys that lead from there to where a prompt is typed."""
    to_new_chat: tuple[str, ...] = ()
    """Keys that start a conversation, if the UI opens on an old one."""
    stop: list | None = None
    """Ends a daemon that a command started for itself."""
    prepare: Callable = lambda: None
    """Called when the daemon is up."""
    check: Callable = lambda: None
    """Called after measuring with the daemon."""


def _answers(path):
    try:
        with urlopen(URL + path, timeout=1):
            return True
    except OSError:
        return False


def clai(home, model, cap, kind="openai", embeddings=False):
    program, paths = CHECKOUT / ".venv/bin/clai", Paths.under(home / "clai")
    config = f"""
        default_model = "mock:mock"
        [providers.mock]
        kind = "{kind}"
        base_url = "{model}{"/v1" * (kind == "openai")}"
        api_key_env = "MOCK_KEY"
        max_concurrent = {cap}
        [memory.embeddings]
        enabled = {str(embeddings).lower()}
    """
    use = {"shell": lambda prompt: [program, "run", "--new", prompt], "screen": lambda: [program]}

    def is_up():
        try:
            return Client(paths).call(commands.Hello())
        except Unavailable:
            return False

    return Contestant(
        files={paths.config_file: config, paths.workspace_file("default"): ""},
        env={"CLAI_HOME": paths.config, "MOCK_KEY": KEY, "CLAI_NO_DEFAULT_SKILLS": 1, "HF_HUB_OFFLINE": 1},
        ways=[Way("cold", False, **use, only=("launch", "prompt")), Way("runtime up", True, **use)],
        daemon=[program, "serve"],
        is_up=is_up,
        converse=partial(clients.clai, paths.socket),
        drawn="default",  # the workspace's card
        to_input=("Enter",),
        to_new_chat=("C-n",),
        stop=[program, "stop"],
    )


def clai_with_embeddings(home, model, cap):
    contestant, client = clai(home, model, cap, embeddings=True), Client(Paths.under(home / "clai"))

    def check():
        if (status := client.call(memory.GetIndexStatus())).state not in ("ready", "embedding", "indexing"):
            raise Failed(f"the embedding model is {status.state}: {status.problem}")

    def prepare():
        client.call(memory.AddNote("default", "The staging database listens on port 6543."))
        client.call(memory.SyncMemory())
        check()

    contestant.env["HF_HUB_CACHE"] = (CHECKOUT / ".interop/huggingface").resolve()
    contestant.ways = [way for way in contestant.ways if way.attached]
    contestant.prepare, contestant.check = prepare, check
    return contestant


def codex(home, model, cap):
    # The binary itself, which starts sooner than its Node.js launcher.
    [program] = PEERS.glob("codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex")
    address = f"ws://127.0.0.1:{PORT}"
    config = f"""
        model = "mock"
        model_provider = "mock"
        sandbox_mode = "workspace-write"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {{ plugins = false, apps = false, remote_plugin = false, daemon_updates = false }}
        [model_providers.mock]
        name = "mock"
        base_url = "{model}/v1"
        env_key = "MOCK_KEY"
        wire_api = "responses"
        [projects."{home}/work"]
        trust_level = "trusted"
    """
    remote = ("--remote", address)
    return Contestant(
        files={".codex/config.toml": config},
        env={"MOCK_KEY": KEY},
        ways=[
            Way("alone", False, lambda prompt: [program, "exec", prompt], lambda: [program, "--no-daemon"]),
            Way(
                "--remote",
                True,
                lambda prompt: [program, "exec", *remote, prompt],
                lambda: [program, *remote],
            ),
        ],
        daemon=[program, "app-server", "--listen", address],
        is_up=partial(_answers, "/readyz"),
        converse=partial(clients.codex, URL),
        drawn=r"(?is)›.*mock",
    )


def hermes(home, model, cap):
    program = PEERS / "hermes/bin/hermes"
    provider = {"provider": "custom", "default": "mock", "base_url": f"{model}/v1", "api_key": KEY}
    config = {
        "model": provider | {"context_length": CONTEXT_WINDOW},
        "display": {"streaming": True},
        "model_catalog": {"enabled": False},
        "security": {"allow_lazy_installs": False, "tirith_enabled": False},  # both download
        "gateway": {"api_server": {"max_concurrent_runs": cap}},
    }
    # Its check for updates has no switch, but is skipped after a recent one.
    checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": version("hermes")}
    return Contestant(
        files={".hermes/config.yaml": config, ".hermes/.update_check": checked},
        env={"API_SERVER_ENABLED": "true", "API_SERVER_KEY": KEY, "API_SERVER_PORT": PORT},
        ways=[
            Way("chat", False, lambda prompt: [program, "chat", "-Q", "-q", prompt], lambda: [program]),
            Way("--oneshot", False, lambda prompt: [program, "--oneshot", prompt], only=("prompt", "steps")),
        ],
        daemon=[program, "gateway", "run"],
        is_up=partial(_answers, "/health"),
        converse=partial(clients.chat_completions, URL, KEY, "hermes-agent"),
        drawn="❯",
    )


def opencode(home, model, cap):
    program = PEERS / "opencode/node_modules/.bin/opencode"
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model}/v1", "apiKey": KEY},
        "models": {"mock": {"name": "mock", "limit": {"context": CONTEXT_WINDOW, "output": 100_000}}},
    }
    config = {"model": "mock/mock", "autoupdate": False, "share": "disabled", "provider": {"mock": provider}}
    downloads = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return Contestant(
        files={".config/opencode/opencode.json": config},
        env={f"OPENCODE_DISABLE_{name}": 1 for name in downloads} | {"npm_config_offline": "true"},
        ways=[
            Way("alone", False, lambda prompt: [program, "run", prompt], lambda: [program]),
            Way(
                "attach",
                True,
                lambda prompt: [program, "run", "--attach", URL, prompt],
                lambda: [program, "attach", URL],
                only=("launch", "prompt", "steps"),
            ),
        ],
        daemon=[program, "serve", "--port", PORT],
        is_up=partial(_answers, "/global/health"),
        converse=partial(clients.opencode, URL),
        drawn="Ask anything",
    )


def openclaw(home, model, cap):
    program = [PEERS / "node/bin/node", PEERS / "openclaw/node_modules/openclaw/openclaw.mjs"]
    models = [{"id": "mock", "name": "mock", "contextWindow": CONTEXT_WINDOW, "maxTokens": 100_000}]
    provider = {"baseUrl": f"{model}/v1", "apiKey": KEY, "api": "openai-completions", "models": models}
    agent = {"model": {"primary": "mock/mock"}, "workspace": f"{home}/work", "skipBootstrap": True}
    config = {
        "models": {"providers": {"mock": provider}, "catalogRefresh": {"enabled": False}},
        "agents": {"defaults": agent | {"maxConcurrent": cap}},
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "logging": {"file": f"{home}/tmp/openclaw.log"},
        "gateway": {
            "mode": "local",
            "port": PORT,
            "bind": "loopback",
            "auth": {"mode": "token", "token": KEY},
            "http": {"endpoints": {"chatCompletions": {"enabled": True}}},
        },
    }

    def shell(prompt, *options):
        return [*program, "agent", *options, "--session-id", uuid.uuid4().hex, "-m", prompt]

    return Contestant(
        files={".openclaw/openclaw.json": config},
        env={"OPENCLAW_DISABLE_BONJOUR": 1, "OPENCLAW_NO_AUTO_UPDATE": 1, "DO_NOT_TRACK": 1},
        ways=[
            Way("--local", False, lambda prompt: shell(prompt, "--local"), only=("prompt",)),
            Way("gateway", True, shell, lambda: [*program, "tui", "--session", uuid.uuid4().hex]),
        ],
        daemon=[*program, "gateway", "run"],
        is_up=partial(_answers, "/readyz"),
        converse=partial(clients.chat_completions, URL, KEY, "openclaw"),
        drawn=r"\bconnected \| idle",
    )


def version(peer):
    return (PEERS / peer / "installed").read_text().strip()


CONTESTANTS = {
    "clai": clai,
    "clai-anthropic": partial(clai, kind="anthropic"),
    "clai-embeddings": clai_with_embeddings,
    "codex": codex,
    "hermes": hermes,
    "opencode": opencode,
    "openclaw": openclaw,
}
