"""clai.toml(5)."""

import json
from collections.abc import Iterator

from clai_tui.cli.manual.roff import bold, escape, item, page, paragraphs
from clai_tui.config.schema import FILES, Json, schema_of

_ABOUT = """Settings are TOML files, and an edit counts without a restart. Every key is optional unless it
says otherwise. `clai check` validates the files, and `clai schema` prints their JSON Schemas.

A duration is text such as "90s", "15m", "1h30m" or "1d". A model is "provider:model", split at the first
colon.

With `CLAI_HOME` set, the files are under that folder instead of the places below."""
_PLACES = {
    "config": "`~/.config/clai-tui/config.toml` holds providers, and what applies to the whole fleet.",
    "workspace": "`~/.local/share/clai-tui/workspaces/NAME/.clai/workspace.toml` sets up one workspace.",
    "agent": "`~/.config/clai-tui/agents/NAME.toml` is a teammate that workspaces can share.",
}


def settings_page() -> str:
    parts = [".SH DESCRIPTION", paragraphs(_ABOUT)]
    for kind, (title, _) in FILES.items():
        parts += [f".SH {title}", paragraphs(_PLACES[kind]), *_table(schema_of(kind), "")]
    return page("clai.toml", 5, "the settings of clai", [*parts, ".SH SEE ALSO", f"{bold('clai')}(1)"])


def _table(table: Json, path: str) -> Iterator[str]:
    below = []
    for name, key in table["properties"].items():
        inner, inner_path, heading = _unwrap(key, f"{path}.{name}".lstrip("."))
        if "properties" in inner:
            words = [each["description"] for each in (key, inner) if "description" in each]
            below += [f".SS {escape(heading)}", paragraphs(" ".join(dict.fromkeys(words)))]
            below += _table(inner, inner_path)
            continue
        facts = [_type(key), *["required"] * (name in table.get("required", ()))]
        facts += [f"default {json.dumps(key['default'])}"] if "default" in key else []
        yield item(f"{bold(name)} ({escape('; '.join(facts))})", key.get("description", ""))
    yield from below


def _unwrap(key: Json, path: str) -> tuple[Json, str, str]:
    """What a table of tables or a list holds, its path, and its heading in TOML."""
    if isinstance(named := key.get("additionalProperties"), dict):
        return _unwrap(named, f"{path}.NAME")
    return (key["items"], path, f"[[{path}]]") if "items" in key else (key, path, f"[{path}]")


def _type(key: Json) -> str:
    if "anyOf" in key:
        return " or ".join(map(_type, key["anyOf"]))
    if "enum" in key:
        return " | ".join(map(json.dumps, key["enum"]))
    if "items" in key:
        return f"list of {_type(key['items'])}"
    if key["type"] == "object":
        return f"table of {_type(key['additionalProperties'])}"
    limits = [
        f" {word} {key[limit]}" for limit, word in (("minimum", "from"), ("maximum", "to")) if limit in key
    ]
    return f"{key.get('title', key['type'])}{''.join(limits)}"
