"""`glob` and `grep`."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from clai_tui.sandbox.access import Level
from clai_tui.tools.base import Arguments, Output, ToolError
from clai_tui.tools.files_view import FileTool, FileView

if TYPE_CHECKING:
    import regex

SEARCH_SECONDS = 30
_BLOCK = 1 << 20
_LONGEST_LINE = 500
_LARGEST_PATTERN = 500_000
Limit = Annotated[int, Meta(ge=1, le=2000)]
Pattern = Annotated[str, Meta(min_length=1, max_length=10_000)]


class Globbing(Arguments, frozen=True):
    pattern: Pattern
    path: Annotated[str, Meta(description="The folder to start from.")] = "."
    limit: Limit = 200


class Glob(FileTool[Globbing]):
    name = "glob"
    description = "List files and folders by a pattern, such as * or src/**/*.{py,md} or /var/log/*.log."
    arguments = Globbing
    concurrent = True

    def work(self, arguments: Globbing, view: FileView) -> Output:
        *folders, last = arguments.pattern.rstrip("/").split("/")
        fixed = next((n for n, name in enumerate(folders) if re.search(r"[*?\[{]", name)), len(folders))
        start = "".join(f"{name}/" for name in folders[:fixed])
        start = start if start.startswith("~/") else os.path.join(arguments.path, start)
        pattern = "/".join([*folders[fixed:], last])
        found = _matching(view, view.resolve(start, Level.READ), pattern, time.monotonic() + SEARCH_SECONDS)
        return _listed((view.shown(path) + "/" * is_folder for path, is_folder in found), arguments.limit)


class Grepping(Arguments, frozen=True):
    pattern: Pattern
    path: Annotated[str, Meta(description="A file, or a folder to search.")] = "."
    glob: Annotated[str, Meta(description="Only files that match this, such as *.log.")] = "*"
    ignore_case: bool = False
    limit: Limit = 200


class Grep(FileTool[Grepping]):
    name = "grep"
    description = "Find the lines of text files that match a regular expression, as path:line:text."
    arguments = Grepping
    concurrent = True

    def work(self, arguments: Grepping, view: FileView) -> Output:
        import regex  # unlike `re`, it can time out and lets other threads run

        _check_size(arguments.pattern)
        try:
            pattern = regex.compile(arguments.pattern, regex.M | (regex.I if arguments.ignore_case else 0))
        except (regex.error, RecursionError) as error:
            raise ToolError(f"Bad pattern: {error}.") from error
        root, deadline = view.resolve(arguments.path, Level.READ), time.monotonic() + SEARCH_SECONDS

        def in_folder() -> Iterator[str]:
            for path, is_folder in _matching(view, root, f"**/{arguments.glob}", deadline):
                with suppress(ToolError, PermissionError, FileNotFoundError):
                    if not is_folder and not os.path.islink(view.access.source(path)):
                        yield from _hits(view, path, pattern, deadline)

        is_folder = os.path.isdir(view.access.source(root))
        return _listed(in_folder() if is_folder else _hits(view, root, pattern, deadline), arguments.limit)


def _check_size(pattern: str) -> None:
    """`regex` writes each repeat out, so a short pattern can take gigabytes. This errs on the large side."""
    if "\n" in pattern and re.search(r"\(\?[\w-]*x", pattern):  # its comments could hide a repeat
        raise ToolError("Bad pattern: write it on one line.")
    longest, copies = 1, 1
    for group, count in re.findall(r"(\)?)(?:\+|\{0*(\d{1,12}))", "".join(pattern.split())):
        if group:
            copies *= int(count or 1) + 1
        else:
            longest = max(longest, int(count or 1))
    if len(pattern) * longest * copies > _LARGEST_PATTERN:
        raise ToolError("Bad pattern: it repeats too much. Use smaller counts, or fewer repeated groups.")


def _matching(view: FileView, root: str, pattern: str, deadline: float) -> Iterator[tuple[str, bool]]:
    import regex
    from wcmatch import glob

    try:
        translated, _ = glob.translate(pattern or "*", flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    except Exception as error:  # too many brace expansions
        raise ToolError(f"Bad pattern: {error}.") from error
    matcher = regex.compile("|".join(translated))
    deepest = float("inf") if "**" in pattern else pattern.count("/") + 1
    for path, is_folder in view.walk(root, deepest):
        if matcher.match(path[len(root) :].lstrip("/"), timeout=_left(deadline), concurrent=True):
            yield path, is_folder


def _hits(view: FileView, path: str, pattern: regex.Pattern[str], deadline: float) -> Iterator[str]:
    """Searches after masking: a pattern must not probe a secret."""
    with view.open(path) as file:
        if b"\0" in file.read(8192):
            raise ToolError(f"{path} is binary.")
        file.seek(0)
        lines_before = 0
        for block in iter(partial(file.read, _BLOCK), b""):
            decoded = (block + file.readline(_BLOCK)).decode("utf-8-sig", "replace")
            text = view.masker.mask(decoded).replace("\r\n", "\n")
            for number, line in _matching_lines(text, pattern, deadline):
                yield f"{view.shown(path)}:{lines_before + number}:{line}"
            lines_before += text.count("\n")


def _matching_lines(text: str, pattern: regex.Pattern[str], deadline: float) -> Iterator[tuple[int, str]]:
    """Searching the whole text for candidates is many times faster than searching line by line."""
    number, start = 1, 0
    while start < len(text) and (
        near := pattern.search(text, start, timeout=_left(deadline), concurrent=True)
    ):
        if (first := text.rfind("\n", 0, near.start()) + 1) == len(text):
            return
        end = text.find("\n", near.start()) % (len(text) + 1)
        number += text.count("\n", start, first)
        line = text[first:end]
        if match := pattern.search(line, timeout=_left(deadline), concurrent=True):
            shown = max(0, min(match.start() - _LONGEST_LINE // 2, len(line) - _LONGEST_LINE))
            yield number, line[shown : shown + _LONGEST_LINE]
        number, start = number + 1, end + 1


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _listed(lines: Iterator[str], limit: int) -> Output:
    found: list[str] = []
    try:
        for line in lines:
            if len(found) == limit:
                return Output(
                    "\n".join([*found, f"[more than {limit} results; narrow the search or raise limit]"])
                )
            found.append(line)
    except TimeoutError:
        return Output(
            "\n".join([*found, f"[stopped after {SEARCH_SECONDS} seconds; narrow the search]"]), True
        )
    return Output("\n".join(found) or "No matches.")
