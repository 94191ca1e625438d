"""The TOML files and stored secrets."""

from typing import Any

from clai_tui.protocol import commands
from clai_tui.server.context import Context


def get_settings(context: Context, command: commands.GetSettings) -> dict[str, Any]:
    return context.runtime.config.read(command.file)


def edit_settings(context: Context, command: commands.EditSettings) -> None:
    context.runtime.config.edit(command.file, command.changes)


async def store_secret(context: Context, command: commands.StoreSecret) -> str:
    where = await context.runtime.secrets.store(command.name, command.value)
    context.runtime.known_secrets.changed()
    return where


async def delete_secret(context: Context, command: commands.DeleteSecret) -> None:
    await context.runtime.secrets.delete(command.name)


def list_secrets(context: Context, command: commands.ListSecrets) -> list[str]:
    return context.runtime.secrets.names()
