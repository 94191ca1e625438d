"""Folders that programs fill, which walks through a workspace pass over."""

NEVER_SEARCHED = frozenset({".git", ".venv", "node_modules", "__pycache__"})
TOOL_FOLDERS = NEVER_SEARCHED | frozenset(
    {
        ".hg",
        ".svn",
        "venv",
        ".tox",
        ".cache",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".gradle",
        ".next",
    }
)
