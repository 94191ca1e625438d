"""What skills are called, and where agents find those that are attached to them."""

import re
from pathlib import Path
from unicodedata import normalize

from clai_tui.config.paths import Paths


def slug(name: str) -> str:
    """Published skills have names like "SOW Workflow" and "ops:deploy"."""
    words = re.findall(r"[^\W_]+", normalize("NFKC", name).casefold())
    return "-".join(words)[:64].encode()[:120].decode(errors="ignore")


def canonical(attached: str) -> str:
    """`NAME` or `SOURCE/NAME`, however it was typed."""
    return "/".join(map(slug, attached.split("/", 1)))


def copies_folder(paths: Paths) -> Path:
    return paths.data / "attached-skills"


def copy_of(paths: Paths, attached: str) -> Path:
    return copies_folder(paths) / (canonical(attached).replace("/", "_") or "_")
