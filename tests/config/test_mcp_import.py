import json
from contextlib import suppress

import anyio
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clai_tui.config.live import LiveConfig
from clai_tui.config.mcp_catalog import catalog, fill
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.mcp_import import translate
from clai_tui.config.mcp_pasted import pasted_servers
from clai_tui.config.mcp_saving import import_servers, save_server
from clai_tui.config.paths import Paths
from clai_tui.config.secrets import Secrets
from clai_tui.config.variables import REFERENCE
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.mcp_setup import ImportMcpServers

SERVER = '{"command": "sh", "args": ["-c", "a // b, }"], "env": {"PORT": "80"}}'
OURS = {"command": "sh", "args": ["-c", "a // b, }"], "env": {"PORT": "80"}}
KEY = "k3Y9aB7cD1eF5gH2iJ8kL4mN6oP0"


class Importer:
    def __init__(self, folder):
        self.paths = Paths.under(folder)
        self.paths.create()
        self.config, self.secrets = LiveConfig(self.paths), Secrets(self.paths)

    def __call__(self, text, **options):
        text = text if isinstance(text, str) else json.dumps({"mcpServers": text})
        return anyio.run(import_servers, self.config, self.secrets, ImportMcpServers(text, **options))


@pytest.fixture
def paste(tmp_path, monkeypatch):
    monkeypatch.setattr("clai_tui.config.secrets._has_desktop", lambda: False)
    return Importer(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": SERVER}, "globalShortcut": ""}',
        '{"inputs": [], "servers": {"a": SERVER}}',
        '// settings.json\n{"editor.tabSize": 2, /* ours */ "mcp": {"servers": {"a": SERVER,},},}',
        '{"mcp": {"a": {"type": "local", "command": ["sh", "-c", "a // b, }"], '
        '"environment": {"PORT": 80}}}}',
        """{"mcpServers": {"a": {"command": "sh -c 'a // b, }'", "env": {"PORT": "80"}}}}""",
        '"mcpServers": {"a": SERVER}',
        '  // one entry\n  "a": SERVER, // more follow',
        '\ufeff{\r\n\u00a0"a": SERVER\r\n}\r\n',
        '# Install\n```sh\nnpm i {x}\n```\nAdd:\n\n  ```json\n{"servers": {"a": SERVER}}\n  ```\n'
        'Or:\n```\n"a": SERVER\n```',
    ],
)
def test_each_way_of_pasting_gives_the_same_server(paste, text):
    [saved] = paste(text.replace("SERVER", SERVER))
    assert (saved.name, saved.outcome, saved.settings, saved.warnings) == ("a", "added", OURS, ())
    assert paste.config.home().mcp["a"].args == ("-c", "a // b, }")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found no MCP server"),
        ('{"theme": "dark"}', "found no MCP server"),
        ('{\n"a": {"command": "x"\n"env": {"KEY": "hunter22"}}}', "line 3 .* missing comma"),
        ("{“a”: 1}", "curly quotes"),
        ('text\n```\n{"mcpServers": {\n...\n}}\n```', r'line 4 .* "\.\.\."'),
        ('{"mcpServers": {"a": {', "ends too early"),
        ("[" * 1000, "nested"),
        (" " * 5_000_000, "4 MB"),
    ],
    ids=range(8),
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        pasted_servers(text)
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ({"command": "sh", "env": {"API_KEY": "hunter22"}}, "hunter22"),
        ({"command": "sh", "env": {"ANYTHING": KEY}}, KEY),
        ({"command": "sh", "env": {"HEADERS": '{"Authorization": "Bearer hunter22"}'}}, "hunter22"),
        ({"command": "sh", "args": ["--api-key", "hunter22"]}, "hunter22"),
        ({"command": "sh", "args": ["--access-token=hunter22"]}, "hunter22"),
        ({"command": "sh", "args": ["-e", "DB_PASSWORD=hunter22"]}, "hunter22"),
        ({"command": "sh", "args": ["--header", "Authorization: Bearer hunter22"]}, "hunter22"),
        ({"command": "sh", "args": ["postgresql://app:hunter22@db/app"]}, "hunter22"),
        ({"command": "sh", "args": [KEY + "=="]}, KEY),
        ({"url": "https://a.test/mcp", "headers": {"Authorization": "Bearer hunter22"}}, "hunter22"),
        ({"url": "https://a.test/mcp?region=eu&apiKey=hunter22"}, "hunter22"),
        ({"url": f"https://a.test/s/{KEY}/mcp"}, KEY),
        ({"url": "https://a.test/mcp", "oauth": {"clientId": "c", "clientSecret": "hunter22"}}, "hunter22"),
    ],
)
def test_a_pasted_key_goes_to_the_secret_store(paste, entry, key):
    [saved] = paste({"a": entry})
    assert saved.outcome == "added" and key not in paste.paths.config_file.read_text() + repr(saved)
    assert key in paste.secrets.get(saved.stored[0])


def test_what_is_not_understood_or_not_filled_in_is_named(paste):
    env = {"A": "${input:api-key}", "B": "${env:NOT_SET}", "TOKEN": "<YOUR_TOKEN>", "KEY_FILE": "/etc/key"}
    entry = {"command": "docker", "args": ["/path/to/dir", "${workspaceFolder}"], "env": env}
    [saved] = paste({"acme/My Tool": {**entry, "autoApprove": ["x"], "sandbox": False, "disabled": True}})
    server, said = paste.config.home().mcp["My-Tool"], "\n".join(saved.warnings)
    assert server.sandbox and not server.enabled and not saved.stored and server.env["KEY_FILE"] == "/etc/key"
    for part in (
        "renamed",
        "ignored: autoApprove, sandbox",
        "/path/to/dir",
        "workspaceFolder",
        "sandbox = false",
    ):
        assert part in said
    assert all(f"clai secret set {name}" in said for name in ("MY_TOOL_API_KEY", "NOT_SET", "MY_TOOL_TOKEN"))


def test_remote_servers_keep_their_transport(paste):
    bridged = {"command": "npx", "args": ["-y", "mcp-remote", "https://c.test/sse"]}
    paste(
        {"a": {"type": "sse", "url": "https://a.test/x"}, "b": {"serverUrl": "https://b.test/"}, "c": bridged}
    )
    assert [(s.url[8], s.kind) for s in paste.config.home().mcp.values()] == [
        ("a", "sse"),
        ("b", "http"),
        ("c", "sse"),
    ]


def test_nothing_is_overwritten_unasked_and_a_bad_server_spoils_no_other(paste):
    first, second = ({"a": {"command": "sh", "env": {"TOKEN": token}}} for token in ("hunter22", "hunter33"))
    assert paste(first, dry_run=True)[0].stored and not paste.secrets.names() and not paste.config.home().mcp
    assert [paste(first)[0].outcome for _ in range(2)] == ["added", "unchanged"]
    mixed = paste({**second, "bad": {"args": []}, "b": {"command": "sh"}})
    assert [saved.outcome for saved in mixed] == ["skipped", "skipped", "added"]
    assert paste.secrets.names() == ["A_TOKEN"]
    assert (
        paste(second, replace=True)[0].stored == ("A_TOKEN_2",) and paste.secrets.get("A_TOKEN") == "hunter22"
    )
    assert paste(SERVER)[0].outcome == "skipped" and paste(SERVER, name="c")[0].outcome == "added"


def test_every_catalog_entry_installs(paste, tmp_path):
    for name, entry in catalog().items():
        draft = Draft(name, paste.secrets.get)
        fill(
            entry, {v.name: str(tmp_path) if v.kind == "folder" else "hunter22" for v in entry.values}, draft
        )
        assert anyio.run(save_server, paste.config, paste.secrets, draft, False).outcome == "added"
    assert len(paste.config.home().mcp) == 17 and paste.secrets.names() == ["GITHUB_TOKEN"]


WORDS = st.sampled_from(
    ["command", "args", "env", "url", "headers", "oauth", "type", "mcp", "servers", "path"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
PIECES = st.sampled_from(
    ["--token", "=", ":", "Bearer ", "https://", "u:p@", "?key=", "&", "/", KEY, "ab", " "]
)


@settings(max_examples=200)
@given(JSON.map(json.dumps) | st.text('{}[]",:/*`\n a', max_size=30))
def test_any_text_is_understood_or_refused_with_a_message(text):
    with suppress(UsageError):
        for _, entry in pasted_servers(text)[0]:
            translate(entry, draft := Draft("a", {}.get))
            draft.take_keys_out()
            assert ("command" in draft.settings) != ("url" in draft.settings)


@settings(max_examples=300)
@given(st.lists(st.lists(PIECES, min_size=1, max_size=6).map("".join), max_size=3))
@example(["https://a.test/?next=https://b.test/"])
def test_putting_the_keys_back_gives_the_arguments_as_pasted(args):
    draft = Draft("a", {}.get, {"args": list(args)})
    draft.take_keys_out()
    filled = [REFERENCE.sub(lambda found: draft.secrets[found[1]], arg) for arg in draft.settings["args"]]
    assert filled == args
