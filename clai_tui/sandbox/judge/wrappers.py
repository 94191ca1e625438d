"""Programs that run another command, and how to find that command among their arguments."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec import Struct

from clai_tui.sandbox.judge.limits import Unjudgeable
from clai_tui.sandbox.judge.options import Options, read_options
from clai_tui.sandbox.judge.script import FROM_FILE, Call
from clai_tui.sandbox.judge.words import ANY_WORDS, Word


class Inner(Struct, frozen=True):
    start: int
    """Its place among the wrapper's words."""
    runs: Call | Word
    """A command, or the text of a script."""


class Wrapped(Struct, frozen=True):
    inner: Sequence[Inner] = ()
    transparent: bool = False
    """The wrapper does nothing but run these, so it needs no rule of its own."""
    exported: Sequence[str] = ()


class _Prefix(Struct, frozen=True):
    """`PROGRAM [OPTIONS] [OPERANDS] COMMAND...`"""

    options: Options = Options()
    operands: int = 0
    transparent: bool = False
    as_script: bool = False
    """It joins the command's words and gives them to a shell."""
    assigns: bool = False
    script_options: str = ""
    shell_options: str = ""
    """With one of these and no command it starts a shell."""


_SUDO = _Prefix(
    Options(
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot",
        "-A -b -E -H -k -K -n -P -S -i -s -l -v --login --shell --preserve-env --non-interactive",
    ),
    assigns=True,
    shell_options="-i -s --login --shell",
)
_PREFIXES = {
    "builtin": _Prefix(transparent=True),
    "busybox": _Prefix(Options(flags="--list")),
    "chroot": _Prefix(Options("--userspec --groups", "--skip-chdir"), operands=1),
    "chrt": _Prefix(Options(flags="-b -f -i -o -r --batch --fifo --idle --other --rr"), operands=1),
    "command": _Prefix(Options(flags="-p -v -V"), transparent=True),
    "doas": _SUDO,
    "env": _Prefix(
        Options("-u -C --unset --chdir", "-i -0 -v --ignore-environment --null"),
        transparent=True,
        assigns=True,
    ),
    "eval": _Prefix(transparent=True, as_script=True),
    "exec": _Prefix(Options("-a", "-c -l")),
    "fakeroot": _Prefix(),
    "flock": _Prefix(
        Options(
            "-w -E -c --timeout --wait --command", "-n -s -x -e -u -o -F --nonblock --shared --exclusive"
        ),
        operands=1,
        script_options="-c --command",
    ),
    "ionice": _Prefix(Options("-c -n -p --class --classdata", "-t")),
    "nice": _Prefix(Options("-n --adjustment", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"), transparent=True),
    "nohup": _Prefix(),
    "setsid": _Prefix(Options(flags="-c -f -w --ctty --fork --wait")),
    "ssh": _Prefix(
        Options(
            "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
            "-4 -6 -A -a -C -f -G -g -K -k -M -N -n -q -s -T -t -V -v -X -x -Y -y",
        ),
        operands=1,
        as_script=True,
    ),
    "stdbuf": _Prefix(Options("-i -o -e --input --output --error"), transparent=True),
    "strace": _Prefix(Options("-e -o -p -s -u -P", "-c -f -r -t -T -v -q -y")),
    "sudo": _SUDO,
    "taskset": _Prefix(Options(flags="-a -c -p --cpu-list"), operands=1),
    "time": _Prefix(Options("-f -o --format --output", "-p -v -a -q --verbose"), transparent=True),
    "timeout": _Prefix(
        Options("-k -s --kill-after --signal", "-v --foreground --preserve-status --verbose"),
        operands=1,
        transparent=True,
    ),
    "unshare": _Prefix(Options(flags="-c -C -f -i -m -n -p -r -u -U --fork --map-root-user --mount-proc")),
    "watch": _Prefix(Options("-n --interval", "-b -c -d -e -g -p -t -w -x --differences"), as_script=True),
}
_XARGS = Options(
    "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    "-0 -r -t -x --null --no-run-if-empty --verbose --exit",
    optional="-i -l -e --replace --max-lines --eof",
)
_RUNNERS = frozenset(
    {"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"}
)
_PYTHON = re.compile(r"python[\d.]*")
_STREAM = re.compile(r"<\(|(?:^|/)(?:dev|proc)/|^-$")


def unwrap(call: Call) -> Wrapped:
    """Raises `Unjudgeable` if the call runs something that we cannot name."""
    program = call.words[0].program
    if program is None:
        raise Unjudgeable("the program's name is only known when it runs")
    if program in _PREFIXES:
        return _prefixed(call, program)
    if program in _SPECIAL:
        return _SPECIAL[program](call)
    second = call.words[1].text if len(call.words) > 1 else ""
    if f"{program} {second}" in _RUNNERS or (second == "-m" and _PYTHON.fullmatch(program)):
        return _runner(call, 2)
    return Wrapped()


def _prefixed(call: Call, program: str) -> Wrapped:
    prefix, words = _PREFIXES[program], call.words
    given, start = read_options(words, 1, prefix.options)
    if program == "command" and given.keys() & {"-v", "-V"}:
        return Wrapped(transparent=True)
    if prefix.operands:
        if any(word.many for word in words[start : start + prefix.operands]) and program != "ssh":
            raise Unjudgeable(f"an argument of {program} may become several")
        more, start = read_options(words, start + prefix.operands, prefix.options)
        given |= more
    exported = []
    while prefix.assigns and start < len(words) and (name := _assigned_name(words[start])):
        exported.append(name)
        start += 1
    rest = words[start:]
    inner = [Inner(start, given[name]) for name in prefix.script_options.split() if name in given]
    starts_shell = given.keys() & prefix.shell_options.split() or program in ("chroot", "unshare", "fakeroot")
    if rest:
        inner.append(Inner(start, _joined(rest) if prefix.as_script else Call(rest, call.stdin)))
    elif starts_shell or (program == "ssh" and call.stdin):
        inner += _script_on_stdin(call)
    writes = program == "time" and given.keys() & {"-o", "--output"}
    return Wrapped(inner, prefix.transparent and bool(inner) and not writes, exported)


def _assigned_name(word: Word) -> str | None:
    name, equals, _ = (word.text if word.literal else word.head).partition("=")
    # `env PATH=$PATH:bin make` is too common to doubt.
    splits = word.splits and not re.fullmatch(r"(?:[^$]|\$\{?(?:PATH|HOME|PWD)\b)*+", word.text)
    return (name or equals) if equals and not splits else None


def _joined(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.text for word in words), all(word.literal for word in words))


def _script_on_stdin(call: Call) -> list[Inner]:
    if call.stdin is None:
        raise Unjudgeable("a shell reads its commands from a pipe")
    return [] if call.stdin is FROM_FILE else [Inner(len(call.words), call.stdin)]


def _shell(call: Call) -> Wrapped:
    words, index, letters, plain = call.words, 1, "", True
    while index < len(words) and words[index].literal and words[index].text.startswith(("-", "+")):
        option = words[index].text
        index += 1
        if option in ("--version", "--help"):
            return Wrapped()
        if option in ("-", "--"):
            break
        plain &= bool(re.fullmatch(r"-[ceuxo]+|--norc|--noprofile", option))
        if option.startswith("--"):
            index += option in ("--rcfile", "--init-file")
        else:
            letters += option[1:]
            for value in words[index : index + option.lower().count("o")]:
                plain &= value.text in ("pipefail", "errexit", "nounset")
                index += 1
    if any(not word.literal for word in words[1:index]):
        raise Unjudgeable("the shell's options are only known when it runs")
    if words[1:2] == [Word("-n")] and index == 2:
        return Wrapped()
    if "c" in letters:
        inner = [Inner(index, word) for word in words[index : index + 1]]
        return Wrapped(inner, plain and words[0].program in ("sh", "bash", "dash"))
    if "s" in letters or index >= len(words):
        return Wrapped(_script_on_stdin(call))
    return _script_file(call, index)


def _script_file(call: Call, index: int = 1) -> Wrapped:
    """A script in a file is a program like any other: judged by its name, and not read."""
    is_sourced = call.words[0].text in ("source", ".")
    for file in call.words[index : index + 1]:
        if file.text in ("/dev/stdin", "-"):
            return Wrapped(_script_on_stdin(call))
        may_be_code = not file.literal and file.could_be_option and (file.splits or call.words[index + 1 :])
        if _STREAM.search(file.text) or (may_be_code and not is_sourced and not file.tail.endswith(".sh")):
            raise Unjudgeable("a shell reads commands that are only known when it runs")
        if file.literal and file.text != ".":
            return Wrapped([Inner(index, Call(call.words[index:], call.stdin))])
    return Wrapped()


def _su(call: Call) -> Wrapped:
    words = call.words
    for index, word in enumerate(words[1:-1], 1):
        if re.fullmatch(r"-[a-z]*c|--command", word.text):
            return Wrapped([Inner(index + 1, words[index + 1])])
        if word.text == "--":
            return Wrapped([Inner(index + 1, Call(words[index + 1 :], call.stdin))])
    return Wrapped(_script_on_stdin(call))


def _filled_in(words: Sequence[Word], placeholder: str, head: str = "", many: bool = False) -> list[Word]:
    """The words after the wrapper has put its input where the placeholder is."""
    return [
        Word(word.text, False, word.text.partition(placeholder)[0] or head, many=many)
        if word.literal and placeholder in word.text
        else word
        for word in words
    ]


def _xargs(call: Call) -> Wrapped:
    given, start = read_options(call.words, 1, _XARGS)
    words = list(call.words[start:]) or [Word("echo")]
    placeholders = [given[name] for name in ("-I", "-i", "--replace") if name in given]
    for placeholder in placeholders:
        if not placeholder.literal:
            raise Unjudgeable("the placeholder of xargs is only known when it runs")
        words = _filled_in(words, placeholder.text or "{}")
    if not placeholders or given.keys() & {"-L", "-l", "-n", "--max-lines", "--max-args"}:
        words.append(ANY_WORDS)
    return Wrapped([Inner(start, Call(words))], transparent=True)


def _find(call: Call) -> Wrapped:
    words, inner, index = call.words, [], 1
    while index < len(words):
        action = words[index].text
        index += 1
        if action == "-delete":
            inner.append(Inner(len(words), Call([Word("rm"), ANY_WORDS])))
        elif action in ("-exec", "-execdir", "-ok", "-okdir"):
            start = index
            while index < len(words) and not _ends_exec(words[index - 1], words[index]):
                index += 1
            if start < index:
                inner.append(Inner(start, Call(_filled_in(words[start:index], "{}", "./", many=True))))
    return Wrapped(inner)


def _ends_exec(before: Word, word: Word) -> bool:
    return word.text == ";" or (before.text, word.text) == ("{}", "+")


def _trap(call: Call) -> Wrapped:
    _, start = read_options(call.words, 1, Options(flags="-l -p"))
    action = call.words[start:]
    sets_handler = action and action[0].text != "-" and (len(action) > 1 or action[0].many)
    return Wrapped([Inner(start, action[0])] if sets_handler else ())


def _runner(call: Call, start: int = 1) -> Wrapped:
    """`uv run`, `npx` and the like have too many options to list: any word after one may be the command."""
    inner = []
    for index, word in enumerate(call.words[start:], start):
        if not word.is_option:
            inner.append(Inner(index, Call(call.words[index:], call.stdin)))
            before = call.words[index - 1]
            if not before.is_option or before.text in ("-m", "--") or "=" in before.text or len(inner) > 8:
                break
    return Wrapped(inner)


def _git(call: Call) -> Wrapped:
    texts = [word.text for word in call.words]
    for index, pair in enumerate(pairwise(texts), 2):
        if pair[0] == "-c" and pair[1].lower().startswith("alias."):
            raise Unjudgeable("it defines a git alias")
        if pair in (("submodule", "foreach"), ("bisect", "run")):
            _, start = read_options(call.words, index, Options(flags="-q --quiet --recursive"))
            return Wrapped([Inner(start, _joined(call.words[start:]))])
        if pair[0] in ("-x", "--exec") and "rebase" in texts[:index]:
            return Wrapped([Inner(index - 1, call.words[index - 1])])
    return Wrapped()


def _doubt_if(argument: str, reason: str) -> Callable[[Call], Wrapped]:
    def check(call: Call) -> Wrapped:
        if any(re.search(argument, word.text) for word in call.words[1:]):
            raise Unjudgeable(reason)
        return Wrapped()

    return check


_SPECIAL: dict[str, Callable[[Call], Wrapped]] = {
    **dict.fromkeys(("sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "rbash", "fish"), _shell),
    **dict.fromkeys(("source", "."), _script_file),
    **dict.fromkeys(("su", "runuser", "script"), _su),
    **dict.fromkeys(("npx", "uvx"), _runner),
    **dict.fromkeys(("mapfile", "readarray"), _doubt_if(r"^-\w*C", "it runs a callback")),
    "alias": _doubt_if(r"[=$]", "it defines an alias"),
    "compgen": _doubt_if(r"^-\w*[CFW]", "it runs a callback"),
    "enable": _doubt_if(r"^-\w*f", "it loads a builtin"),
    "find": _find,
    "git": _git,
    "hash": _doubt_if(r"^-\w*p", "it gives a program another name"),
    "parallel": _doubt_if(r"^(?!--version)", "parallel builds its commands when it runs"),
    "trap": _trap,
    "xargs": _xargs,
}
