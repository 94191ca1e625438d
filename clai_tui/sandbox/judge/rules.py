"""Entries of the `allow`, `ask` and `block` lists, and the commands they match.

An `allow` entry matches narrowly and the others widely, so that a doubt never lets more through.
"""

import posixpath
import re
import shlex
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from clai_tui.sandbox.judge.words import Word

Rule = tuple[str, ...]

EXACT = "= "
"""Starts an `allow` entry that matches one command or line, and nothing longer."""

DEFAULT_ASK = (
    *("rm", "sudo", "chmod", "chown", "dd", "mkfs", "mount", "umount", "shutdown", "reboot"),
    *("git push", "gh pr merge", "gh release", "gh repo delete", "gh api -X DELETE"),
    *("npm publish", "pnpm publish", "yarn publish", "yarn npm publish", "cargo publish", "twine upload"),
    *("docker push", "docker image push", "kubectl delete", "terraform destroy"),
)

_SYSTEM_FOLDERS = frozenset({"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"})
# Options before a subcommand that only choose what it works on, and whether each takes a value.
_NEUTRAL_OPTIONS = {
    "git": {"-C": True, "--no-pager": False, "-P": False, "--no-optional-locks": False},
    "kubectl": {"-n": True, "--namespace": True, "--context": True},
    "systemctl": {"--no-pager": False, "--user": False},
    "terraform": {"-chdir": True},
}
_SYNONYMS = {
    "gh": {"--method": "-X"},
    "curl": {"--request": "-X"},
    "git": {"--force": "-f"},
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
}


class Match(IntEnum):
    NO = 0
    MAYBE = 1
    """It depends on what a variable or a glob expands to."""
    YES = 2


@lru_cache(maxsize=4096)
def rule_of(entry: str) -> Rule:
    """Raises ValueError for an unclosed quote."""
    words = shlex.split(entry)
    # Other tools write "and any arguments" as `git push *`.
    return tuple(words[:-1] if len(words) > 1 and words[-1] == "*" else words)


def system_name(word: Word) -> str:
    """`/usr/bin/git` is git; `./git` is whatever an agent put there."""
    folder, _, name = word.text.rpartition("/")
    return name if folder in _SYSTEM_FOLDERS else word.text


def subcommand_index(words: Sequence[Word]) -> int:
    neutral, index = _NEUTRAL_OPTIONS.get(words[0].program or "", {}), 1
    while index < len(words):
        name, equals, _ = words[index].text.partition("=")
        end = index + 1 + (neutral.get(name, False) and not equals)
        if name not in neutral or any(word.many for word in words[index:end]):
            break
        index = end
    return index


def allowed_length(rule: Rule, words: Sequence[Word]) -> int:
    """How many of the words an `allow` rule spells out; 0 if it does not match."""
    if system_name(Word(rule[0])) == system_name(words[0]):
        for start in (1, subcommand_index(words)):
            end = start + len(rule) - 1
            if tuple(word.text for word in words[start:end]) == rule[1:]:
                return end
    return 0


def catches(rule: Rule, words: Sequence[Word], *, strict: bool) -> Match:
    """Match an `ask` or `block` rule. With `strict`, any variable may hold an option that it names."""
    name, program = posixpath.basename(rule[0]), words[0].program or ""
    if program != name and not program.startswith(f"{name}."):
        return Match.NO
    arguments, wanted = words[1:], list(rule[1:])
    results = [Match.YES]
    position = 0
    while wanted and re.fullmatch(r"[a-z][\w:-]*", wanted[0]):
        found, position = _subcommand(wanted.pop(0), arguments, position, program, strict)
        results.append(found)
    if wanted and all(results):
        synonyms = _SYNONYMS.get(program, {})
        present = {form for word in arguments for form in _forms(word.text, synonyms)}
        unknown = [word for word in arguments if not word.literal]
        for text in wanted:
            if present >= _needs(text, synonyms):
                continue
            possible = any(word.could_be(text) or word.is_option for word in unknown)
            results.append(Match.MAYBE if possible and (strict or text[:1] != "-") else Match.NO)
    return min(results)


def _subcommand(
    name: str, arguments: Sequence[Word], start: int, program: str, strict: bool
) -> tuple[Match, int]:
    """Look for `name` as the next word that is neither an option nor, perhaps, an option's value."""
    neutral = _NEUTRAL_OPTIONS.get(program, {})
    best, option, passed_operand = (Match.NO, start), "", False
    for index, word in enumerate(arguments[start:], start):
        is_value = bool(option) and (neutral.get(option, False) or (program, option) == ("git", "-c"))
        if word.text == name and not is_value and not (option and passed_operand):
            return Match.YES, index + 1
        counts = (strict and word.many) or not option or neutral.get(option) is False
        if counts and not best[0] and not passed_operand and word.could_be(name):
            best = Match.MAYBE, index + (not word.many)
        if word.is_option or word.text.startswith("+"):
            option = "" if "=" in word.text or neutral.get(word.text) is False else word.text
        elif option:
            option = ""
        elif start:
            # `systemctl stop nginx` also means `systemctl stop redis nginx`.
            passed_operand = True
        else:
            break
    return best


def _needs(text: str, synonyms: dict[str, str]) -> set[str]:
    if re.fullmatch(r"-[a-zA-Z]{2,3}", text):
        return {synonyms.get(f"-{letter}", f"-{letter}") for letter in text[1:]}
    return {synonyms.get(text, text) if text.startswith("-") else _plain(text)}


def _forms(text: str, synonyms: dict[str, str]) -> set[str]:
    """The rule words that an argument stands for: `-rf` for `-r` and `-f`, `--a=b` for `--a` and `b`."""
    if not text.startswith("-"):
        return {_plain(text)}
    name, _, value = text.partition("=")
    names = {text, name}
    if not text.startswith("--"):
        names |= {f"-{letter}" for letter in name[1:]}
        value = value or text[2:]
    return {synonyms.get(name, name) for name in names} | {_plain(value)}


def _plain(operand: str) -> str:
    return posixpath.normpath(re.sub("/+", "/", operand)).lower() if operand else ""
