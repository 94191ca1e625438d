"""Finds every simple command in a script, and whatever else in it has an effect."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise

from msgspec import Struct
from tree_sitter import Node

from clai_tui.sandbox.judge.grammar import HEREDOC_MARK, Heredoc, Parsed, expansions_in
from clai_tui.sandbox.judge.limits import Budget, Unjudgeable, check_nesting
from clai_tui.sandbox.judge.words import Word, text_of, word_of

_COMMANDS = frozenset({"command", "declaration_command", "unset_command"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect"})
_CHAINS = frozenset({"list", "pipeline", "negated_command", "redirected_statement"})
_NESTING = frozenset({"command_substitution", "process_substitution", "expansion", "arithmetic_expansion"})
_INERT = frozenset({"raw_string", "ansi_c_string"})
_KEYWORDS = re.compile(
    r"[{}!]|\[\[|if|then|elif|else|fi|do|done|for|while|until|case|esac|select|function|coproc"
)
_HARMLESS_TARGETS = frozenset({"/dev/null", "/dev/stdout", "/dev/stderr"})
_ARITHMETIC_TESTS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"})
_PLAIN_EXPANSION = re.compile(
    r"\$\{#?(?:\w+|[@*#?$!-])(?:\[(?:[@*]|-?\d+)\])?(?:\}|:?[-+?]|[#%/^,]|:[-\d :]+\})"
)
_ONE_WORD = re.compile(r"(?:[^ \t\n;&|<>()'\"`\\$]|\\.|\$(?![\w({\[@*]))*+\\?", re.S)
_MISREAD = "the parser is unsure of its syntax"

FROM_FILE = Word("a file", literal=False)


class Call(Struct, frozen=True):
    words: Sequence[Word]
    stdin: Word | None = None
    """The text of its here-document, here-string or pipe, or `FROM_FILE`."""
    standalone: bool = False
    """It has no pipe into it, no redirect to or from a file, and no loop or function around it."""


class Script:
    """What `text` would do. `doubts` says why these lists may be incomplete."""

    def __init__(self, text: str, budget: Budget, depth: int) -> None:
        self.calls: list[Call] = []
        self.writes: list[str] = []
        self.variables: list[str] = []
        """The names it assigns."""
        self.exported: list[str] = []
        self.doubts: list[str] = []
        self.evaluates = False
        """Arithmetic, a subscript or an indirection reads a variable's value as an expression."""
        self.defines_functions = False
        self._budget = budget
        self._heredocs: dict[str, Heredoc] = {}
        if HEREDOC_MARK in text:
            self.doubts.append("it holds a reserved character")
        self._read(text.encode(errors="replace"), depth, standalone=True)

    def _read(self, source: bytes, depth: int, *, standalone: bool = False) -> None:
        try:
            check_nesting(depth)
            parsed = Parsed(source, self._heredocs, self._budget)
            self._budget.check()
            if parsed.problem or parsed.root.has_error:
                self.doubts.append(parsed.problem or "it does not parse")
            # The grammar takes a carriage return or a form feed for a blank; bash does not.
            nodes = parsed.root.children
            edges = (
                parsed.source[: nodes[0].start_byte] + parsed.source[nodes[-1].end_byte :] if nodes else b""
            )
            if edges.replace(b"\\\n", b"").strip(b" \t\n"):
                self.doubts.append(_MISREAD)
            self._walk(parsed, depth, standalone)
        except Unjudgeable as error:
            self.doubts.append(str(error))

    def _read_expansions(self, text: bytes, depth: int) -> bool:
        """Returns whether there were any."""
        words = [word for _, _, word in expansions_in(text, self._budget)]
        if words:
            self._read(b"case %s in esac" % b"''".join(words), depth + 1)
        return bool(words)

    def _walk(self, parsed: Parsed, depth: int, standalone: bool) -> None:
        # The grammar hangs a redirect, and any words after it, on a whole chain; bash, on its last command.
        trailing: dict[int, list[Node]] = {}
        pending = [(parsed.root, depth, standalone)]
        while pending:
            node, depth, standalone = pending.pop()
            kind, children = node.type, node.children
            if kind == "expansion":
                self._expansion(node, depth)
                continue
            if not children and kind != "program":
                self._leaf(node, parsed.source, depth)
                continue
            if kind in _NESTING:
                depth += 1
                check_nesting(depth)
            if kind != "string" and any(gap.strip(b" \t\n") for gap in _gaps(children, parsed.source)):
                self.doubts.append(_MISREAD)
            if kind in _COMMANDS:
                self._command([*children, *trailing.pop(node.id, ())], parsed, depth, standalone)
            elif kind == "redirected_statement":
                redirects = [child for child in children if child.type in _REDIRECTS]
                if (last := _last_in_chain(node)) and last.type in _COMMANDS:
                    trailing[last.id] = redirects + trailing.get(last.id, [])
                else:
                    self._command(redirects, parsed, depth, standalone=False)
            elif children:
                self._note_effects(node, parsed, depth)
            standalone &= kind in _CHAINS or kind == "program"
            for index in reversed(range(len(children))):
                pending.append((children[index], depth, standalone and not (index and kind == "pipeline")))

    def _note_effects(self, node: Node, parsed: Parsed, depth: int) -> None:
        kind, first = node.type, node.children[0]
        if kind == "variable_assignment":
            self.variables.append(text_of(first))
        elif kind == "for_statement":
            self.variables += map(text_of, node.children_by_field_name("variable"))
        elif kind == "function_definition":
            self.defines_functions = True
        elif kind == "heredoc_redirect":
            self.doubts.append(_MISREAD)
        elif kind == "command_substitution":
            self._command(
                [child for child in node.children if child.type in _REDIRECTS], parsed, depth, False
            )
            if text_of(node).startswith("$(("):
                self.doubts.append(_MISREAD)
        elif kind in ("arithmetic_expansion", "c_style_for_statement", "subscript") or first.type == "((":
            self.evaluates |= not re.fullmatch(r"\$?[-+*/%()\d\s]*", text_of(node))
        elif kind == "array":
            self.evaluates |= "[" in text_of(node)

    def _expansion(self, node: Node, depth: int) -> None:
        """Quotes and backticks inside `${...}` defeat the grammar, so search all of its text."""
        text = text_of(node).lstrip()
        self.evaluates |= not _PLAIN_EXPANSION.match(text)
        if text.endswith("@P}"):
            self.doubts.append("it expands a variable as a prompt")
        if re.search(r"[<>]\(|\$'.*\\[^nrt]", text) or text.count("'") % 2 or text.count('"') % 2:
            self.doubts.append(_MISREAD)
        if assigned := re.match(r"\$\{(\w+):?=", text):
            self.variables.append(assigned[1])
        self._read_expansions(text[2:].encode(), depth)

    def _leaf(self, node: Node, source: bytes, depth: int) -> None:
        kind, text = node.type, source[node.start_byte : node.end_byte]
        if kind == "comment":
            if source[node.start_byte - 1] not in b" \t\n;&|(":
                self.doubts.append(_MISREAD)
        elif kind == "test_operator":
            self.evaluates |= text.decode() in _ARITHMETIC_TESTS
        elif kind == "word":
            if not _ONE_WORD.fullmatch(text.decode(errors="replace")):
                self.doubts.append(_MISREAD)
        elif kind == "ansi_c_string":
            if not re.fullmatch(rb"\$'(?:[^'\\]|\\.)*+'", text, re.S):
                self.doubts.append(_MISREAD)
        elif node.is_named and kind not in _INERT:
            if kind != "string_content" and re.search(rb"[<>]\(|[\n;&]|\]\]\s", text):
                self.doubts.append(_MISREAD)
            self._read_expansions(text, depth)

    def _command(self, nodes: list[Node], parsed: Parsed, depth: int, standalone: bool) -> None:
        self._budget.check()
        # The grammar joins a line of assignments to the next command, which changes no verdict.
        proper = list(dropwhile(lambda node: node.type == "variable_assignment", nodes))
        if any(b"\n" in gap for gap in _gaps(proper, parsed.source)):
            self.doubts.append(_MISREAD)
        arguments: list[Node] = []
        piped = nodes and parsed.source.endswith((b"|", b"| "), 0, nodes[0].start_byte)
        stdin = _output_of(self.calls[-1]) if piped and self.calls else None
        for node in nodes:
            if node.type in _REDIRECTS:
                descriptor = "".join(
                    text_of(part) for part in node.children if part.type == "file_descriptor"
                )
                operator, *operands = node.children[bool(descriptor) :]
                groups = [[], operands] if operator.type.endswith("-") else list(_touching(operands)) or [[]]
                arguments += [part for group in groups[1:] for part in group]
                target = word_of(groups[0])
                standalone &= self._is_harmless(operator.type, target)
                if operator.type.startswith("<"):
                    text = self._input(operator.type, target, self._heredocs.get(target.text), depth)
                    stdin = text if descriptor in ("", "0") else stdin
                if descriptor and not descriptor.isdigit():
                    self.doubts.append(_MISREAD)
            elif node.type == "variable_assignment" and not arguments:
                self.exported.append(text_of(node.children[0]))
            elif node.type != "comment":
                arguments.append(node)
        if arguments:
            if _KEYWORDS.fullmatch(text_of(arguments[0])):
                self.doubts.append(_MISREAD)
            self.calls.append(Call([word_of(group) for group in _touching(arguments)], stdin, standalone))

    def _is_harmless(self, operator: str, target: Word) -> bool:
        """Whether a redirect touches no file. Notes the one that it writes."""
        duplicates = operator.endswith(("&", "-")) and re.fullmatch(r"\d*-?", target.text)
        if duplicates or target.text in _HARMLESS_TARGETS:
            return True
        if operator == ">&" and re.search(r"[$`(]", target.text):
            self.doubts.append("bash expands the target of >& twice")
        if ">" in operator:
            self.writes.append(target.text)
        return False

    def _input(self, operator: str, target: Word, heredoc: Heredoc | None, depth: int) -> Word | None:
        if heredoc is None:
            is_file = operator == "<" and target.literal and not target.text.startswith(("/dev/", "/proc/"))
            return target if operator == "<<<" else FROM_FILE if is_file else None
        text = heredoc.body.decode(errors="replace")
        if not heredoc.expands:
            return Word(text)
        expands = self._read_expansions(heredoc.body, depth) or "$" in re.sub(r"\\.", "", text)
        return Word(re.sub(r"\\([$`\\])", r"\1", text), literal=not expands)


def _output_of(call: Call) -> Word | None:
    """A guess, so never literal: enough to find a blocked command in `echo ... | sh`."""
    if call.words[0].text in ("echo", "printf"):
        text = " ".join(word.text for word in call.words[1:] if not re.fullmatch(r"-[neE]+|%s\\n", word.text))
        return Word(text.replace("\\n", "\n"), literal=False)
    if call.words[0].text == "cat" and call.stdin and call.stdin is not FROM_FILE:
        return Word(call.stdin.text, literal=False)
    return None


def _gaps(nodes: Sequence[Node], source: bytes) -> Iterator[bytes]:
    for left, right in pairwise(nodes):
        yield source[left.end_byte : right.start_byte].replace(b"\\\n", b"")


def _touching(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    group: list[Node] = []
    for node in nodes:
        if group and group[-1].end_byte != node.start_byte:
            yield group
            group = []
        group.append(node)
    if group:
        yield group


def _last_in_chain(statement: Node) -> Node | None:
    node: Node | None = statement
    while node and node.type in _CHAINS:
        node = node.child_by_field_name("body") if node.type == "redirected_statement" else node.children[-1]
    return node
