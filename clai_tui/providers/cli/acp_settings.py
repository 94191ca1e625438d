"""Reads a CLI's own settings, which are never written, and links parts of them into its private folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from clai_tui.providers.base import ProviderError


def read_settings(file: Path, parse: Callable[[str], object]) -> dict[str, Any]:
    """Empty if the file is missing or blank."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        settings = parse(text) if text.strip() else {}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise ProviderError("request", f"{file} cannot be read: {error}") from error
    if not isinstance(settings, dict):
        raise ProviderError("request", f"{file} cannot be read: it does not hold an object.")
    return settings


def parse_jsonc(text: str) -> object:
    import pyjson5

    try:
        return pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        raise ValueError(error.message) from None  # the error itself quotes the settings, keys and all


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(target)
