"""The placeholders in a pipeline step's prompt."""

import re
from collections.abc import Collection, Iterator, Mapping

BUILT_IN = ("input", "prev", "step")
_NAME = r"[\w.-]{1,64}"
# A doubled brace is another template language's, and is matched only to be passed over.
_BRACES = rf"\{{\{{{_NAME}\}}\}}|(?P<sign>[\\$]?)\{{(?P<name>{_NAME})\}}"


def names_in(template: str) -> set[str]:
    return {found["name"] for found in re.finditer(_BRACES, template) if found["sign"] in ("", "$")}


def unknown_names(template: str, known: Collection[str]) -> Iterator[str]:
    """Only what reads as a mistyped placeholder: not `${HOME}`, `a{3}` or `{1..9}`."""
    for found in re.finditer(_BRACES, template):
        name = found["name"]
        if found["sign"] == "" and name not in known and re.fullmatch(r"[^\W\d][\w-]*", name):
            yield name


def expand(template: str, values: Mapping[str, str]) -> list[str]:
    """The pieces of the prompt, so that its length is known before it is built. Values are never scanned."""
    pieces: list[str] = []
    end = 0
    for found in re.finditer(_BRACES, template):
        if found["sign"] == "\\":
            pieces += (template[end : found.start()], found[0][1:])
        elif found["name"] in values:
            pieces += (template[end : found.end("sign")], values[found["name"]])
        else:
            continue
        end = found.end()
    return [*pieces, template[end:]]
