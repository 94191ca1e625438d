"""From a server's settings to the program that is started, and the paths that it gets."""

import os
import re
from collections.abc import Callable, Iterator

from msgspec import structs

from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.mcp import McpServer, is_public
from clai_tui.config.variables import REFERENCE, REGISTRY_URLS
from clai_tui.protocol.errors import UsageError
from clai_tui.sandbox.pathwalk import is_within
from clai_tui.sandbox.program_plan import Program
from clai_tui.tools.mcp.catalog import safe_name

_LAUNCHER = re.compile(r"node(js)?|npx|pnpx|bunx?|deno|tsx|uvx?|pipx|python[\d.]*|(ba|z|da)?sh|ruby|perl|php")
_SUBCOMMANDS = ("run", "tool", "x")
_TAKES_VALUE = re.compile(
    r"-[prw]|--(?!(yes|quiet|silent|offline|refresh|isolated|frozen|locked)$|no-|allow-).+"
)
_CODE_FILE = re.compile(r".*\.([cm]?[jt]s|pyz?|sh|rb|pl|php|jar|dll|whl|tgz|toml|ya?ml|env|conf|ini)")
_CODE_OPTION = re.compile(r"--(config(-file)?|settings|env-file|require|import)|-jar")
_CODE_VARIABLES = (
    "PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "NODE_PATH",
    "CLASSPATH",
    "LD_LIBRARY_PATH",
    "BASH_ENV",
)
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def filled(settings: McpServer, lookup: Callable[[str], str | None]) -> McpServer:
    """With each `${NAME}` replaced, once: a value is never expanded again."""

    def value(reference: re.Match[str]) -> str:
        if found := lookup(reference[1]):
            return found
        raise UsageError(f"{reference[1]} is not set (`clai secret set {reference[1]}`)")

    def fill(text: str) -> str:
        return REFERENCE.sub(value, text)

    def path(text: str) -> str:
        option, equals, rest = text.partition("=") if text.startswith("-") else ("", "", text)
        return fill(option + equals + (os.path.expanduser(rest) if rest[:2] in ("~", "~/") else rest))

    return structs.replace(
        settings,
        command=settings.command and path(settings.command),
        url=settings.url and fill(settings.url),
        args=tuple(map(path, settings.args)),
        read=tuple(map(path, settings.read)),
        write=tuple(map(path, settings.write)),
        env={name: fill(text) for name, text in settings.env.items()},
        headers={name: fill(text).strip() for name, text in settings.headers.items()},
    )


def program_of(name: str, settings: McpServer) -> Program:
    """A path in `args` is writable, unless it is code or settings, or lies in `read`."""
    named = list(_named_paths(settings))
    code = [path for path, is_code in named if is_code]
    for variable in _CODE_VARIABLES:
        code += filter(_is_path, settings.env.get(variable, "").split(os.pathsep))
    data = [path for path, is_code in named if not is_code]
    closed = [os.path.normpath(folder) for folder in settings.read]
    read_only = [path for path in data if any(is_within(os.path.normpath(path), f) for f in closed)]
    network = {
        variable: value
        for variable in (*_CERTIFICATES, *_PROXIES, *REGISTRY_URLS)
        if (value := os.environ.get(variable)) and is_public(variable, value)
    }
    certificates = filter(_is_path, (network.get(variable, "") for variable in _CERTIFICATES))
    return Program(
        name=f"mcp-{safe_name(name)}",
        arguments=(settings.command or "", *settings.args),
        environment=network | settings.env,
        rights=AgentSettings(
            read=(*settings.read, *read_only, *certificates),
            write=(*settings.write, *(path for path in data if path not in read_only)),
            network=settings.network,
            allow_hosts=settings.allow_hosts,
            sandbox=settings.sandbox,
        ),
        code=tuple(code),
    )


def _named_paths(settings: McpServer) -> Iterator[tuple[str, bool]]:
    """Each with whether it is loaded rather than worked on, as all is that a launcher gets for itself."""
    launching = bool(_LAUNCHER.fullmatch(os.path.basename(settings.command or "")))
    option = ""
    for word in settings.args:
        if word.startswith("-"):
            option, equals, word = word.partition("=")
            if not equals:
                continue
        if _is_path(path := word.removeprefix("file://")):
            is_program = os.path.isfile(path) and (_CODE_FILE.fullmatch(path) or os.access(path, os.X_OK))
            yield path, launching or bool(is_program or _CODE_OPTION.fullmatch(option))
        elif launching:  # as after `sh -c`
            yield from (
                (part, True) for part in word.split() if _CODE_FILE.fullmatch(part) and _is_path(part)
            )
        has_value = _TAKES_VALUE.fullmatch(option) is not None
        launching = launching and (word in _SUBCOMMANDS or has_value)
        option = ""


def _is_path(word: str) -> bool:
    return word.startswith("/") and os.path.exists(word)
