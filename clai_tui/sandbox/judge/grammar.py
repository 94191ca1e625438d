"""Parses with tree-sitter-bash, first rewriting what it reads differently from bash.

Each repair gives text that runs the same commands. Repairs go from left to right with a new parse after
each, because the tree is only to be trusted up to the first misreading.
"""

import re
import shlex
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

from clai_tui.sandbox.judge.limits import MAX_PIPES, Budget, Unjudgeable

HEREDOC_MARK = "\U0010fffd"
"""With a number, names a here-document in the `<` redirect that takes its place."""

_CHUNK = 1024
_SUSPECT = re.compile(
    rb"""<<<|<<|<>|[`\\]|\[(?=\s)|=[=~]|\$[$"]|\$(?=[\s`])|(?<![^\s;&|(])(?:time\b|!(?=\s)|\{\w+\}(?=[<>]))"""
)
_AFTER_BRACE = re.compile(rb"(\{[\d.]*+)([\x80-\xff]+)")
_TEXT_NODES = frozenset({"raw_string", "ansi_c_string", "comment"})
_BACKTICKS = re.compile(rb"`((?:[^`\\]|\\.)*+)`", re.S)
_KEYWORD_PREFIX = re.compile(
    rb"(?:time(?:[ \t]+-p)?|!)[ \t]+(?=[({!]|\[\[|\w+=|(?:if|for|while|until|case|time)\s)"
)
_DELIMITER = re.compile(
    rb"""<<(-?)[ \t]*((?:[^\s;&|<>()'"\\`$]|\\.|'[^'\n]*'|"[^"\n\\`$]*")++)(?=[\s;&|<>)])"""
)
_SIMPLE_EXPANSION = rb"""\$\{\w+\}|\$\([^()'"\n\\`#{]*\)|\$(?![({\['])"""
_REST_OF_LINE = re.compile(
    rb"""(?:[ \t]\#[^\n]*|[^\n'"\\`$#(]|\\.|'[^']*'|%s|"(?:[^"\\`$]|\\.|%s)*+")*+\n"""
    % (_SIMPLE_EXPANSION, _SIMPLE_EXPANSION),
    re.S,
)
_EXPANSION_START = re.compile(rb"\\.|`|\$[({\[]", re.S)
_CLOSERS = {b"$(": b")", b"${": b"}", b"$[": b"]"}


class Heredoc(Struct, frozen=True):
    body: bytes
    expands: bool


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parse(source: bytes, budget: Budget) -> Node:
    budget.check()
    # An error in a pipeline costs memory by the square of its length, in one step that nothing can stop.
    source = b"|".join(source.split(b"|", MAX_PIPES + 1)[: MAX_PIPES + 1])
    # The scanner looks up the character after a brace in a table of 256, and a larger one can crash it.
    safe = _AFTER_BRACE.sub(lambda found: found[1] + b"\x7f" * len(found[2]), source)
    parser = Parser(_language())
    if len(source) > _CHUNK:
        # Only a parse that is fed in chunks can be cut short, and only a plain one gives nodes their text.
        parser.parse(lambda offset, _: b"" if budget.spent else safe[offset : offset + _CHUNK])
        budget.check()
    root = parser.parse(text := bytearray(safe)).root_node
    text[:] = source  # nodes read their text from here
    return root


class Parsed:
    """`problem` is set when the repairs could not be finished; `root` is then a best effort."""

    def __init__(self, source: bytes, heredocs: dict[str, Heredoc], budget: Budget) -> None:
        self.source = source + b"\n"
        self.heredocs = heredocs
        self.problem: str | None = None
        self.root = _parse(self.source, budget)
        position = 0
        try:
            if (len(source) - len(source.rstrip(b"\\"))) % 2:
                self.problem = "it ends in a backslash"
            while suspect := _SUSPECT.search(self.source, position):
                budget.check()
                before = self.source
                position = self._repair(suspect)
                if self.source is not before:
                    self.root = _parse(self.source, budget)
            if self.source.count(b"|") > MAX_PIPES:
                self.problem = f"it has more than {MAX_PIPES:,} pipes"
        except Unjudgeable as error:
            self.problem = str(error)

    def _repair(self, suspect: re.Match[bytes]) -> int:
        """Returns where to look for the next suspect."""
        found, (start, end) = suspect[0], suspect.span()
        node = self.root.descendant_for_byte_range(start, start + 1) or self.root
        if node.type in _TEXT_NODES:
            return node.end_byte
        quoted = node.type in ("string", "string_content")
        if found == b"\\":
            return self._repair_escape(node, start, quoted)
        if found == b"`":
            return self._repair_backticks(node, start)
        if found == b"$":
            return self._replace(start, end, b"\\$")
        if quoted:
            return end
        if found == b"<<" and node.type in ("<<", "<<-") and not _in_arithmetic(node):
            return self._lift_heredoc(start)
        if found == b"<>":
            return self._replace(start, end, b">")
        if found == b'$"' and node.type == "$" and _parent_type(node) not in ("string", "simple_expansion"):
            return self._replace(start, start + 1, b"")
        if (node.type, _parent_type(node)) in _ORDINARY_WORDS and found[:1] in b"[=":
            return self._replace(start, end, b"'%s'" % found)
        if found.startswith(b"{") and self.source[start - 1 : start] != b"$":
            raise Unjudgeable("a redirect assigns a variable")
        starts_command = _parent_type(node) in ("command_name", "negated_command")
        if starts_command and (prefix := _KEYWORD_PREFIX.match(self.source, start)):
            return self._replace(start, prefix.end(), b"")
        return end

    def _replace(self, start: int, end: int, text: bytes) -> int:
        self.source = self.source[:start] + text + self.source[end:]
        return start + len(text)

    def _repair_escape(self, node: Node, start: int, quoted: bool) -> int:
        before, after = self.source[start - 1 : start], self.source[start + 1 : start + 2]
        if after == b"\n":
            if before == b" " and node.type == "command":
                return start + 2
            self._replace(start, start + 2, b"")
            # Joining the lines may have made an operator of the character before.
            return start - 1 if before in (b"<", b"=", b"$") else start
        if not quoted and (before == b"\n" or after.isspace()) and _parent_type(node) != "expansion":
            return self._replace(start, start + 2, b"\\'" if after == b"'" else b"'%s'" % after)
        return start + 2

    def _repair_backticks(self, node: Node, start: int) -> int:
        if not (match := _BACKTICKS.match(self.source, start)):
            raise Unjudgeable("a backtick is not closed")
        if _parent_type(node) == "expansion":
            return match.end()
        opening = node.parent if node.type == "`" else node
        in_string = opening is not None and _parent_type(opening) == "string"
        return self._replace(start, match.end(), _as_substitution(match[1], in_string))

    def _lift_heredoc(self, start: int) -> int:
        opening = _DELIMITER.match(self.source, start)
        line = opening and _REST_OF_LINE.match(self.source, opening.end())
        if not opening or not line:
            raise Unjudgeable("a here-document starts in an unusual way")
        delimiter = shlex.split(opening[2].decode())[0].encode()
        expands = delimiter == opening[2]
        lines = re.compile(rb"(?:[^\\\n]|\\.)*+\n" if expands else rb"[^\n]*+\n", re.S)
        body, end = [], line.end()
        while next_line := lines.match(self.source, end):
            end = next_line.end()
            text = next_line[0][:-1].replace(b"\\\n", b"")
            text = text.lstrip(b"\t") if opening[1] else text
            if text == delimiter:
                break
            if text.startswith(delimiter) and b")" in text and b"(" in self.source[:start]:
                # Inside a substitution, bash ends the document here.
                raise Unjudgeable("a here-document ends in an unusual way")
            body.append(text + b"\n")
        name = f"{HEREDOC_MARK}{len(self.heredocs)}"
        self.heredocs[name] = Heredoc(b"".join(body), expands)
        self._replace(line.end(), end, b"")
        return self._replace(start, opening.end(), f"<'{name}'".encode())


_ORDINARY_WORDS = frozenset(
    {("[", "test_command"), ("[", "ERROR"), ("==", "command"), ("=~", "command"), ("==", "ERROR")}
)


def _parent_type(node: Node) -> str:
    return parent.type if (parent := node.parent) else ""


def _in_arithmetic(node: Node) -> bool:
    return _parent_type(node) == "binary_expression"


def _as_substitution(inside_backticks: bytes, in_string: bool = False) -> bytes:
    script = re.sub(rb'\\([$`\\"])' if in_string else rb"\\([$`\\])", rb"\1", inside_backticks)
    return b"$(eval '%s')" % script.replace(b"'", b"'\\''")


def expansions_in(text: bytes, budget: Budget) -> Iterator[tuple[int, int, bytes]]:
    """Each substitution or `${...}` in text that the grammar left unparsed: its span, and it as a word."""
    position = 0
    while opening := _EXPANSION_START.search(text, position):
        start, position = opening.span()
        if opening[0] == b"`":
            if not (backticks := _BACKTICKS.match(text, start)):
                raise Unjudgeable("a backtick is not closed")
            position = backticks.end()
            yield start, position, _as_substitution(backticks[1])
        elif closer := _CLOSERS.get(opening[0]):
            while True:
                if not (position := text.find(closer, position) + 1):
                    raise Unjudgeable("an expansion is not closed")
                word = b'"%s"' % text[start:position]
                if not _parse(word, budget).has_error:
                    break
            yield start, position, word
