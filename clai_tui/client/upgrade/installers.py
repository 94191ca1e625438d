"""The command that replaces this installation, by the records of the installer that made it."""

import json
import os
import shutil
import site
import sys
import tomllib
from importlib.metadata import Distribution
from pathlib import Path
from typing import NamedTuple

from clai_tui.client.upgrade.sources import DISTRIBUTION
from clai_tui.protocol.errors import UsageError


class Install(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    """Points the installer at this installation, wherever it would put a new one."""


def plan(installed: Distribution, url: str, scratch: Path) -> Install:
    # With a URL, no installer looks the name up in an index.
    requirement, prefix = f"{DISTRIBUTION} @ {url}", Path(sys.prefix)
    if not os.access(folder := str(installed.locate_file("")), os.W_OK):
        raise UsageError(f"You cannot write to {folder}. Run `clai upgrade` as the user who installed clai.")
    if (receipt := prefix / "uv-receipt.toml").exists():
        return _uv_tool(receipt, requirement, scratch)
    if (metadata := prefix / "pipx_metadata.json").exists():
        suffix = json.loads(metadata.read_text())["main_package"].get("suffix")
        command = [
            _find("pipx"),
            "install",
            "--force",
            *([f"--suffix={suffix}"] if suffix else []),
            requirement,
        ]
        return Install(command, {"PIPX_HOME": str(prefix.parents[1])})
    match (installed.read_text("INSTALLER") or "").strip():
        case "uv":
            options = ["--python", sys.executable, "--reinstall-package", DISTRIBUTION]
            return Install([_find("uv"), "pip", "install", *options, requirement], {})
        case "pip":
            options = ["--user"] if site.ENABLE_USER_SITE and folder == site.getusersitepackages() else []
            return Install(
                [sys.executable, "-P", "-m", "pip", "install", "--upgrade", *options, requirement], {}
            )
        case other:
            raise UsageError(
                f"This clai was installed by {other or 'an unknown program'}; upgrade it with that."
            )


def _uv_tool(receipt: Path, requirement: str, scratch: Path) -> Install:
    tool = tomllib.loads(receipt.read_text())["tool"]
    python = getattr(sys, "_base_executable", sys.executable)
    command = [_find("uv"), "tool", "install", "--python", python, "--reinstall-package", DISTRIBUTION]
    # uv forgets what it is not told again.
    for extra in tool["requirements"][1:]:
        if extra.keys() - {"name", "specifier"}:
            raise UsageError(f"This clai was installed with {extra['name']}; repeat that `uv tool install`.")
        command += ["--with", extra["name"] + extra.get("specifier", "")]
    if excludes := tool.get("excludes"):
        (scratch / "excludes.txt").write_text("\n".join(excludes))
        command += ["--excludes", str(scratch / "excludes.txt")]
    programs = Path(tool["entrypoints"][0]["install-path"]).parent
    return Install(
        [*command, requirement], {"UV_TOOL_DIR": str(receipt.parents[1]), "UV_TOOL_BIN_DIR": str(programs)}
    )


def _find(program: str) -> str:
    if not (path := shutil.which(program)):
        raise UsageError(f"This clai was installed with {program}, which is not on PATH.")
    return path
