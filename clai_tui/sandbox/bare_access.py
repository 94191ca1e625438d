"""An access that holds the paths named and nothing else, for programs of clai's own."""

import os
import sys
from collections.abc import Collection

from clai_tui.sandbox import protected
from clai_tui.sandbox.access import Access, Level, Rule, nearest
from clai_tui.sandbox.pathwalk import resolve
from clai_tui.sandbox.toolchains import SYSTEM_FOLDERS

_NOT_NEEDED = ("/etc", "/opt")


def python_needs() -> list[str]:
    """To start, without any package."""
    return [
        *(folder for folder in SYSTEM_FOLDERS if folder not in _NOT_NEEDED),
        "/etc/ld.so.cache",
        protected.interpreter(),
        *(f"{sys.base_prefix}/{name}" for name in ("lib", sys.platlibdir, "Python")),
    ]


def bare_access(read: Collection[str], write: Collection[str] = ()) -> Access:
    levels, links = dict[str, Level](), dict[str, str]()
    for level, paths in ((Level.READ, read), (Level.WRITE, write)):
        for path in filter(os.path.exists, paths):
            resolved, followed = resolve(path)
            levels[resolved] = level
            links |= followed
    return Access(
        folder="/",
        home="/",
        tmp="/tmp",
        rules={path: Rule(level) for path, level in sorted(levels.items())},
        guards={},
        links={link: target for link, target in links.items() if not nearest(levels, link)},
        fixed_links=frozenset(),
        absent=frozenset(),
        notices=(),
    )
