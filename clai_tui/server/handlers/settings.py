"""The TOML files and stored secrets."""

import math
from typing import Any

from clai_tui.config.masking import MASK
from clai_tui.config.redaction import masked, without_secrets
from clai_tui.protocol import commands
from clai_tui.protocol.errors import Forbidden, UsageError
from clai_tui.server.context import Context


def get_settings(context: Context, command: commands.GetSettings) -> dict[str, Any]:
    if command.as_written and context.token:
        raise Forbidden("No token may read settings as they are written: they may hold secrets.")
    table = context.runtime.config.read(command.file)
    if command.file.kind == "config" and not command.as_written:
        table = without_secrets(table)
    return masked(table, context.runtime.known_secrets.masker()) if context.token else table


def edit_settings(context: Context, command: commands.EditSettings) -> None:
    may_be_hidden = command.file.kind == "config" or context.token
    if may_be_hidden and any(MASK in str(change.value) for change in command.changes):
        raise UsageError(f"Not saved: {MASK} stands for a hidden value, and would overwrite it.")
    context.runtime.config.edit(command.file, [_with_inf(change) for change in command.changes])


def _with_inf(change: commands.Change) -> commands.Change:
    """JSON has no infinity, so "no cap" comes as text."""
    is_no_cap = change.path[:1] == ("budget",) and change.value == "inf"
    return commands.Change(change.path, math.inf, change.action) if is_no_cap else change


async def store_secret(context: Context, command: commands.StoreSecret) -> str:
    where = await context.runtime.secrets.store(command.name, command.value)
    context.runtime.known_secrets.changed()
    return where


async def delete_secret(context: Context, command: commands.DeleteSecret) -> None:
    await context.runtime.secrets.delete(command.name)


def list_secrets(context: Context, command: commands.ListSecrets) -> list[str]:
    return context.runtime.secrets.names()
