"""Hides secrets in what a server lists and answers."""

from typing import Any

import msgspec

from clai_tui.config.masking import Masker
from clai_tui.protocol.plain_text import storable


def masked[T](value: T, masker: Masker) -> T:
    """With the secrets hidden in every text, however deep. Few hold any, which one look at the JSON tells."""
    encode = msgspec.json.encode
    whole = encode(value) if masker.secrets else b""
    if any(encode(storable(secret))[1:-1] in whole for secret in masker.secrets):
        value = _masked(value, masker)
    return value


def _masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, str):
        return masker.mask(value)
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, masker) for item in value)
    if isinstance(value, dict):
        return {_masked(key, masker): _masked(item, masker) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        fields = {k: v for k, v in msgspec.structs.asdict(value).items() if k not in ("name", "tool")}
        return msgspec.structs.replace(value, **{k: _masked(v, masker) for k, v in fields.items()})
    return value
