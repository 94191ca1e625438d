"""The commands that `restricted` starts with, and the options that would make them write or run things."""

import re
from collections.abc import Sequence

from clai_tui.sandbox.judge.rules import subcommand_index, system_name
from clai_tui.sandbox.judge.words import Word

PROGRAMS = (
    *("pwd", "cd", "ls", "rg", "grep", "head", "tail", "wc"),
    *("file", "stat", "du", "df", "date", "whoami", "uname", "which"),
)
_GIT_READS = re.compile(
    "status|log|show|diff|blame|grep|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|cat-file"
    "|merge-base|show-ref|for-each-ref|name-rev|count-objects|diff-tree|check-ignore|version|--version"
)
_LISTING_FLAG = r"(?:-[arv]+|-n\d*|--(?:all|remotes|verbose|show-current|no-color|(?:sort|format)=\S*))"
_LISTING_FILTER = r"(?:-l|--list|--contains|--no-contains|--merged|--no-merged|--points-at)"
_OPERANDS = r"(?: [^-\s]\S*)*"
# Subcommands that read in these forms only.
_GIT_FORMS = re.compile(
    rf"(?:branch|tag)(?: {_LISTING_FLAG})*(?: {_LISTING_FILTER}{_OPERANDS}(?: {_LISTING_FLAG})*)?"
    rf"|remote(?: -v| --verbose| get-url{_OPERANDS})?"
    rf"|config(?: --(?:global|local|system|show-origin))* (?:-l|--list|--get(?:-all|-regexp)?{_OPERANDS})"
    r"|config [^-\s]\S*\.\S+|stash (?:list|show)(?: .*)?|reflog(?: show(?: .*)?| -\d+)?|worktree list"
)
_GIT_UNSAFE = "--output --ext-diff --textconv --filters --show-signature --open-files-in-pager --help"
# Long options, which also match when shortened, and the letters of short ones.
_UNSAFE = {
    "rg": ("--pre --hostname-bin --search-zip", "z"),
    "file": ("--compile --uncompress --uncompress-noreport --preserve-date", "CzZp"),
    "date": ("--set", "s"),
    "git": (_GIT_UNSAFE, "O"),
}
_SAFE_PREFIXES = frozenset({"--", "--text", "--filter"})
_TAKES_NO_VALUE = re.compile(r"[^-].*|-[nilcwpF]+|-\d+|--(?:oneline|stat|cached|name-only|\w+=.*)", re.S)
_SHORT_WITH_VALUE = {"rg": "efgtTrABCmME", "file": "efFmP", "date": "dfrI", "git": "SGe"}


def is_read_only(words: Sequence[Word]) -> bool:
    """Whether the program and subcommand are on the list. `unsafe_argument` checks the rest."""
    program = system_name(words[0])
    if program != "git":
        return program in PROGRAMS
    rest = words[subcommand_index(words) :]
    if rest and _GIT_READS.fullmatch(rest[0].text):
        return True
    form = " ".join(re.sub(r"\s", "_", word.text) or "_" for word in rest)
    return all(word.literal for word in rest) and bool(_GIT_FORMS.fullmatch(form))


def unsafe_argument(words: Sequence[Word], start: int) -> str | None:
    """Why an argument from `start` on may make a read-only command write or run something."""
    program = system_name(words[0])
    if program not in _UNSAFE:
        return None
    long_names, letters = _UNSAFE[program]
    short = re.compile(rf"-[^-{_SHORT_WITH_VALUE[program]}]*?[{letters}]")
    options_ended = False
    for index in range(max(start, subcommand_index(words)), len(words)):
        word, before = words[index], words[index - 1].text
        if options_ended and program != "date":
            break
        name = word.text.partition("=")[0]
        shortened = name.startswith("--") and any(long.startswith(name) for long in long_names.split())
        if (shortened and name not in _SAFE_PREFIXES) or short.match(word.text):
            return f"{program} {name} can write or run a program"
        if not word.literal and word.could_be_option and (word.splits or "=" not in word.head):
            return f"{word.text} may become an option of {program}; put ./ or -- before it"
        is_date = re.fullmatch(r"-u?[dfr]|--date|--file|--reference", before)
        if program == "date" and not is_date and not word.text.startswith(("-", "+")):
            return "date with an operand sets the clock"
        options_ended = word.text == "--" and bool(_TAKES_NO_VALUE.fullmatch(before))
    return None
