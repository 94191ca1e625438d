"""Each parser that we wrote, as a function of bytes that raises only if the parser is at fault."""

import gzip
import io
import json
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import h11
import msgspec

from clai_tui.config import step_templates
from clai_tui.config.front_matter import split_front_matter
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.mcp_import import server_name, translate
from clai_tui.config.mcp_pasted import pasted_servers
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.messages import Text
from clai_tui.providers.api import adapter
from clai_tui.providers.api.anthropic_stream import AnthropicDecoder
from clai_tui.providers.api.chat_stream import ChatDecoder
from clai_tui.providers.api.responses_stream import ResponsesDecoder
from clai_tui.providers.api.sse import EventSplitter
from clai_tui.providers.base import ProviderError
from clai_tui.runtime.moving.files import Tally
from clai_tui.runtime.moving.unpacking import Archive
from clai_tui.sandbox.judge.verdict import judge
from clai_tui.sandbox.network import proxy_messages
from tests.fuzz import piped, written
from tests.fuzz.registry import TARGETS, target
from tests.soak.wire import reply_events
from tests.support import streams

__all__ = ["TARGETS", "piped", "written"]


def _reply(kind):
    events = reply_events(kind, "<think>a</think>b \U0001f600", [("bash", {"command": "ls"})], 10)
    return b"".join(map(streams.event, events))


def _stream(decoder_type, data):
    """It is refused, or gives a reply that can be stored."""
    decoder, splitter = decoder_type(heard := streams.Heard()), EventSplitter()
    try:
        for event in [*splitter.feed(data[:97]), *splitter.feed(data[97:]), *splitter.finish()]:
            decoder.feed(event)
    except (ProviderError, *adapter._SHAPE_ERRORS):
        decoder.complete = False
    msgspec.json.encode([heard.texts, heard.thoughts])
    assert all(isinstance(spent.model, str | None) for spent in decoder.spent())
    assert all(0 <= spent.usage.tokens < 2**56 for spent in decoder.spent()), "a count cannot be billed"
    if decoder.complete:
        parts = adapter._final_parts(decoder)
        stored = msgspec.json.encode([streams.message("assistant", *parts), decoder.refusal, decoder.notices])
        msgspec.json.decode(stored, type=tuple[streams.Message, str, list[str]])
        assert all(part.text for part in parts if isinstance(part, Text))


@target(_reply("openai"))
def chat_stream(data):
    _stream(ChatDecoder, data)


@target(_reply("openai-responses"))
def responses_stream(data):
    _stream(ResponsesDecoder, data)


@target(_reply("anthropic"))
def anthropic_stream(data):
    _stream(AnthropicDecoder, data)


@target(
    "git status && rm -rf ./x | tee -a 'a b' > \"$HOME/y\"",
    "env A=1 timeout -s 9 5 sh -c 'for f in *; do echo $(cat `ls`) ${x:-y} $((1+2)); done'",
    "cat <<EOF\n$(sudo id)\nEOF\nfind . -exec xargs -I{} sed -n 1p {} \\; ; echo $'\\x41\\u00e9\\101' {a,b}",
)
def command_judge(data):
    command = data.decode(errors="replace")
    for shell in ("restricted", "ask"):
        msgspec.json.encode(judge(command, AgentSettings(shell=shell, allow=("git *",), block=("curl",))))
    assert judge(f"curl x\n{command}", AgentSettings(block=("curl",))).action != "allow"


@target(
    "GET http://example.test:80/a?b#c HTTP/1.1\r\nHost: x\r\nConnection: a, te\r\nContent-Length: 0\r\n\r\n",
    "CONNECT [2001:db8::1]:443 HTTP/1.1\r\nHost: x\r\n\r\n",
    "POST http://xn--bcher-kva.test./ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
)
def proxy_request(data):
    """What is passed on names the host that was checked. Nothing is dialled."""
    (connection := h11.Connection(h11.SERVER)).receive_data(data)
    with suppress(h11.RemoteProtocolError, proxy_messages.BadRequest):
        if isinstance(request := connection.next_event(), h11.Request):
            checked = proxy_messages.target_of(request)
            if request.method != b"CONNECT":
                onward = proxy_messages.onward_request(request, None)
                (host,) = [value for name, value in onward.headers if name == b"host"]
                assert type(checked).parse(host.decode(), 80) == checked


@target(r'{input} {prev} \{id} {{name}} ${HOME} a{3} {"a": 1} {unknown}')
def step_template(data):
    template = data.decode(errors="replace")
    values = {"input": "{prev}", "prev": "\0"}
    expanded = "".join(step_templates.expand(template, values))
    assert expanded.count("\0") <= template.count("\0") + template.count("{prev}")
    assert set(step_templates.unknown_names(template, values)) <= step_templates.names_in(template)


@target(
    '{"mcpServers": {"a": {"command": "npx -y x", "args": ["--key=abc", "${input:k}"], "env": {"K": "v"}}}}',
    '```json\n"b": {"url": "https://u:p@x.test/sse?key=1", "headers": {"Authorization": "Bearer t"}},\n```',
    '{"mcp": {"c": {"type": "local", "command": ["docker", "run", "-e", "A=b"], "timeout": 5000, '
    '"environment": {"T": "{env:T}"}, "enabled": false, "cwd": "~/x", "oauth": {"clientId": "\\u00e9"}}}}',
)
def mcp_import(data):
    with suppress(UsageError):
        for name, entry in pasted_servers(data.decode(errors="replace"))[0]:
            draft = Draft(server_name(name or "") or "unnamed", lambda _: None)
            translate(entry, draft)
            draft.take_keys_out()
            msgspec.json.encode([draft.settings, draft.secrets, draft.warnings])


@target(
    "---\nname: a # b\ndescription: >\n  c: d\ntools: [x, {y: &z \"\\u00e9\"}, *z]\nm:\n  - k: 'v'\n---\nBody"
)
def front_matter(data):
    try:
        matter = split_front_matter(data.decode(errors="replace"))
    except ValueError:
        return
    for key in matter.written:
        matter.value(key)
        matter.text(key).encode()


def _members():
    manifest = json.dumps({"format": 1, "name": "guest", "settings": "", "agents": {}})
    return json.dumps(
        [
            ["clai-workspace.json", "0", manifest, {}],
            ["files/d", "5", "", {"mtime": "1.5"}],
            ["files/d/a", "0", "text", {"mtime": "1700000000", "uid": "1"}],
            ["files/l", "2", "d/a", {}],
            ["files/.git/config", "0", "[core]\npager = x", {}],
            ["history/0.json", "0", "{}", {}],
            ["end", "0", "", {}],
        ]
    )


def _packed(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, kind, content, headers in json.loads(members):
            member = tarfile.TarInfo(name)
            member.type, member.pax_headers, member.mode = kind.encode(), headers, 0o755
            member.linkname, member.size = (content, 0) if member.issym() else ("", len(content.encode()))
            tar.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


@target(_members(), _packed(_members()))
def archive(data):
    """The bytes are a tar file, or a list of its members: checksums would stop most changes to a header."""
    with suppress(Exception):
        data = _packed(data)
    with tempfile.TemporaryDirectory() as name:
        file, folder, history = (Path(name, part) for part in ("archive", "folder", "history"))
        file.write_bytes(gzip.compress(data, 1))
        folder.mkdir()
        history.mkdir()
        with suppress(ClaiError, OSError), closing(Archive(file)) as opened:  # both reach the user
            opened.unpack(folder, history, Tally())
        assert len(list(Path(name).iterdir())) == 3
