"""A server's form, as questions in the inbox: one for each field."""

import math
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from clai_tui.protocol.inbox import Need, Request

Ask = Callable[[Need], Awaitable[Request]]
Action = Literal["accept", "decline", "cancel"]

_MOST_FIELDS = 20
_LONGEST_TEXT = 4000
_TRIES = 3
_YES, _NO = ("yes", "y", "true"), ("no", "n", "false")
_DEFAULT, _SKIP, _ALL_DEFAULTS = "default", "skip", "all defaults"


async def fill_in(
    server: str, message: str, schema: dict[str, Any], ask: Ask
) -> tuple[Action, dict[str, Any]]:
    """A denial declines, and no answer cancels."""
    fields: dict[str, Any] = schema.get("properties") or {}
    required = set(schema.get("required") or ())
    if len(fields) > _MOST_FIELDS:
        return "decline", {}
    heading = f"{server} asks: {message[:_LONGEST_TEXT]}"
    values: dict[str, Any] = {}
    pending = list(fields.items()) or [("", {"type": "boolean"})]
    while pending:
        name, field = pending[0]
        options = [*(("yes", "no") if field.get("type") == "boolean" else _choices(field))]
        if name and ("default" in field or name not in required):
            options.append(_DEFAULT if "default" in field else _SKIP)
        if len(pending) > 1 and all("default" in f or n not in required for n, f in pending):
            options.append(_ALL_DEFAULTS)
        mistake = ""
        for _ in range(_TRIES):
            summary = "\n".join(filter(None, (heading, name and _label(name, field), mistake)))
            request = await ask(Need(kind="question", summary=summary, options=tuple(options)))
            if not request.granted:
                return "decline" if request.status == "denied" else "cancel", {}
            answer = request.answer.strip()
            if (
                answer in options
                and answer in (_DEFAULT, _SKIP, _ALL_DEFAULTS)
                and answer not in _choices(field)
            ):
                settled = pending if answer == _ALL_DEFAULTS else pending[:1]
                values |= {n: f["default"] for n, f in settled if "default" in f}
                pending = pending[len(settled) :]
                break
            try:
                values[name] = _value(answer, field)
            except ValueError as error:
                mistake = f'"{answer[:80]}" does not fit: {error}.'
            else:
                pending.pop(0)
                break
        else:
            return "cancel", {}
    if not fields:
        return "accept" if values[""] else "decline", {}
    return "accept", values


def _label(name: str, field: dict[str, Any]) -> str:
    label = ": ".join(str(part) for part in (field.get("title") or name, field.get("description")) if part)
    hints = ["several, with commas"] if field.get("type") == "array" else []
    hints += [f"default: {field['default']}"] if "default" in field else []
    return (label + (f" ({'; '.join(hints)})" if hints else ""))[:_LONGEST_TEXT]


def _choices(field: dict[str, Any]) -> dict[str, Any]:
    """Each value, by the title that a person sees."""
    field = field.get("items") or field
    titled = field.get("oneOf") or field.get("anyOf") or ()
    plain = {str(value): value for value in field.get("enum") or ()}
    return plain | {str(one.get("title") or one["const"]): one["const"] for one in titled if "const" in one}


def _value(answer: str, field: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator

    kind, choices = field.get("type"), _choices(field)
    value: Any = choices.get(answer, answer)
    if kind == "array":
        value = [choices.get(word.strip(), word.strip()) for word in answer.split(",")]
    elif kind == "boolean":
        if answer.lower() not in (*_YES, *_NO):
            raise ValueError("answer yes or no")
        value = answer.lower() in _YES
    elif kind in ("integer", "number"):
        try:
            value = int(answer) if answer.lstrip("+-").isdigit() else float(answer)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError("it must be a number")
    # A pattern could take for ever to match, and a reference could be fetched.
    limits = {k: v for k, v in field.items() if k in ("type", "minimum", "maximum", "minLength", "maxLength")}
    if error := next(Draft202012Validator(limits).iter_errors(value), None):
        raise ValueError(error.message)
    if choices and any(one not in choices.values() for one in (value if kind == "array" else [value])):
        raise ValueError(f"choose from {', '.join(choices)}")
    return value
