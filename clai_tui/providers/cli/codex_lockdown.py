"""The settings that turn off Codex's own tools, and the check that they hold."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from clai_tui.config.disk import replace_file
from clai_tui.providers.base import ProviderError
from clai_tui.providers.cli.driver import CALL_TIMEOUT_SECONDS, SERVER, TOKEN_VARIABLE, BridgeAddress
from clai_tui.providers.cli.launcher import Launcher

_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "apps", "plugins", "hooks"),
    *("multi_agent", "multi_agent_v2", "goals", "image_generation", "browser_use", "computer_use"),
    *("sleep_tool", "tool_suggest", "skill_mcp_dependency_install", "code_mode", "code_mode_only"),
    *("memories", "request_permissions_tool", "unbounded_connection_retries"),
)
SETTINGS: dict[str, object] = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",  # with full access, Codex saves the folder as trusted in the user's settings
    "web_search": "disabled",
    "notify": [],
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "include_permissions_instructions": False,  # they would tell the model that it cannot write
    "tool_output_token_limit": 100_000,
    "agents.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "analytics.enabled": False,
    "feedback.enabled": False,
    "check_for_update_on_startup": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "tool_mode": "direct",
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "multi_agent_version": None,
}
_CATALOG_SECONDS = 3600
"""Behind a version manager's shim, an update leaves no trace on the program."""


class _Catalog(msgspec.Struct):
    models: list[dict[str, Any]]


async def arguments(launcher: Launcher) -> list[str]:
    settings = {**SETTINGS, "model_catalog_json": str(await _catalog(launcher))}
    if launcher.key:
        settings["cli_auth_credentials_store"] = "ephemeral"  # or the key would replace the user's login
    return ["app-server", *launcher.settings.args, *as_options(settings)]


def as_options(settings: dict[str, object]) -> list[str]:
    pairs = (("-c", f"{key}={msgspec.json.encode(value).decode()}") for key, value in settings.items())
    return [word for pair in pairs for word in pair]


def mcp_servers(config: dict[str, Any], bridge: BridgeAddress | None) -> tuple[str, dict[str, Any]]:
    """The bridge's name, and a thread's servers: the bridge, with each of the user's own turned off."""
    servers: dict[str, Any] = {name: {"enabled": False} for name in config.get("mcp_servers") or ()}
    name = SERVER
    while name in servers:  # tables of one name are merged, and `clai mcp serve` is often called this
        name += "x"
    if bridge:
        servers[name] = {
            "url": bridge.url,
            "bearer_token_env_var": TOKEN_VARIABLE,
            "required": True,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": CALL_TIMEOUT_SECONDS,
        }
    return name, servers


def skills(listed: list[dict[str, Any]]) -> list[dict[str, object]]:
    """Each of the user's skills turned off, or `$name` in a prompt would read it."""
    return [{"path": skill["path"], "enabled": False} for folder in listed for skill in folder["skills"]]


def features_left_on(features: list[dict[str, Any]]) -> list[str]:
    """An administrator's settings outrank ours. `unified_exec` only says which shell tool there would be."""
    on = {feature["name"] for feature in features if feature["enabled"]}
    return sorted(on.intersection(_FEATURES_OFF) - {"unified_exec"})


async def _catalog(launcher: Launcher) -> Path:
    """`apply_patch` and the JavaScript `exec` have no switch: they come with each model's description."""
    file = launcher.scratch.parent / "models.json"
    with suppress(OSError):
        installed = os.stat(shutil.which(launcher.command) or launcher.command).st_ctime
        if file.stat().st_mtime > max(installed, time.time() - _CATALOG_SECONDS):
            return file
    printed = await launcher.output(["debug", "models", "--bundled"])
    try:
        models = msgspec.json.decode(printed, type=_Catalog).models
        catalog = _Catalog([model | _WITHOUT_TOOLS for model in models])
        replace_file(file, msgspec.json.encode(catalog))
    except msgspec.DecodeError:
        raise launcher.lockdown_failed(f"It does not describe its models: {printed.strip()[:300]}") from None
    except OSError as error:
        raise ProviderError("server", f"{file} cannot be written: {error.strerror}") from error
    return file
