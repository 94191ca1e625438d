"""Recognises API keys, so that clai writes none into a settings file or a message."""

import re

from clai_tui.config.masking import MASK

KEY_ADVICE = (
    "keys do not belong in settings files: store it with `clai provider login`, "
    "or name a variable or a stored secret that holds it"
)

_KNOWN_SHAPES = (
    r"(?<![\w/.-])(?:"
    r"(?:sk|xai|pplx|glpat|xox[abp])-(?=[\w-]*\d)[\w-]{0,40}?[A-Za-z0-9]{16}"
    r"|(?:gsk|hf|gh[pousr]|github_pat|sk_live|tgp_v1)_\w{20}"
    r"|sk-(?:ant|proj|or)-[\w-]{16}|AIza[\w-]{30}|AKIA[A-Z0-9]{16}"
    r")|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
)


def looks_like_key(text: str) -> bool:
    return re.search(_KNOWN_SHAPES, text) is not None


def without_keys(text: str) -> str:
    return re.sub(rf"(?:{_KNOWN_SHAPES})[\w-]*", MASK, text)


def has_password(url: str) -> bool:
    """A `${NAME}` in its place does not count."""
    return re.match(r"[\w+.-]+://[^/@:]*:(?!\$\{\w+\}@)[^/@]+@", url) is not None


def is_variable_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not looks_like_key(text)
