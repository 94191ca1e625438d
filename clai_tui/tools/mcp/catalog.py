"""What a server offers, in a form that every provider takes."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from clai_tui.protocol.mcp import McpToolInfo

_LONGEST_NAME = 64
_LONGEST_SERVER = 32
_SAFE = re.compile(r"[A-Za-z0-9_-]+")
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_ALTERNATIVES = ("anyOf", "oneOf")
_SCHEMA_LISTS = (*_ALTERNATIVES, "allOf", "prefixItems")
_SCHEMA_TABLES = ("properties", "$defs", "definitions", "patternProperties")
_DEEPEST = 40


class Catalog(Struct, frozen=True):
    tools: tuple[McpToolInfo, ...] = ()
    read_only: frozenset[str] = frozenset()
    instructions: str = ""
    has_resources: bool = False
    has_prompts: bool = False


@lru_cache(maxsize=256)
def safe_name(server: str) -> str:
    """Never with `__` in it, so a tool's alias says which server it belongs to."""
    if re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", server) and len(server) <= _LONGEST_SERVER:
        return server
    return f"{re.sub('[^A-Za-z0-9]+', '-', server)[: _LONGEST_SERVER - 9]}-{_digest(server)}"


def alias(server: str, tool: str) -> str:
    """Depends on nothing but the two names, so it is the same whatever else is listed."""
    name = f"{safe_name(server)}__{tool}"
    if _SAFE.fullmatch(name) and len(name) <= _LONGEST_NAME:
        return name
    return f"{re.sub('[^A-Za-z0-9_-]', '_', name)[: _LONGEST_NAME - 9]}_{_digest(tool)}"


def server_of(name: str, servers: Iterable[str]) -> str | None:
    """For a tool's alias or its real `SERVER__TOOL`."""
    fitting = (server for server in servers if name.startswith((f"{server}__", f"{safe_name(server)}__")))
    return max(fitting, key=len, default=None)


def normalised(schema: Any) -> dict[str, Any]:
    """One object at the root, with no alternatives there. Raises ValueError if it cannot be."""
    if not isinstance(schema, dict):
        raise ValueError("its schema is not an object")
    root: dict[str, Any] = _tidied(schema, 0)
    _check(json.dumps(root))
    flat = _flattened(root, root, 0)
    if bad := next((key for key in flat["properties"] if not _PROPERTY.fullmatch(key)), None):
        raise ValueError(f'providers refuse the argument name "{bad[:80]}"')
    return flat


@lru_cache(maxsize=512)
def _check(schema: str) -> None:
    """Remembered, since each takes milliseconds, and a server lists them all again whenever it starts."""
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError

    try:
        Draft202012Validator.check_schema(json.loads(schema), format_checker=FormatChecker(()))
    except SchemaError as error:
        raise ValueError(f"its schema is not valid at {error.json_path}: {error.message[:200]}") from error


def _tidied(schema: Any, depth: int) -> Any:
    """Older drafts' forms become today's, and an array says what it holds, as some providers insist."""
    if not isinstance(schema, dict):
        return schema
    if depth > _DEEPEST:
        raise ValueError(f"its schema is nested more than {_DEEPEST} deep")
    tidy = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    if not str(tidy.get("$ref", "#")).startswith("#"):
        raise ValueError("its schema refers to another document")
    if isinstance(tidy.get("items"), list):
        tidy["prefixItems"] = tidy.pop("items")
    if tidy.get("type") == "array":
        tidy.setdefault("items", {})
    for key, value in list(tidy.items()):
        if key in ("items", "additionalProperties", "not"):
            tidy[key] = _tidied(value, depth + 1)
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            tidy[key] = [_tidied(inner, depth + 1) for inner in value]
        elif key in _SCHEMA_TABLES and isinstance(value, dict):
            tidy[key] = {name: _tidied(inner, depth + 1) for name, inner in value.items()}
        elif key in ("required", "exclusiveMinimum", "exclusiveMaximum") and isinstance(value, bool | None):
            del tidy[key]
    return tidy


def _flattened(schema: Any, root: dict[str, Any], depth: int) -> dict[str, Any]:
    """Takes all that any alternative takes. The server checks the rest."""
    if depth > 3:
        raise ValueError("its schema has too many levels of alternatives")
    kinds = schema.get("type", "object") if isinstance(schema, dict) else ""
    if "object" not in kinds:
        raise ValueError("its arguments are not an object")
    dropped = (*_ALTERNATIVES, "allOf", "$ref", "not", "enum", "const")
    flat = {key: value for key, value in schema.items() if key not in dropped}
    properties, required = dict(schema.get("properties", {})), list(schema.get("required", ()))
    groups = [schema[key] for key in _ALTERNATIVES if key in schema]
    groups += [[part] for part in schema.get("allOf", ())]
    groups += [[_target(schema["$ref"], root)]] if "$ref" in schema else []
    for group in groups:
        branches = [_flattened(branch, root, depth + 1) for branch in group]
        for name in dict.fromkeys(name for branch in branches for name in branch["properties"]):
            forms = {repr(form): form for b in branches if (form := b["properties"].get(name)) is not None}
            first, *others = forms.values()
            properties.setdefault(name, {"anyOf": [first, *others]} if others else first)
        required += sorted(set.intersection(*(set(branch.get("required", ())) for branch in branches)))
    flat |= {"type": "object", "properties": properties}
    return flat | ({"required": list(dict.fromkeys(required))} if required else {})


def _target(reference: str, root: Any) -> Any:
    for key in reference.split("/")[1:]:
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
