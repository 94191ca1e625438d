"""`[providers.NAME]` in config.toml."""

from typing import Annotated, Literal, get_args
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta
from msgspec.structs import force_setattr

from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.models.values import BadValue, Duration, Settings
from clai_tui.config.variables import REFERENCE

ApiKind = Literal["openai", "openai-responses", "anthropic"]
Kind = Literal[ApiKind, "claude-code", "codex", "opencode", "gemini", "grok", "acp", "command"]
WRAPPED_KINDS = ("acp", "command")
"""Programs whose own tools clai cannot turn off, so that they run in the sandbox."""
_PROGRAM_KEYS = ("command", "args", "env")
_SANDBOX_KEYS = ("read", "write", "network", "allow_hosts")
SMALLEST_WINDOW = 1000
Price = Annotated[float, Meta(ge=0, le=1_000_000)]


class Prices(Settings, frozen=True):
    """Dollars per million tokens. Cached tokens cost as much as `input` unless they have a price."""

    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None


class ProviderSettings(Settings, frozen=True):
    kind: Kind
    """The API's format, or the coding CLI."""
    base_url: str | None = None
    """Unset: the vendor's."""
    api_key_env: str | None = None
    """The variable that holds the key."""
    max_concurrent: Annotated[int, Meta(ge=1)] = 0
    """Unset: 64, or 8 for a coding CLI, each of which takes hundreds of megabytes."""
    prices: Prices | None = None
    context_window: Annotated[int, Meta(ge=SMALLEST_WINDOW)] | None = None
    """In tokens, for each of its models. Unset: it is looked up."""
    retries: Annotated[int, Meta(ge=0)] = 4
    """For rate limits, server and network errors, and stalls."""
    first_token_timeout: Duration = Duration(600)
    """Until the first token."""
    stall_timeout: Duration = Duration(120)
    """Between tokens."""
    vision: bool = True
    """False: images are never sent. Otherwise they are, until a model rejects them."""
    refusal_fallback: bool = True
    """Lets Anthropic answer with another Claude model when the chosen one declines."""
    command: str | None = None
    """A coding CLI's program."""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    """In a value, `${NAME}` is a stored secret or a variable."""
    read: tuple[str, ...] = ()
    """For the kinds `acp` and `command`, as are `write`, `network`, `allow_hosts` and `sandbox`."""
    write: tuple[str, ...] = ()
    network: Literal["off", "allowlist", "host"] | None = None
    """Unset: the agent's."""
    allow_hosts: tuple[str, ...] = ()
    sandbox: bool = True

    def __hash__(self) -> int:
        return hash((self.kind, self.base_url, self.command))

    @property
    def is_cli(self) -> bool:
        return self.kind not in get_args(ApiKind)

    @property
    def program(self) -> str | None:
        known = CODING_CLIS.get(self.kind)
        return self.command or (known.command if known else None)

    @property
    def references(self) -> list[str]:
        return [name for value in self.env.values() for name in REFERENCE.findall(value)]

    def __post_init__(self) -> None:
        self._check_program()
        if not self.max_concurrent:
            force_setattr(self, "max_concurrent", 8 if self.is_cli else 64)
        if self.base_url is not None:
            try:
                split_base_url(self.base_url)
            except ValueError as error:
                raise BadValue("base_url", f"this {error}") from None
        for key in ("first_token_timeout", "stall_timeout"):
            if getattr(self, key) <= 0:
                raise BadValue(key, "it must be longer than zero")

    def _check_program(self) -> None:
        for key in () if self.is_cli else _PROGRAM_KEYS:
            if getattr(self, key):
                raise BadValue(key, f'`{key}` is for a coding CLI, and kind "{self.kind}" is an API')
        if self.is_cli and self.base_url:
            raise BadValue("base_url", "a coding CLI takes its address from a variable in `env`")
        confining = [key for key in _SANDBOX_KEYS if getattr(self, key)]
        if self.kind not in WRAPPED_KINDS:
            for key in confining + ["sandbox"] * (not self.sandbox):
                raise BadValue(key, f'`{key}` is only for the kinds "acp" and "command"')
        elif not self.command:
            raise BadValue("kind", f'kind "{self.kind}" needs `command`, the program to run')
        if not self.sandbox and self.network not in (None, "host"):
            raise BadValue("network", "only the sandbox can limit the network, and `sandbox` is false")
        for key in ("read", "write"):
            if not all(path.startswith(("/", "~")) for path in getattr(self, key)):
                raise BadValue(key, f"a provider has no workspace, so paths in `{key}` start with / or ~")
        if any(not name or "=" in name for name in self.env):
            raise BadValue("env", "each key of `env` must be the name of a variable")


def split_base_url(text: str) -> SplitResult:
    """The scheme is empty if `text` has none. Errors never repeat `text`, which may hold a key."""
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        usable = url.scheme in ("", "http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or " " in text or not text.isprintable():
        raise ValueError('is not an HTTP address; write it like "http://localhost:11434/v1"')
    if url.username is not None:
        raise ValueError("must not hold a name or password; store a key with `clai provider login`")
    return url
