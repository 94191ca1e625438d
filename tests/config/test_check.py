import os
import sys

import pytest

from clai_tui.config.check import check_all

SCHEDULE = '[schedules.s]\nevery = "1h"\nprompt = "go"\n'
TOML_1_1 = sys.version_info >= (3, 15)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('\n[agent]\nshel = "ask"', 3, 'did you mean "shell"'),
        ('model = "local:x"', 1, "belongs under [agent]"),
        ("[agents]", 1, 'did you mean "agent"'),
        ('[agent]\nsandbox = "false"', 2, "write false, without quotes"),
        ("[agent]\nsandbox = 0", 2, "write false"),
        ("[agent]\nsandbox = off", 2, "write false for a switch"),
        ("[agent]\nsandbox = False", 2, "in lower case"),
        ("[agent]\nshell = false", 2, 'did you mean "off"'),
        ('[agent]\nshell = "Full"', 2, 'did you mean "full"'),
        ('[agent]\nread = "/a, /b"', 2, 'did you mean ["/a", "/b"]'),
        ('[agent]\nread = [\n  "/a",\n  3,\n]', 4, "each item of agent.read must be text"),
        ('[agent]\nread = [""]', 2, "empty"),
        ('[agent]\nblock = [\n"rm",\n"echo \'a"]', 4, "no closing quotation"),
        ('[agent]\nask = ["= echo \'a"]', 2, "no closing quotation"),
        ('[agent]\nmcp = ["files"]', 2, 'no MCP server "files"'),
        ('[agent]\nsecrets = ["provider:local"]', 2, "names of variables"),
        ('[agent]\ndeny_hosts = ["https://example.com"]', 2, "one host an item"),
        ("[agent]\nmax_processes = 2", 2, "a whole number >= 8"),
        ('[budget]\nrun_usd = "2.5"', 2, "write 2.5, without quotes"),
        ("[budget]\nrun_usd = 2,5", 2, "like 1500 or 2.5"),
        ("[budget]\nrun_usd = nan", 2, "a number >= 0"),
        ("title = “Web”", 1, "straight quotes"),
        ('```toml\ntitle = "Web"\n```', 1, "remove the ```"),
        ('[agent]\nblock = ["git\u00a0push"]', 2, "never match"),
        ('[agent]\nmodel = "sk-ant-' + "dummy" * 6 + '"', 2, '"[secret]" is not a model'),
        ("title = Web", 1, "text goes in quotes"),
        ('title = "Web\n', 1, "close the quotes"),
        ('title\u00a0= "Web"', 1, "U+00A0"),
        ('title = "a"\ntitle = "b"\n', 2, "already set"),
        ('[agent]\nread = ["/a"\n', 2, "comma or ]"),
        (b'\ntitle = "caf\xe9"', 2, "save the file as UTF-8"),
        ('timezone = "Berlin"', 1, 'did you mean "Europe/Berlin"'),
        ('timezone = "../etc"', 1, "unknown timezone"),
        ('[agent]\nmodel = "gpt"', 2, "provider:model"),
        ('[agent]\nfallback_models = [\n"local:a",\n"locl:b"]', 4, 'did you mean "local"'),
        ('[agent]\ndelegates = ["critic"]', 2, "add [team.critic]"),
        ("\n[team.main]", 2, 'cannot be called "main"'),
        ('[team."../x"]', 1, "cannot name a teammate"),
        ("[team.critic]", 1, 'the agent library has no "critic"'),
        ('[team.critic]\nshell = "full"', 2, "agents/critic.toml"),
        (SCHEDULE + '[schedules.t]\nprompt = "go"\nevery = 15', 6, "needs a unit"),
        (SCHEDULE + '[schedules.t]\nprompt = "go"\ncron = "61 * * * *"', 6, "schedules.t.cron"),
        ('schedules = { a = { every = "soon", prompt = "go" } }', 1, "not a duration"),
        ('[[schedules]]\nevery = "1h"', 1, "[schedules.NAME]"),
        ('[schedules]\nevery = "1h"', 2, "[schedules.NAME]"),
        (SCHEDULE + 'agent = "mian"', 4, 'did you mean "main"'),
        (SCHEDULE + 'model = "cloud:x"', 4, 'no provider "cloud"'),
        (SCHEDULE + 'after = "wrok/s"', 4, 'did you mean "work"'),
        (SCHEDULE + 'after = "work/t"', 4, 'has no schedule "t"'),
        (SCHEDULE + 'after = "work"', 4, "work/s after work/s"),
        ('agent = {\n  shel = "ask",\n}', *((2, '"shell"') if TOML_1_1 else (1, "on the same line"))),
        ('agent = { shel = "ask", }', 1, '"shell"' if TOML_1_1 else "remove the comma"),
        ("a = " + "[" * 5000, None, "nested too deeply"),
        ("#" * 2_000_000, None, "limit of 1 MB"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_mistake_is_told_with_file_line_and_cure(files, text, line, words):
    file = files.write(text)
    [error] = check_all(files.paths)
    assert (error.file, error.line) == (file, line)
    assert words in error.message


def test_every_file_is_checked_and_each_mistake_is_listed_once(files):
    files.paths.config_file.write_text('[providers.a]\nbase_url = "localhost:1"\n')
    files.paths.agent_file("critic").write_text('[agent]\nshell = "off"')
    files.paths.agent_file("unused").write_text('delegates = ["nobody"]')
    files.write("[team.critic]", "a")
    files.write("[team.critic]", "b")
    files.write("titel = 1\ntimezone = 2", "c")
    found = [(error.file.name, error.line) for error in check_all(files.paths)]
    assert found == [
        ("config.toml", 1),
        ("critic.toml", 1),
        ("unused.toml", 1),
        ("workspace.toml", 1),
        ("workspace.toml", 2),
    ]


@pytest.mark.parametrize("line", ['api_key = "{}"', 'api_key_env = "{}"', "api_key_env = {}"])
def test_a_key_pasted_into_a_file_is_not_repeated(files, line):
    key = "gsk_" + "dummy0" * 6
    files.paths.config_file.write_text(f'[providers.a]\nkind = "openai"\n{line.format(key)}')
    [error] = check_all(files.paths)
    assert error.line == 3 and "dummy" not in str(error)


def test_checking_writes_nothing(files):
    files.write('title = "Fine"')
    assert check_all(files.paths) == []
    assert list(files.paths.state.iterdir()) == []


def test_a_fifo_in_place_of_the_file_is_an_error_and_no_wait(files):
    file = files.write()
    file.unlink()
    os.mkfifo(file)
    assert "Not a regular file" in check_all(files.paths)[0].message


def test_a_byte_order_mark_and_crlf_are_accepted_and_lines_still_count(files):
    files.write('\ufefftitle = "Web"\r\n[agent]\r\ninstructions = """a\r\nb"""\r\n')
    assert files.workspace().settings.agent.instructions == "a\nb"
    files.write("\ufeff# one\r\n[agent]\r\nshel = 1\r\n")
    assert check_all(files.paths)[0].line == 3


def test_an_exact_allow_entry_may_hold_a_lone_quote(files):
    files.write('[agent]\nallow = ["= ls # it\'s here"]')
    assert check_all(files.paths) == []


def test_settings_left_outside_their_folder_are_pointed_out(files):
    proper = files.write('title = "Web"')
    stray = proper.rename(proper.parent.parent / proper.name)
    [error] = check_all(files.paths)
    assert error.file == stray and f"move it to {proper}" in error.message
    files.write('title = "Web"')
    assert check_all(files.paths) == []
