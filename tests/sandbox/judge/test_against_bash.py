"""Generated lines run in real bash, on stub programs that only record that they ran."""

import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.judge import judge

ASKING = AgentSettings(ask=("zap", "tool push"))
BLOCKING = AgentSettings(shell="full", block=("zap", "tool push"))
RESTRICTED = AgentSettings(shell="restricted", allow=("echo", "true", "tool status"))


class Bash:
    def __init__(self, root):
        self.bin, self.folder, self.log = root / "bin", root / "folder", root / "log"
        self.bin.mkdir()
        for name in ("bash", "env", "xargs", "timeout", "nice", "find"):
            (self.bin / name).symlink_to(shutil.which(name))
        (self.bin / "sh").symlink_to(shutil.which("bash"))
        record = f"echo >>{shlex.quote(str(self.log))}"
        for name, body in {"zap": record, "tool": f'[ "$1" != push ] || {record}', "ls": ":"}.items():
            (self.bin / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.bin / name).chmod(0o755)

    def run(self, line):
        """Whether the line ran a listed command, and whether it wrote a file."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.log.unlink(missing_ok=True)
        env = {"PATH": str(self.bin), "HOME": str(self.folder), "FUNCNEST": "3"}
        # Background jobs inherit the extra descriptor, so the output ends only when they have.
        command = [self.bin / "bash", "--norc", "-c", f"exec 9>&2\n{line}"]
        subprocess.run(command, env=env, cwd=self.folder, input=b"", capture_output=True, timeout=60)
        return self.log.exists(), any(self.folder.iterdir())


@pytest.fixture(scope="module")
def bash(tmp_path_factory):
    return Bash(tmp_path_factory.mktemp("bash"))


def backticks(line):
    return "`" + line.replace("\\", "\\\\").replace("`", "\\`") + "`"


def heredoc(opening, line, quote=""):
    end = f"E{len(line)}"
    return f"{opening} <<{quote}{end}{quote}\n{line}\n{end}\ntrue"


RUNNING = [
    *(
        "true && {{ {}; }}",
        "ls; {}",
        "ls\n{}",
        "ls | ( {} )",
        "if ls; then {}; fi",
        "for i in 1; do {}; done",
    ),
    *("case a in a) {};; esac", "echo $( {} )", 'echo "a $( {} )"', "v=$( {} )", "ls <( {} )", "! {{ {}; }}"),
    *("echo ${{u:-$( {} )}}", "[[ $( {} ) ]]; true", "{{ {}; }} 2>&1", ": ; time ( {} )", 'ls <<<"$( {} )"'),
]
RUNNING_TEXT = [
    *("bash -c {}", "eval {}", "env A=1 sh -c {}", "timeout 50 nice bash -c {}", "bash <<<{}"),
    *("( trap {} EXIT )", "echo a | xargs sh -c {}", "command eval {}", "find . -prune -exec sh -c {} \\;"),
]
LISTED = [
    *("zap", "zap a", "z\\ap", "'z'ap", '"zap" $u', "$'\\172ap'", "\\zap", "z\\\nap", "A=1 zap", "env zap"),
    *("2>&1 zap", "tool push", "tool 2>&1 push", "tool pu''sh a", "nice -n 1 tool push"),
]
HARMLESS = [
    *("ls", "ls zap", "echo 'zap; zap'", 'echo "\\$(zap)"', "echo '`zap`'", "tool status push", "ls $u *"),
    *("echo a\\;zap", heredoc("ls", "$(zap)", "'"), heredoc("ls", "zap")),
]


def around(lines):
    return st.one_of(
        st.builds(str.format, st.sampled_from(RUNNING), lines),
        st.builds(str.format, st.sampled_from(RUNNING_TEXT), lines.map(shlex.quote)),
        lines.map(lambda line: f"echo {backticks(line)}"),
        lines.map(lambda line: heredoc("bash", line, "'")),
        lines.map(lambda line: heredoc("ls", f" $( {line} )")),
        lines.map(lambda line: f"echo {shlex.quote(line)}"),
    )


SIMPLE = st.sampled_from(LISTED + HARMLESS)
WELL_FORMED = st.one_of(around(SIMPLE), around(around(SIMPLE)), around(around(around(SIMPLE))))

FRAGMENTS = [
    *(
        "zap",
        " zap ",
        ";zap;",
        "\nzap\n",
        "$(zap)",
        "`zap`",
        "<(zap)",
        "ls ",
        "echo ",
        "tool ",
        "push",
        "a",
        "1",
    ),
    *(" ", " ", "\n", "\t", "\r", "\\", "\\\n", "'", '"', "`", "#", ";", "&", "|", "&&", "(", ")", "{", "}"),
    *(
        "$",
        "$(",
        "${u:-",
        "${u#",
        "$((",
        "))",
        "$'",
        "$u",
        "[ ",
        " ]",
        "[[ ",
        " ]]",
        "[",
        "]",
        "=",
        " == ",
        " =~ ",
    ),
    *(
        "<<E",
        "<<-E",
        "<<'E'",
        "\nE\n",
        "<<<",
        "<",
        ">",
        ">&",
        "2>&1",
        "-",
        "!",
        "*",
        "u=",
        "eval ",
        "time ",
        "é",
    ),
]


@st.composite
def damaged(draw):
    line = draw(st.one_of(st.just("ls "), SIMPLE, around(SIMPLE)))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(line)))
        line = line[:at] + "".join(draw(st.lists(st.sampled_from(FRAGMENTS), max_size=4))) + line[at:]
    return line


@settings(max_examples=300)
@given(WELL_FORMED)
def test_a_well_formed_line_is_blocked_exactly_when_bash_runs_a_blocked_command(bash, line):
    ran, _ = bash.run(line)
    verdict = judge(line, BLOCKING)
    assert verdict.action == ("block" if ran else "allow"), verdict.rule


@settings(max_examples=600)
@given(damaged())
def test_no_line_runs_a_listed_command_or_writes_unasked(bash, line):
    ran, wrote = bash.run(line)
    if ran:
        assert judge(line, ASKING).action != "allow"
        assert judge(line, BLOCKING).action != "allow"
    if ran or wrote:
        assert judge(line, RESTRICTED).action == "block"


@settings(max_examples=300)
@given(st.one_of(WELL_FORMED, damaged()))
def test_a_line_allowed_always_never_asks_again(line):
    always = judge(line, ASKING).always
    assert judge(line, AgentSettings(ask=ASKING.ask, allow=always)).action == "allow"
