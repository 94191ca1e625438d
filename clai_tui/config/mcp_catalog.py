"""The well-known servers that can be installed by name."""

import os
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import msgspec

from clai_tui.config.errors import suggestion
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.secrets import clean_key
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.mcp_setup import McpCatalogEntry, McpValue


def catalog() -> dict[str, McpCatalogEntry]:
    tables = tomllib.loads(files("clai_tui.config").joinpath("mcp_catalog.toml").read_text("utf-8"))
    return {name: msgspec.convert({"name": name, **table}, McpCatalogEntry) for name, table in tables.items()}


def entry_named(name: str) -> McpCatalogEntry:
    if name not in (entries := catalog()):
        raise NotFound(f'the catalog has no "{name[:80]}"{suggestion(name, entries)}')
    return entries[name]


def fill(entry: McpCatalogEntry, given: Mapping[str, str], draft: Draft) -> None:
    names = [value.name for value in entry.values]
    for unknown in given.keys() - names:
        raise UsageError(f'{entry.name} takes no value "{unknown[:80]}"{suggestion(unknown, names)}')
    answers = {value.name: _checked(value, given.get(value.name), draft) for value in entry.values}

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: filled(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [filled(inner) for inner in part]
        return re.sub(r"\{(\w+)\}", lambda found: answers[found[1]], part)

    draft.settings = filled(entry.settings)
    if entry.note:
        draft.warnings.append(entry.note)


def _checked(value: McpValue, answer: str | None, draft: Draft) -> str:
    if not (answer := answer or value.default):
        raise UsageError(f"{value.name} is missing: {value.question}")
    if value.kind == "folder" and not (os.path.isabs(answer) and os.path.isdir(answer)):
        raise UsageError(f"{value.name}: there is no folder {answer}")
    return draft.keep(value.name, clean_key(answer)) if value.kind == "secret" else answer
