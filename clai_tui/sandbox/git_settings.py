"""Which lines of a git config cannot make git run a program."""

import re
from collections.abc import Callable, Iterator

# By section as well as key: `fetch` is a refspec under [remote], and a program under [pager].
_HARMLESS_KEYS = {
    "core": "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    "|autocrlf|safecrlf|eol|quotepath|longpaths|sharedrepository|worktree|sparsecheckout|sparsecheckoutcone",
    "remote": "url|pushurl|fetch|push|pushdefault|mirror|tagopt|prune|promisor|partialclonefilter"
    "|gh-resolved",
    "branch": "remote|pushremote|merge|rebase|description|sort|autosetup\\w+|[\\w-]+-merge-base",
    "submodule": "url|active|branch|recurse|shallow|ignore",
    "extensions": "objectformat|refstorage|worktreeconfig|relativeworktrees|partialclone",
    "receive": "deny\\w+",
    "commit": "gpgsign",
    "tag": "gpgsign|sort",
    "merge": "ff|conflictstyle",
    "init": "defaultbranch",
    "pull": "rebase|ff",
    "lfs": "repositoryformatversion|access|locksverify",
    "gc": "auto",
} | dict.fromkeys(("user", "advice", "color", "push", "fetch", "rebase", "rerere", "index"), "[\\w-]+")
_BLANK = re.compile(r"\s*(?:[#;].*)?")
_HEADER = re.compile(r'\s*\[([\w-]+)(?:[\w.-]*| "[^"\\\]\n]*")\]\s*')


def _lines(config: str) -> Iterator[tuple[str, str, bool]]:
    """Each line with its continuations, the section that it is in, and whether it is harmless."""
    section = ""
    for line in re.split(r"(?<!\\)(?<!\\\r)\n", config):
        if header := _HEADER.fullmatch(line):
            section = header[1].lower()
        keys = _HARMLESS_KEYS.get(section)
        # `::` in an address names a helper program.
        setting = keys and re.fullmatch(rf"(?i)\s*(?:{keys})\s*=(?!\s*\"?[\w+.-]+::)[^\n]*", line)
        yield line, section, bool(header or setting or _BLANK.fullmatch(line))


def risky_settings(config: str) -> set[tuple[str, str]]:
    """The section and text of each line that is not known to be harmless."""
    return {(section, line) for line, section, harmless in _lines(config) if not harmless}


def commented_out(config: str, keep: Callable[[str, str], bool]) -> str:
    """Without its risky settings, except those that `keep` accepts by section and text."""
    return "\n".join(
        line
        if harmless or ("[" not in line.partition("=")[0] and keep(section, line))
        else re.sub(r"(?m)^", "# disabled by clai: ", line)
        for line, section, harmless in _lines(config)
    )
