"""Keeps clai's notes out of git: they hold prompts and replies, which `git add -A` would publish."""

from posixpath import dirname

from clai_tui.memory.vault import RULES_FILE, Vault
from clai_tui.protocol.errors import ClaiError

HEADING = "# The notes that clai writes. Empty this file to commit them.\n"
# By name, so that git still sees all that a project keeps in a memory/ of its own.
_RULES = f"{HEADING}/.gitignore\n????-??-??-??????-????????.md\n*-{'[0-9a-f]' * 10}*.md\n"


def keep_out_of_git(vault: Vault, note: str) -> None:
    """Even where there is no repository yet: an agent may make one and commit in the same command."""
    if not vault.create(RULES_FILE, _RULES) and _is_the_projects(vault):
        vault.create(f"{dirname(note)}/.gitignore", _RULES)


def _is_the_projects(vault: Vault) -> bool:
    try:
        rules = vault.read(RULES_FILE)
    except ClaiError:
        return True
    return bool(rules.strip()) and not rules.startswith(HEADING.strip())
