"""What a broad grant does not reach, because it would let an agent widen its own rights."""

import os
import site
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from clai_tui.config.paths import Paths
from clai_tui.config.skill_names import copies_folder
from clai_tui.sandbox.access import Guard, Level

PACKAGE = Path(__file__).resolve().parents[1]

CLAI_FOLDER = Guard(Level.NONE, "clai's own folder")
WORKSPACES = Guard(Level.NONE, "the folder of all workspaces")
OTHER_WORKSPACE = Guard(Level.NONE, "another workspace")
WORKSPACE_SETTINGS = Guard(Level.NONE, "a workspace's settings", final=True)
WORKSPACE_FILE = Guard(Level.NONE, "a workspace's settings", is_folder=False, final=True)
INSTRUCTIONS = Guard(Level.READ, "a workspace's instructions", is_folder=False)
SKILLS = Guard(Level.READ, "a skill, which an agent can only read, and only once attached", final=True)
SYSTEM = Guard(Level.READ, "a system folder")
PROGRAMS = Guard(Level.READ, "a folder on the operator's PATH")

_CLI_FOLDER = Guard(Level.NONE, "a coding CLI's login and settings")
_CLI_FILE = Guard(Level.NONE, _CLI_FOLDER.what, is_folder=False)
_MOVES_A_LOGIN = {
    **dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GROK_HOME"), ("", _CLI_FOLDER)),
    **dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), ("/opencode", _CLI_FOLDER)),
    **dict.fromkeys(("GROK_AUTH_PATH", "OPENCODE_CONFIG"), ("", _CLI_FILE)),
    "GEMINI_CLI_HOME": ("/.gemini", _CLI_FOLDER),
}

_START_UP_FILES = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"),
    *(".kshrc", ".cshrc", ".tcshrc", ".login", ".pam_environment", ".xprofile"),
)
_START_UP_FOLDERS = (".bashrc.d", ".config/fish", ".config/environment.d", ".config/autostart")
_SYSTEM_START_UP = ("/etc/systemd", "/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/zsh")


def helper_folder() -> Path:
    """Inside the package once installed from a wheel, beside it in a checkout."""
    installed = PACKAGE / "sandbox-helper"
    return installed if installed.is_dir() else PACKAGE.parent / "sandbox-helper"


@cache
def interpreter() -> str:
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def standing_guards(paths: Paths, home: str) -> dict[str, Guard]:
    """By unresolved path."""
    return dict(
        (
            *_installation(home),
            *_user_files(home),
            *_coding_clis(home),
            *_system_files(),
            *_clai_files(paths, home),
        )
    )


def _clai_files(paths: Paths, home: str) -> Iterator[tuple[str, Guard]]:
    # The default home may hold a second runtime, beside the one under CLAI_HOME.
    mac = sys.platform == "darwin"
    for base in ("Library/Application Support",) if mac else (".config", ".local/share", ".local/state"):
        yield f"{home}/{base}/clai-tui", CLAI_FOLDER
    yield str(paths.config), CLAI_FOLDER
    yield str(paths.data), CLAI_FOLDER
    yield str(paths.workspaces), WORKSPACES
    yield str(copies_folder(paths)), SKILLS
    yield str(paths.state), Guard(Level.NONE, "clai's secrets, history and socket", final=True)
    for file in (paths.config_file, paths.agents, *paths.agents.glob("*.toml")):
        if file.is_symlink():
            yield str(file), Guard(Level.NONE, "clai's settings", is_folder=file == paths.agents)


def _installation(home: str) -> Iterator[tuple[str, Guard]]:
    guard = Guard(Level.READ, "clai's installation")
    folders = [sys.prefix, sys.base_prefix, PACKAGE, PACKAGE.parent, helper_folder()]
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    folders += [f for f in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(f)]
    for folder in folders:
        yield str(folder), guard
    for program in (sys.executable, f"{home}/.local/bin/clai", f"{home}/.local/bin/clai-tui"):
        if os.path.lexists(program):
            yield program, Guard(Level.READ, guard.what, is_folder=False)


def _user_files(home: str) -> Iterator[tuple[str, Guard]]:
    for folder in {home, os.environ.get("ZDOTDIR") or home}:
        for name in _START_UP_FILES:
            if folder == home or name.startswith(".z"):
                yield f"{folder}/{name}", Guard(Level.NONE, "a shell start-up file", is_folder=False)
    for name in _START_UP_FOLDERS:
        yield f"{home}/{name}", Guard(Level.NONE, "a folder of start-up files")
    yield f"{home}/.ssh", Guard(Level.NONE, "SSH's keys and settings")
    yield f"{home}/.gitconfig", Guard(Level.READ, "git's config", is_folder=False)
    yield f"{home}/.config/git", Guard(Level.READ, "git's config")

    services, keyrings = Guard(Level.NONE, "the user's services"), Guard(Level.NONE, "the user's keyring")
    if sys.platform == "darwin":
        yield f"{home}/Library/LaunchAgents", services
        yield f"{home}/Library/Keychains", keyrings
    for config in {f"{home}/.config", os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"}:
        yield f"{config}/systemd", services
    for data in {f"{home}/.local/share", os.environ.get("XDG_DATA_HOME") or f"{home}/.local/share"}:
        yield f"{data}/systemd", services
        yield f"{data}/keyrings", keyrings
        yield f"{data}/python_keyring", keyrings


def _coding_clis(home: str) -> Iterator[tuple[str, Guard]]:
    """They run outside the sandbox, on what these hold."""
    for name in (".claude", ".codex", ".gemini", ".grok", ".opencode"):
        yield f"{home}/{name}", _CLI_FOLDER
    for base in (".config", ".local/share", ".cache"):
        yield f"{home}/{base}/opencode", _CLI_FOLDER
    yield f"{home}/.claude.json", _CLI_FILE
    yield from moved_logins(os.environ)


def moved_logins(variables: Mapping[str, str]) -> Iterator[tuple[str, Guard]]:
    """Where these variables send a coding CLI for its login and settings."""
    for variable, (below, guard) in _MOVES_A_LOGIN.items():
        if os.path.isabs(moved := variables.get(variable, "")):
            yield moved + below, guard


def _system_files() -> Iterator[tuple[str, Guard]]:
    for path in filter(os.path.exists, _SYSTEM_START_UP):
        yield path, Guard(Level.READ, "the system's start-up files", os.path.isdir(path))
    # ssh refuses a config whose owner is not mapped into the sandbox.
    if os.path.isdir("/etc/ssh"):
        yield "/etc/ssh", Guard(Level.NONE, "SSH's keys and settings")
    if os.geteuid() == 0:
        yield from root_only("/etc")


def root_only(folder: str) -> Iterator[tuple[str, Guard]]:
    """What an ordinary user could not read below `folder`."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.is_symlink():
                    continue
                if not entry.stat().st_mode & stat.S_IROTH:
                    yield entry.path, Guard(Level.NONE, "readable only by root", entry.is_dir())
                elif entry.is_dir():
                    yield from root_only(entry.path)
