"""Value types shared by the settings."""

import re
from dataclasses import dataclass

from msgspec import Struct

_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class BadValue(ValueError):
    """Raised from `__post_init__`, so that the error can name the line of `key`."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Duration(float):
    """Seconds, written as `90s`, `15m`, `2h`, `1d` or `1h30m`."""

    @classmethod
    def parse(cls, text: str) -> Duration:
        compact = "".join(text.lower().split())
        if not re.fullmatch(r"(\d{1,9}(\.\d+)?[dhms])+", compact):
            raise ValueError(f'"{text}" is not a duration; write it like "90s", "15m", "2h" or "1d"')
        return cls(sum(float(n) * _UNIT_SECONDS[unit] for n, unit in re.findall(r"([\d.]+)(\w)", compact)))

    def __str__(self) -> str:
        unit = next((u for u, seconds in _UNIT_SECONDS.items() if self % seconds == 0), "s")
        return f"{self / _UNIT_SECONDS[unit]:.12g}{unit}"


@dataclass(frozen=True)
class ModelName:
    provider: str
    model: str

    @classmethod
    def parse(cls, text: str) -> ModelName:
        provider, _, model = text.partition(":")
        if not provider or not model:
            raise ValueError(f'"{text}" is not a model; write provider:model, such as "local:qwen3:8b"')
        return cls(provider, model)

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"
