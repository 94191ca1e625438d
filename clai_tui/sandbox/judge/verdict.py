"""Applies an agent's mode and lists to everything that a line would run."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.judge import rules
from clai_tui.sandbox.judge.limits import MAX_CHARACTERS, Budget, Unjudgeable, check_nesting
from clai_tui.sandbox.judge.read_only import is_read_only, unsafe_argument
from clai_tui.sandbox.judge.rules import DEFAULT_ASK, EXACT, Match, Rule
from clai_tui.sandbox.judge.script import Call, Script
from clai_tui.sandbox.judge.words import Word
from clai_tui.sandbox.judge.wrappers import Wrapped, unwrap

_SHELL_HOOKS = re.compile(r"BASH_(?:ENV|ALIASES|CMDS|FUNC_.*)|PS[04]|PROMPT_COMMAND")
_HARMLESS_EXPORTS = re.compile(r"LANG|LC_\w+|TZ|NO_COLOR|COLUMNS")
_OWN_VARIABLES = re.compile(r"(?!\w*_proxy$)[a-z_][a-z\d_]*|[A-Z]")
_CHANGES_CONTEXT = frozenset({"cd", "pushd", "popd", "source", ".", "eval", "exec", "export", "read", "set"})
_TAKES_VARIABLE_NAMES = re.compile(
    r"let|declare|typeset|local|readonly|export|unset|read|printf|test|\[|wait"
)
_CODE_IN_SUBSCRIPT = re.compile(r"\w\[[^\]\n]{0,200}?(?:\$\(|`)")
_MAX_REASONS = 5


class Verdict(Struct, frozen=True):
    action: Literal["allow", "ask", "block"]
    rule: str = ""
    """What caught the line, in words."""
    always: tuple[str, ...] = ()
    """For `ask`: the `allow` entries that stop this line asking again."""


class _Concern(Struct, frozen=True):
    reason: str
    refuses: bool
    origin: Call | None
    """The outermost command that it comes from."""


def judge(command: str, settings: AgentSettings) -> Verdict:
    if settings.shell == "off":
        return Verdict("block", 'shell = "off"')
    if len(command) > MAX_CHARACTERS:
        return Verdict("block", f"the command is longer than {MAX_CHARACTERS:,} characters")
    if "\0" in command:
        return Verdict("block", "the command holds a NUL character")
    if settings.shell == "full" and not settings.block:
        return Verdict("allow")
    try:
        hearing = _Hearing(settings)
    except ValueError as error:
        return Verdict("block", str(error))
    return hearing.verdict(command)


def _rules(entries: Iterable[str]) -> list[Rule]:
    found = []
    for entry in entries:
        try:
            found.append(rules.rule_of(entry))
        except ValueError as error:
            raise ValueError(f"the rule {entry!r} cannot be read: {error}") from error
    return [rule for rule in found if rule]


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."


class _Hearing:
    def __init__(self, settings: AgentSettings) -> None:
        self._restricted = settings.shell == "restricted"
        self._exact = {entry for entry in settings.allow if entry.startswith(EXACT)}
        self._allow = _rules(entry for entry in settings.allow if entry not in self._exact)
        ask = () if settings.shell == "full" else DEFAULT_ASK if settings.ask is None else settings.ask
        self._ask = _rules(entry.removeprefix(EXACT) for entry in ask)
        self._block = _rules(entry.removeprefix(EXACT) for entry in settings.block)
        self._budget = Budget()
        self._blocked: list[str] = []
        self._concerns: list[_Concern] = []
        self._has_context = False
        self._evaluates = False

    def verdict(self, line: str) -> Verdict:
        self._script(line, None, 0)
        if self._evaluates and _CODE_IN_SUBSCRIPT.search(re.sub(r"""['"\\]""", "", line)):
            self._doubt("a subscript may run a command", None)
        if self._blocked:
            return Verdict("block", self._blocked[0])
        whole_line = EXACT + line.strip(" \t\n")
        if whole_line in self._exact:
            return Verdict("allow")
        entries = [(concern, self._entry(concern.origin) or whole_line) for concern in self._concerns]
        entries = [(concern, entry) for concern, entry in entries if entry not in self._exact]
        if not entries:
            return Verdict("allow")
        if refusal := next((concern for concern, _ in entries if concern.refuses), None):
            return Verdict("block", f"restricted: {refusal.reason}")
        reasons = list(dict.fromkeys(concern.reason for concern, _ in entries))
        always = tuple(dict.fromkeys(entry for _, entry in entries))
        always = (whole_line,) if whole_line in always else always
        return Verdict("ask", "; ".join(reasons[:_MAX_REASONS]), always)

    def _entry(self, call: Call | None) -> str | None:
        """The exact entry for a command whose words alone say what it does."""
        if not call or self._has_context or not call.standalone or len(call.words) > 100:
            return None
        if not all(word.literal for word in call.words):
            return None
        return EXACT + shlex.join(word.text for word in call.words)

    def _doubt(self, reason: str, origin: Call | None) -> None:
        self._concerns.append(_Concern(f"cannot be judged: {reason}", self._restricted, origin))

    def _refuse_if_restricted(self, reason: str, origin: Call | None) -> None:
        if self._restricted:
            self._concerns.append(_Concern(reason, True, origin))

    def _script(self, text: str, origin: Call | None, depth: int) -> None:
        script = Script(text, self._budget, depth)
        for doubt in dict.fromkeys(script.doubts):
            self._doubt(doubt, origin)
        for target in script.writes:
            self._refuse_if_restricted(f"a redirect writes to {_short(target)}", origin)
        if script.evaluates:
            self._evaluates = True
            self._refuse_if_restricted("arithmetic on variables can run commands", origin)
        self._variables(script.variables, script.exported, origin)
        if origin is None:
            moves = any(call.words[0].text in _CHANGES_CONTEXT for call in script.calls)
            self._has_context = moves or script.defines_functions or bool(script.variables)
        for call in script.calls:
            self._call(call, origin or call, depth, ())

    def _variables(self, assigned: Sequence[str], exported: Sequence[str], origin: Call | None) -> None:
        for names, own in ((assigned, True), (exported, False)):
            for name in names:
                if _SHELL_HOOKS.fullmatch(name.partition("[")[0]):
                    self._doubt(f"{_short(name)} makes the shell run other commands", origin)
                elif not _HARMLESS_EXPORTS.fullmatch(name) and not (own and _OWN_VARIABLES.fullmatch(name)):
                    self._refuse_if_restricted(
                        f"setting {_short(name)} can change what a command does", origin
                    )

    def _call(self, call: Call, origin: Call, depth: int, inherited: Sequence[Rule]) -> None:
        words = call.words
        try:
            check_nesting(depth)
            self._budget.check()
            wrapped = unwrap(call)
        except Unjudgeable as error:
            self._doubt(str(error), origin)
            wrapped = Wrapped()
        self._evaluates |= bool(_TAKES_VARIABLE_NAMES.fullmatch(words[0].text))
        matches = [(len(rule), rules.allowed_length(rule, words)) for rule in (*self._allow, *inherited)]
        specificity, covered = max((match for match in matches if match[1]), default=(0, 0))
        self._apply_lists(words, specificity, origin)
        transparent = wrapped.transparent and "/" not in rules.system_name(words[0])
        if self._restricted and not transparent:
            self._require_listed(words, covered, origin)
        if not any(inner.start <= covered for inner in wrapped.inner):
            self._variables((), wrapped.exported, origin)
        for inner in wrapped.inner:
            # `allow = ["sudo systemctl restart"]` speaks for the wrapped command too.
            spelled = tuple(word.text for word in words[inner.start : covered])
            if isinstance(inner.runs, Call):
                self._call(inner.runs, origin, depth + 1, [spelled] if spelled else ())
            else:
                self._inner_script(inner.runs, origin, depth + 1, spelled)

    def _inner_script(self, script: Word, origin: Call, depth: int, spelled: Rule) -> None:
        if not script.literal:
            self._doubt("a shell runs text that is only known when it runs", origin)
        concerns, allow = len(self._concerns), self._allow
        if len(spelled) > 1:
            self._allow = [*allow, spelled]
        self._script(script.text, origin, depth)
        self._allow = allow
        if spelled == (script.text,):
            del self._concerns[concerns:]

    def _apply_lists(self, words: Sequence[Word], allow_specificity: int, origin: Call) -> None:
        for rule in self._block:
            match = rules.catches(rule, words, strict=True)
            if match is Match.YES:
                self._blocked.append(f"block: {' '.join(rule)}")
            elif match:
                self._doubt(f"it may match block: {' '.join(rule)}", origin)
        for rule in self._ask:
            if len(rule) > allow_specificity:
                match = rules.catches(rule, words, strict=self._restricted)
                if match is Match.YES:
                    self._concerns.append(_Concern(f"ask: {' '.join(rule)}", False, origin))
                elif match:
                    self._doubt(f"it may match ask: {' '.join(rule)}", origin)

    def _require_listed(self, words: Sequence[Word], covered: int, origin: Call) -> None:
        if is_read_only(words):
            if reason := unsafe_argument(words, covered):
                self._refuse_if_restricted(_short(reason), origin)
        elif not covered:
            shown = _short(" ".join(word.text for word in words))
            self._refuse_if_restricted(f"{shown} is not on the allow list", origin)
