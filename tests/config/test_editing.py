import errno
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.editing import edited
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError

CONFIG = SettingsFile("config")
COMMENTED = """\
# Top.
title = "Old"  # shown on the card

# About the agent.
[agent]
instructions = "Use ${TOKEN}."
allow = [
    "ls",  # harmless
    "cat",  # reads
]

# About money.
[budget]
run_usd = 2.0
"""
TITLE = Change(("title",), "New")


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_keeps_comments_references_and_line_ends(files, mark, newline):
    file = files.write(mark + COMMENTED.replace("\n", newline))
    files.edit(
        TITLE,
        Change(("timezone",), "UTC"),
        Change(("agent", "allow"), "pwd", "add"),
        Change(("agent", "allow"), "ls", "add"),
        Change(("agent", "allow"), "cat", "remove"),
        Change(("agent", "shell"), "restricted"),
        Change(("budget", "run_usd"), action="unset"),
    )
    expected = (
        COMMENTED.replace("Old", "New")
        .replace("card\n", 'card\ntimezone = "UTC"\n')
        .replace('"cat",  # reads\n]', '"pwd",\n]\nshell = "restricted"')
        .replace("run_usd = 2.0\n", "")
    )
    assert file.read_bytes().decode() == mark + expected.replace("\n", newline)
    assert files.config.known["work"].settings.agent.allow == ("ls", "pwd")
    assert files.heard == ["work"]


def test_saving_a_whole_table_keeps_the_comments_in_it(files):
    file = files.write(COMMENTED)
    table = files.config.read(SettingsFile("workspace", "work"))["agent"]
    files.edit(Change(("agent",), {**table, "instructions": "Other.", "model": None}))
    assert file.read_text() == COMMENTED.replace("Use ${TOKEN}.", "Other.")


def test_an_edit_keeps_the_mode_and_goes_through_a_link(files):
    real = files.root / "dotfiles.toml"
    files.paths.config_file.rename(real)
    files.paths.config_file.symlink_to(real)
    real.chmod(0o640)
    files.config.edit(CONFIG, [Change(("default_model",), "local:x")])
    assert files.paths.config_file.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert tomllib.loads(real.read_text())["default_model"] == files.config.home().default_model == "local:x"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Change(("agent", "shell"), "sudo"), "one of"),
        (Change(("agent", "modle"), "local:x"), 'did you mean "model"'),
        (Change(("agent", "model"), "cloud:x"), "no provider"),
        (Change(("title", "x"), 1), "not a table"),
        (Change(("title",), "x", "add"), "list"),
        (Change(("agent", "ask"), "curl", "add"), "replace the default list"),
        (Change((), 1), "path"),
        (Change(("title",), "\ud800"), "Unicode"),
        (Change(("title",), "x" * 1_100_000), "1 MB"),
        (Change(("agent", "instructions"), "Use sk-ant-api03-" + "dummy" * 8), "holds a key"),
        (Change(("agent", "allow"), "login plain-stored-value", "add"), "holds a key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_change_saves_nothing(files, change, words):
    file = files.write(COMMENTED)
    files.config.secret_values = lambda: ["plain-stored-value"]
    with pytest.raises(UsageError, match=words) as refusal:
        files.edit(TITLE, change)
    assert file.read_text() == COMMENTED
    assert "dummy" not in str(refusal.value) and "stored-value" not in str(refusal.value)


def test_a_password_in_a_url_is_refused_and_a_reference_is_not(files):
    with pytest.raises(UsageError, match="password"):
        files.config.edit(CONFIG, [Change(("notify", "urls"), "mailto://me:hunter2@example.com", "add")])
    files.config.edit(CONFIG, [Change(("notify", "urls"), "mailto://me:${MAIL}@example.com", "add")])
    assert files.config.home().notify.urls == ("mailto://me:${MAIL}@example.com",)


@pytest.mark.parametrize("text", ['title = "Old"\n[agent', 'title = "Old"\nnonsense = 1'])
def test_a_broken_file_is_never_overwritten(files, text):
    file = files.write(text)
    with pytest.raises(UsageError, match=r"workspace\.toml:2: "):
        files.edit(TITLE)
    assert file.read_text() == text


def test_an_edit_may_mend_a_file_and_an_old_missing_provider_bars_no_edit(files):
    files.write('[agent]\nmodel = "gone:x"')
    files.edit(TITLE)
    assert "gone" in files.workspace().problem
    files.edit(Change(("agent", "model"), action="unset"))
    assert (files.workspace().problem, files.workspace().settings.title) == (None, "New")


def test_removing_the_last_setting_leaves_a_file_that_counts(files):
    files.write('title = "Old"\n')
    files.edit(Change(("title",), action="unset"))
    assert (files.workspace().problem, files.workspace().settings.title) == (None, "")


def test_a_library_agent_is_made_by_its_first_edit_and_can_be_made_again(files):
    critic = SettingsFile("agent", "critic")
    for shell in ("off", "full"):
        with pytest.raises(NotFound):
            files.config.read(critic)
        files.config.edit(critic, [Change(("shell",), shell)])
        assert files.config.library()["critic"].shell == shell
        files.paths.agent_file("critic").unlink()
    with pytest.raises(UsageError, match="name"):
        files.config.edit(SettingsFile("agent", "../config"), [Change(("shell",), "off")])


def test_a_hand_edit_made_during_a_save_survives_with_it(files, monkeypatch):
    file = files.write(COMMENTED)
    files.workspace()
    real_fsync = os.fsync

    def edit_by_hand(descriptor):
        monkeypatch.setattr(os, "fsync", real_fsync)
        file.write_text(COMMENTED + "day_usd = 5.0\n")

    monkeypatch.setattr(os, "fsync", edit_by_hand)
    files.edit(TITLE)
    assert file.read_text() == COMMENTED.replace("Old", "New") + "day_usd = 5.0\n"


def writer(files, body):
    preamble = f"""
import os, pathlib, resource, signal
from clai_tui.config.live import *
config = LiveConfig(Paths.under(pathlib.Path({str(files.paths.config)!r})))
def allow(rule):
    config.edit(SettingsFile("workspace", "work"), [Change(("agent", "allow"), rule, "add")])
"""
    return subprocess.Popen([sys.executable, "-c", preamble + body], env={}, stderr=subprocess.PIPE)


def test_two_writers_at_once_lose_nothing(files):
    files.write(COMMENTED)
    body = """
for n in range(15):
    while True:
        try:
            allow(f"{} {{n}}")
            break
        except Conflict:
            pass
"""
    for process in [writer(files, body.format(word)) for word in ("a", "b")]:
        assert process.communicate()[1] == b""
    assert len(files.workspace().settings.agent.allow) == 2 + 30


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)", b""),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))", b"cannot save"),
    ],
    ids=["killed", "short write"],
)
def test_a_save_that_dies_leaves_the_old_file_whole(files, fault, said):
    file = files.write(COMMENTED)
    process = writer(files, f"{fault}\nallow('pwd')")
    assert said in process.communicate()[1] and process.returncode != 0
    assert file.read_text() == COMMENTED
    files.edit(TITLE)
    assert files.workspace().settings.title == "New"


def test_a_full_disk_refuses_an_edit_but_not_a_revocation_by_hand(files, monkeypatch):
    file = files.write(COMMENTED)
    files.workspace()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ClaiError, match="No space left"):
        files.edit(TITLE)
    assert file.read_text() == COMMENTED and list(file.parent.iterdir()) == [file]
    files.write('[agent]\nshell = "off"')
    assert files.workspace().settings.agent.shell == "off"


@given(st.text() | st.text("\"\\\n\r\x1b\x7f\t #'"), st.sampled_from(["a = 1\n", "a = 1\r\n"]))
def test_any_text_is_saved_as_itself(text, before):
    changes = [Change(("t", "value"), text), Change(("t", "list"), text, "add")]
    assert tomllib.loads(edited(Path("f"), before, changes)) == {"a": 1, "t": {"value": text, "list": [text]}}


LAYOUTS = [
    "",
    '# kept\nagent.read = ["/a"]\nteam.a.enabled = true\nteam.b.read = ["/a"]',
    '# kept\nagent = { read = ["/a"] }\nteam = { a = { enabled = true } }\n',
    '# kept\n[team.a]\nenabled = true\n[agent]\nread = ["/a"]\n[team.b]\n',
    '# kept\n[team]\na.enabled = true\nb = {}\n\n[agent]\nread = [\n  "/a" # no comma\n]',
    "# kept\n[team.a]\n[agent]\n[team]\n",
]
if sys.version_info >= (3, 15):  # TOML 1.1
    LAYOUTS += [
        '# kept\nat = 2030-01-31T07:32\nagent = {\nread = ["/a"], # a\nmodel = "\\x61:\\e",\n}\n[team.a]\n',
        '# kept\nteam = {\n  a = { enabled = true, },\n  # two\n  b = {\n read = ["/a"] # last\n  }\n}\n',
    ]
TABLES = st.sampled_from([("agent",), ("team", "a"), ("team", "b"), ("team", "c.d")])
CHANGES = st.one_of(
    st.builds(
        lambda table, item, action: Change((*table, "read"), item, action),
        TABLES,
        st.sampled_from(["/a", "/b"]),
        st.sampled_from(["add", "remove", "unset"]),
    ),
    st.builds(lambda table, value: Change((*table, "enabled"), value), TABLES, st.none() | st.booleans()),
    st.builds(Change, TABLES, st.sampled_from([None, {}, {"write": ["/w"]}])),
    st.just(TITLE),
)


@settings(max_examples=300)
@given(st.sampled_from(LAYOUTS), st.lists(CHANGES, min_size=1, max_size=4))
def test_changes_mean_the_same_however_the_tables_are_spelled(text, changes):
    def plain(table):
        return {key: value for key, value in table.items() if value != {}}

    start = [Change((key,), value) for key, value in tomllib.loads(text).items()]
    result = edited(Path("f"), text, changes)
    assert plain(tomllib.loads(result)) == plain(tomllib.loads(edited(Path("f"), "", [*start, *changes])))
    assert ("# kept" in result) == ("# kept" in text)
