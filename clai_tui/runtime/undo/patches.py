"""Changes as text in git's format, safe to show, in bounded time and size."""

import time
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import takewhile

from clai_tui.config.masking import Masker
from clai_tui.protocol.changes import ChangeKind, FileChange
from clai_tui.protocol.plain_text import exact
from clai_tui.runtime.undo.archive import Archive
from clai_tui.runtime.undo.entries import Change
from clai_tui.runtime.undo.record import shown

LONGEST_PATCH = 1_000_000
LONGEST_IN_ALL = 5_000_000
_SECONDS = 3
_MOST_COMPARISONS = 3_000_000
_CONTEXT = 3


def describe(changes: Sequence[Change], archive: Archive, masker: Masker, patches: bool) -> list[FileChange]:
    deadline, room = time.monotonic() + _SECONDS, LONGEST_IN_ALL
    moves = _moves(changes)
    files = []
    for change in changes:
        path, patch = shown(change, masker), ""
        kind: ChangeKind = "modified" if change.before.mode else "added"
        if patches:
            lines = list(_heading(change, path))
            if other := moves.get(change.path):
                lines.append(f"moved {'from' if change.after.mode else 'to'} {shown(other, masker)}")
            elif room <= 0:
                lines.append("[left out for its length: name this path to see it]")
            elif change.before.digest != change.after.digest:
                lines += _cut(_body(change, path, archive, masker, deadline))
            patch = "".join("\t".join(map(exact, line.split("\t"))) + "\n" for line in lines)
            room -= len(patch)
        files.append(FileChange(path, kind if change.after.mode else "deleted", change.doubt or None, patch))
    return files


def hunks(old: list[str], new: list[str], deadline: float) -> Iterator[str]:
    """Lines end in their newline, if they have one."""
    head = max(0, _alike(old, new) - _CONTEXT)
    tail = max(0, _alike(old[head:][::-1], new[head:][::-1]) - 2 * _CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    for group in _HurriedMatcher(old, new, deadline).get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        yield f"@@ -{_range(head + first[1], head + last[2])} +{_range(head + first[3], head + last[4])} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if tag == "equal" else "-", old[old_start:old_end])
            if tag != "equal":
                yield from _marked("+", new[new_start:new_end])


class _HurriedMatcher(SequenceMatcher[str]):
    """Gives up on a stretch that would take long. That makes a diff longer, never wrong."""

    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str], deadline: float) -> None:
        super().__init__(None, old, new)
        self._old, self._deadline = old, deadline

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        comparisons = sum(len(self.b2j.get(line, ())) for line in self._old[alo:ahi])
        if comparisons > _MOST_COMPARISONS or time.monotonic() > self._deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _moves(changes: Sequence[Change]) -> dict[bytes, Change]:
    """For both ends of each move, the other end."""
    deleted = {c.before: c for c in changes if c.before.digest and not c.after.mode}
    moves: dict[bytes, Change] = {}
    for change in changes:
        if not change.before.mode and (source := deleted.pop(change.after, None)):
            moves |= {change.path: source, source.path: change}
    return moves


def _heading(change: Change, path: str) -> Iterator[str]:
    before, after = change.before, change.after
    yield f"diff --git a/{path} b/{path}"
    if not before.mode:
        yield f"new {'folder' if after.is_folder else 'file'} mode {after.mode:06o}"
    elif not after.mode:
        yield f"deleted {'folder' if before.is_folder else 'file'} mode {before.mode:06o}"
    elif before.mode != after.mode:
        yield from (f"old mode {before.mode:06o}", f"new mode {after.mode:06o}")


def _body(change: Change, path: str, archive: Archive, masker: Masker, deadline: float) -> Iterator[str]:
    before, after = archive.contents(change.before.digest), archive.contents(change.after.digest)
    if b"\0" in before or b"\0" in after:
        yield f"Binary file: {len(before):,} bytes before, {len(after):,} after"
        return
    # Masked whole, since a secret may have several lines.
    old, new = (masker.mask(data.decode(errors="backslashreplace")) for data in (before, after))
    if old != new:
        yield f"--- a/{path}" if change.before.digest else "--- /dev/null"
        yield f"+++ b/{path}" if change.after.digest else "+++ /dev/null"
        yield from hunks(split_lines(old), split_lines(new), deadline)
    elif before != after:
        yield "Only a secret changed"


def split_lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def _cut(lines: Iterator[str]) -> Iterator[str]:
    room = LONGEST_PATCH
    for line in lines:
        yield line[:room]
        if (room := room - len(line) - 1) <= 0:
            yield f"[cut after {LONGEST_PATCH:,} characters]"
            return


def _alike(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new, strict=False)))


def _range(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
