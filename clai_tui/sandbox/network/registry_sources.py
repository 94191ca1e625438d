"""Where pip, npm, apt and conda keep the addresses of their registries."""

import ast
import configparser
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

_URL = re.compile(r"""https?://[^\s"',]+""")
_PIP_INDEX_MODULE = "pip/_internal/models/index.py"
_PIP_KEYS = ("index-url", "extra-index-url", "find-links")
_CONDA_KEYS = (
    *("channels", "default_channels", "channel_alias"),
    *("custom_channels", "custom_multichannels", "mirrored_channels"),
)


class Source(Struct, frozen=True):
    path: Path
    read: Callable[[Path], Iterable[str]]
    """Gives texts that hold the URLs."""
    configured: bool
    """Someone chose it for this machine, as opposed to a tool's built-in default."""


def urls_in(texts: Iterable[str]) -> list[str]:
    return [url for text in texts for url in _URL.findall(text)]


def sources(environment: Mapping[str, str], system: Path) -> Iterator[Source]:
    """`system` is the root of the file system. Nothing is looked for in or from a working directory."""
    for path, read in _installed(environment, system):
        yield Source(path, read, configured=False)
    for path, read in _configuration(environment, system):
        yield Source(path, read, configured=True)


_Found = Iterator[tuple[Path, Callable[[Path], Iterable[str]]]]


def _installed(environment: Mapping[str, str], system: Path) -> _Found:
    folders = [Path(folder) for folder in environment.get("PATH", "").split(":") if folder.startswith("/")]

    def programs(name: str) -> list[Path]:
        return [folder / name for folder in folders if (folder / name).is_file()]

    own_python = [system / Path(prefix).relative_to("/") for prefix in (sys.prefix, sys.base_prefix)]
    for prefix in dict.fromkeys([*own_python, *(folder.parent for folder in folders)]):
        for module in prefix.glob(f"lib/python3*/*-packages/{_PIP_INDEX_MODULE}"):
            yield module, _pip_default
        for pattern in ("lib/python3*/ensurepip/_bundled/pip-*.whl", "share/python-wheels/pip-*.whl"):
            yield from ((wheel, _pip_default) for wheel in prefix.glob(pattern))
        for module in prefix.glob("lib/python3*/site-packages/conda/base/constants.py"):
            yield module, _conda_default
    for npm in programs("npm"):
        package = npm.resolve().parent.parent
        yield package / "node_modules/@npmcli/config/lib/definitions/definitions.js", _npm_default
        yield package / "lib/utils/config/definitions.js", _npm_default
    for mamba in (*programs("micromamba"), *programs("mamba")):
        yield mamba, _mamba_default


def _configuration(environment: Mapping[str, str], system: Path) -> _Found:
    home = Path(environment.get("HOME") or Path.home())
    user = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    etc = system / "etc"

    def named(*variables: str) -> list[Path]:
        return [Path(environment[name]) for name in variables if environment.get(name)]

    pip_folders = (
        etc,
        etc / "xdg/pip",
        user / "pip",
        home / ".pip",
        home / "Library/Application Support/pip",
    )
    for path in (*(folder / "pip.conf" for folder in pip_folders), *named("PIP_CONFIG_FILE")):
        yield path, _pip_conf
    npm_folders = (etc, system / "usr/etc", system / "usr/local/etc")
    for path in (*(f / "npmrc" for f in npm_folders), home / ".npmrc", *named("NPM_CONFIG_USERCONFIG")):
        yield path, _npmrc
    for pattern in ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources", "mirrors/*.list"):
        yield from ((path, _apt_sources) for path in (etc / "apt").glob(pattern))
    for folder in (etc / "conda", system / "var/lib/conda", user / "conda", home / ".conda"):
        for path in (folder / ".condarc", folder / "condarc", *folder.glob("condarc.d/*.y*ml")):
            yield path, _condarc
    for path in (home / ".condarc", home / ".mambarc", *named("CONDARC", "MAMBARC")):
        yield path, _condarc


def _pip_default(path: Path) -> list[str]:
    """`PyPI = PackageIndex(url, file_storage_domain=host)`: the index, and where its files are."""
    module = zipfile.Path(path, _PIP_INDEX_MODULE) if path.suffix == ".whl" else path
    texts = _assigned(module.read_bytes(), {"PyPI"})
    return [text if "://" in text else f"https://{text}" for text in texts]


def _conda_default(path: Path) -> list[str]:
    return _assigned(path.read_bytes(), {"DEFAULT_CHANNEL_ALIAS", "DEFAULT_CHANNELS_UNIX"})


def _assigned(module: bytes, names: set[str]) -> list[str]:
    """The strings in a module's assignments to `names`, without running it."""
    texts = []
    for statement in ast.parse(module).body:
        nodes = list(ast.walk(statement)) if isinstance(statement, ast.Assign | ast.AnnAssign) else []
        if any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id in names for n in nodes):
            texts += [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return texts


def _npm_default(path: Path) -> list[str]:
    return re.findall(r"\('registry',\s*\{\s*default:\s*'([^']+)'", path.read_text("utf-8"))


def _mamba_default(path: Path) -> list[str]:
    """Its defaults are compiled in, so it is asked, with its configuration switched off."""
    command = [str(path), "config", "list", "--all", "--json", "--no-rc", "--no-env", *_CONDA_KEYS[1:3]]
    answer = subprocess.run(
        command, env={}, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
    )
    return _channels(json.loads(answer.stdout))


def _pip_conf(path: Path) -> list[str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(path.read_text("utf-8-sig"))
    settings = [setting for section in parser.values() for setting in section.items()]
    return [value for key, value in settings if key.replace("_", "-") in _PIP_KEYS]


def _npmrc(path: Path) -> list[str]:
    return re.findall(r"(?m)^[ \t]*(?:@[\w.-]+:)?registry[ \t]*=[ \t]*(\S+)", path.read_text("utf-8-sig"))


def _apt_sources(path: Path) -> list[str]:
    text = re.sub(r"(?m)(^#.*\n|#.*)", "", path.read_text("utf-8"))
    if path.suffix != ".sources":
        return [text]
    stanzas = [
        stanza for stanza in re.split(r"\n\s*\n", text) if not re.search(r"(?im)^Enabled:\s*no", stanza)
    ]
    return [uris for stanza in stanzas for uris in re.findall(r"(?im)^URIs:(.*(?:\n[ \t].*)*)", stanza)]


def _condarc(path: Path) -> list[str]:
    import yaml

    return _channels(yaml.safe_load(path.read_bytes()) or {})


def _channels(settings: Mapping[str, object]) -> list[str]:
    return [json.dumps(settings.get(key)) for key in _CONDA_KEYS]
