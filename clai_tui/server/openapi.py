"""The OpenAPI description, made from the protocol's types."""

import inspect
import sys
from collections.abc import Iterable
from typing import Any

import msgspec

from clai_tui.protocol.commands import Call, Command, WaitRun
from clai_tui.protocol.events import Event
from clai_tui.protocol.field_docs import field_docs
from clai_tui.protocol.hosts import HOST_HEADER, LOCAL
from clai_tui.protocol.runs import Run
from clai_tui.protocol.version import VERSION

Json = dict[str, Any]
_ERROR = {"$ref": "#/components/responses/Error"}
_WAIT = {
    "name": "wait",
    "in": "query",
    "description": "Answer once the run has ended.",
    "schema": {"type": "boolean", "default": False},
}
_HOST = {
    "name": HOST_HEADER,
    "in": "header",
    "description": f'The host that answers, or "{LOCAL}". Without it, the names in the command decide.',
    "schema": {"type": "string"},
}
_ON_WEBSOCKET = "Also a WebSocket at this path, with the fields in the query and one event a message."


class Error(msgspec.Struct):
    error: str


def describe(calls: Iterable[type[Call]]) -> Json:
    calls = sorted(calls, key=lambda call: call.route())
    replies = [call.reply_type() if issubclass(call, Command) else Event for call in calls]
    (error, *schemas), components = msgspec.json.schema_components(
        [Error, *calls, *replies], ref_template="#/components/schemas/{name}"
    )
    _describe_fields(components)
    paths = {
        call.route(): {"post": _operation(call, body, reply)}
        for call, body, reply in zip(calls, schemas, schemas[len(calls) :], strict=False)
    }
    paths["/metrics"] = _get("get_metrics", "Prometheus metrics.", "text/plain", "string")
    paths["/openapi.json"] = _get("get_openapi_file", "This description.", "application/json", "object")
    return {
        "openapi": "3.1.0",
        "info": {"title": "clai", "version": VERSION, "description": "The Unix socket needs no token."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "parameters": {"Host": _HOST},
            "responses": {"Error": {"description": "A refusal or failure.", **_content(error)}},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(call: type[Call], body: Json, reply: Json) -> Json:
    words = inspect.cleandoc(call.__doc__ or "")
    parameters: list[Json] = [{"$ref": "#/components/parameters/Host"}]
    operation = {
        "operationId": call.route().rpartition("/")[2],
        "description": words,
        "security": [{"token": [call.access]}],
        "requestBody": {"required": any(f.required for f in msgspec.structs.fields(call)), **_content(body)},
    }
    if not issubclass(call, Command):
        operation["description"] = f"{words}\n\n{_ON_WEBSOCKET}"
        success = {"description": "One event a line.", **_content(reply, "application/x-ndjson")}
    else:
        success = {"description": "Done.", **_content(reply)}
        if call.reply_type() is Run and call is not WaitRun:
            parameters.insert(0, _WAIT)
    return operation | {"parameters": parameters, "responses": {"200": success, "default": _ERROR}}


def _get(name: str, words: str, media_type: str, kind: str) -> Json:
    success = {"description": words, **_content({"type": kind}, media_type)}
    responses = {"200": success, "default": _ERROR}
    return {"get": {"operationId": name, "security": [{"token": ["read"]}], "responses": responses}}


def _content(schema: Json, media_type: str = "application/json") -> Json:
    return {"content": {media_type: {"schema": schema}}}


def _describe_fields(components: Json) -> None:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("clai_tui.protocol.")]
    for module in modules:
        for name, struct in inspect.getmembers(module, inspect.isclass):
            properties = components.get(name, {}).get("properties", {})
            for field, words in field_docs(struct).items():
                if field in properties:
                    properties[field]["description"] = words
