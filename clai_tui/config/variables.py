"""The environment variables that clai reads."""

import re

REFERENCE = re.compile(r"\$\{([^{}]+)\}")
"""`${NAME}` in a setting: a stored secret, or else a variable."""

REGISTRY_URLS = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_DEFAULT_INDEX", "UV_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "CONDA_CHANNEL_ALIAS", "CONDA_CHANNELS"),
)
_REGISTRY_FILES = ("PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "CONDARC", "MAMBARC")
_MACHINE = re.compile(
    r"PATH|HOME|TZ|LANG|LC_[A-Z]+|ZDOTDIR|XDG_(CONFIG|DATA|STATE|CACHE)_HOME"
    r"|(?i:(http|https|all|no)_proxy)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)


def describes_machine(name: str) -> bool:
    """It says where things are, or how this machine reaches the network and its package mirrors."""
    return name in REGISTRY_URLS or name in _REGISTRY_FILES or _MACHINE.fullmatch(name) is not None


def base_url_variable(key_variable: str) -> str:
    """The variable that says which server a vendor's key is for."""
    return key_variable.replace("_API_KEY", "_BASE_URL")
