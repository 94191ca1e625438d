"""JSON Schemas of the TOML files, made from their types."""

import inspect
from typing import Any

import msgspec
from msgspec import inspect as types

from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.values import Settings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.protocol.field_docs import field_docs

Json = dict[str, Any]
FILES: dict[str, tuple[str, type[Settings]]] = {
    "config": ("config.toml", HomeSettings),
    "workspace": ("workspace.toml", WorkspaceSettings),
    "agent": ("agents/NAME.toml", AgentSettings),
}
_DURATION = {"title": "duration", "type": "string", "pattern": r"^\s*(\d+(\.\d+)?\s*[dhmsDHMS]\s*)+$"}
_SCALARS: dict[type, Json] = {
    types.BoolType: {"type": "boolean"},
    types.IntType: {"type": "integer"},
    types.FloatType: {"type": "number"},
    types.StrType: {"type": "string"},
    types.DateTimeType: {"title": "date and time", "type": "string"},
    types.CustomType: _DURATION,
}
_LIMITS = {"ge": "minimum", "le": "maximum", "min_length": "minItems"}


def schema_of(kind: str) -> Json:
    """In draft 7, which TOML editors know best. TOML has no null, so an optional key is only left out."""
    title, model = FILES[kind]
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, "title": title, **_describe(types.type_info(model))}


def _describe(kind: types.Type) -> Json:
    limits = {key: limit for name, key in _LIMITS.items() if (limit := getattr(kind, name, None)) is not None}
    match kind:
        case types.StructType():
            return _table(kind)
        case types.DictType():
            return {"type": "object", "additionalProperties": _describe(kind.value_type)}
        case types.VarTupleType():
            return {"type": "array", "items": _describe(kind.item_type), **limits}
        case types.LiteralType():
            return {"enum": list(kind.values)}
        case types.UnionType():
            choices = [_describe(each) for each in kind.types if not isinstance(each, types.NoneType)]
            return choices[0] if len(choices) == 1 else {"anyOf": choices}
    return _SCALARS[type(kind)] | limits


def _table(kind: types.StructType) -> Json:
    docs, properties = field_docs(kind.cls), {}
    for field in kind.fields:
        key = properties[field.encode_name] = _describe(field.type)
        if words := " ".join(filter(None, (docs.get(field.name), key.get("description")))):
            key["description"] = words
        if _is_worth_showing(field.default, key):
            key["default"] = msgspec.to_builtins(field.default, enc_hook=str)
    table: Json = {"type": "object", "properties": properties, "additionalProperties": False}
    if required := [field.encode_name for field in kind.fields if field.required]:
        table["required"] = required
    return table | ({"description": inspect.cleandoc(kind.cls.__doc__)} if kind.cls.__doc__ else {})


def _is_worth_showing(default: object, key: Json) -> bool:
    """A default below the minimum stands for one that is worked out later."""
    if default in (msgspec.NODEFAULT, None, "", ()) or isinstance(default, Settings):
        return False
    return not (isinstance(default, int) and default < key.get("minimum", default))
