"""Targets for what people write: times, notes, skills, settings and git's files."""

import os
import re
import struct
import subprocess
import tempfile
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import islice, pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from clai_tui.config import documents, git_index
from clai_tui.config.errors import ConfigError
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.timing import parse_timing, parse_when
from clai_tui.memory import dates, passages
from clai_tui.runtime.skills.catalog import Catalog
from clai_tui.runtime.skills.folders import find_skills
from clai_tui.sandbox.git_settings import commented_out
from tests.fuzz.registry import target

_BEFORE_A_CLOCK_CHANGE = datetime(2027, 4, 3, 14, tzinfo=UTC).timestamp()


@target(
    *("1h30m", "1.5d", "weekdays", "@daily", "2030-01-31T09:00+05:30"),
    *("*/15 9-17 1,L jan-mar mon-fri", "5/20 1 * * 5#2", "0 0 15W */2 ?", "0 22-2 * * L5"),
)
def timing(data):
    """What is accepted can be put into words, gives times in order, and means the same once saved."""
    text, zone = data.decode(errors="replace"), ZoneInfo("Australia/Lord_Howe")
    try:
        parsed = parse_timing(text)
    except ValueError:
        return
    assert parsed.words(zone)
    slots = islice(parsed.slots(_BEFORE_A_CLOCK_CHANGE, zone), 3)
    assert all(earlier < later for earlier, later in pairwise([_BEFORE_A_CLOCK_CHANGE, *slots]))
    (saved,) = parse_when(text).values()
    assert parse_timing(saved) == parsed


@target(
    *("what broke on the 8th of May, 2023", "in feb 29 or 2024/02/30", "2023年5月8日 前天", "during 1999"),
    *("999 years ago", "the past 2 weeks", "last month", "on friday", "0001-01-01T00:00+23:59"),
)
def time_phrase(data):
    text, today = data.decode(errors="replace"), date(2028, 2, 29)
    dates.stated_time(text)
    if period := dates.period_in(text, today)[0]:
        assert period.first <= period.last
        assert all(0 <= period.closeness(day) <= 1 for day in (date(1901, 1, 1), today, date(2999, 12, 31)))


@target(
    "---\ntitle: A\ndate: 2027-03-02T09:14:07+01:00\ntags: [a, b]\n---\n# Hé\n8 May 2023. 日本語。Running"
)
def note(data):
    msgspec.json.encode(passages.parse("2027-01-01 a.md", data.decode(errors="replace"), 0))


@target('\ufeff---\r\nname: SOW Workflow\r\ndescription: |\r\n  Use when: "x" # y\r\n---\r\nRun {baseDir}/a')
def skill_file(data):
    """It is named as broken, or can be attached by the name that is listed."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "SKILL.md").write_bytes(data)
        catalog = Catalog([], find_skills("mine", folder))
    (info,) = catalog.infos()
    msgspec.json.encode(info)
    assert info.problem or catalog.find(info.name).description == info.description


@target(
    'timezone = "Europe/Berlin"\n[agent]\nallow = ["git *"]\nallow_hosts = ["*.a.test:80", "[fd00::1]"]\n'
    '[budget]\nday_usd = 1.5\n[schedules.a]\nevery = "15m"\nprompt = """x"""\n'
    '[schedules."b"]\nat = 2030-01-31T09:00:00\nwatch = ["a/**"]\ncommand = \'y\'\n[team.c]\nmodel = "p:m"',
    'default_model = "p:m"\nkeep_history = "90d"\n[providers.p]\nkind = "openai"\nbase_url = "http://a.test:1/v1"\n'
    'prices = { input = 1, output = 2 }\n[[routes]]\nmatch = "a+"\nmodel = "p:m"\n'
    '[[pipelines.a]]\nprompt = "{input}"\n'
    '[api]\nlisten = "127.0.0.1:1"\n[mcp.s]\nurl = "https://a.test"\n[hosts.h]\nssh = "a@b"',
)
def settings(data):
    for model in HomeSettings, WorkspaceSettings:
        with suppress(ConfigError):
            documents.parse(Path("a.toml"), documents.decode(Path("a.toml"), data), model)


@target(
    '[core]\n\tbare = false\n\tpager = x \\\n y\n[remote "o"] # c\nurl = a\n[user]\nname = "a;b"',
    "[core]\r\neol = a\\\r\n[user]\r\npager = x\r\n",
)
def git_config(data):
    """git itself finds no program in what is left."""
    left = os.fsencode(commented_out(os.fsdecode(data), lambda *_: False))
    if re.search(rb"(?im)^[^#\n]*pager", left):
        asked = ["git", "config", "--file", "-", "--get", "core.pager"]
        assert subprocess.run(asked, input=left, capture_output=True, env={"PATH": os.defpath}).returncode


@target(
    struct.pack(">4sII60xH", b"DIRC", 2, 1, 3) + b"a/b" + bytes(7),
    struct.pack(">4sII60xH", b"DIRC", 4, 2, 3) + b"\0a/b\0" + struct.pack(">60xH", 3) + b"\1c\0",
)
def index_of_git(data):
    with suppress(ValueError):
        git_index._holds_any(data, {b"a/c"})
