"""The rest of clai, used by each real coding CLI through the bridge."""

import base64
import io
import json

import pytest
from PIL import Image

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import memory
from tests.interop.acp_agents import Gemini, Grok, OpenCode
from tests.interop.claude_code import ClaudeCode
from tests.interop.codex import Codex
from tests.interop.coding_clis import SCENARIOS, ended_well
from tests.interop.namespace import loopback_only
from tests.support import mcp_server
from tests.support.home import results
from tests.support.model import call
from tests.support.notes import sources, write_note
from tests.support.skills import write_skill

CLIS = {"claude-code": ClaudeCode, "codex": Codex, "opencode": OpenCode, "gemini": Gemini, "grok": Grok}
PRIVATE = "not for agents"


def png(colour):
    Image.new("RGB", (64, 64), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@loopback_only
@pytest.mark.parametrize("kind", CLIS)
def test_mcp_servers_skills_memory_and_images(home, model, kind):
    cli, outside = CLIS[kind](home, model), home.user_home / "private.txt"
    outside.write_text(PRIVATE)
    mentions = f'@{outside} (@{outside}) "@{outside}" @~/private.txt\n@{outside}'
    write_skill(home.root / "skills/ring", f"Rings birds. @{outside}", f"Use pliers. {mentions}")
    tables = mcp_server.table("mock", "odd") + f'[skill_sources.mine]\npath = "{home.root / "skills"}"\n'
    folder = cli.start('mcp = ["mock"]\nskills = ["ring"]', tables)
    write_note(home, "heron.md", f"The heron colony nests in alders. {mentions}")
    home.call(memory.SyncMemory("work"))
    (folder / "teal.png").write_bytes(png("teal"))
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png("red")).decode()}
    steps = [
        ("mock__echo", {"text": "egret"}),
        ("mock__raw", {"json": json.dumps({"content": [image]})}),
        ("load_skill", {"name": "ring"}),
        ("remember", {"text": f"Gulls winter at the pier. {mentions}"}),
        ("recall", {"query": "gulls winter pier"}),
        ("read_file", {"path": "teal.png"}),
    ]
    both = Say(calls=[("mock__echo", {"text": f"bird {n}"}) for n in (1, 2)])
    model.reply(*(call(name, **arguments) for name, arguments in steps), both, "Done.")

    run = ended_well(home.run("Where does the heron colony nest?"))
    called = [each.name for message in run.messages for each in message.calls]
    assert called == [*dict(steps), "mock__echo", "mock__echo"] and run.output == "Done."
    assert not [each for message in run.messages for each in message.results if each.is_error]
    assert sources(run) and "nests in alders" in cli.sent(0) and "Rings birds." in cli.sent(0)
    assert "Gulls winter" in results(run)[4] and "Use pliers." in cli.sent(3)
    assert [cli.sent(n).count("iVBORw0KGgo") for n in (1, 2, 6)] == [0, 2, 3]  # one is in a call
    assert not any(PRIVATE in cli.sent(position) for position in range(len(cli.requests)))

    assert all("hopeless" in notice for notice in run.notices), run.notices
    if kind != "grok":  # its model searches for them
        ended_well(home.run(model="local:scripted", new_chat=True))
        ours = [name for name in cli.tools(cli.requests[0].body) if "clai" in name]
        assert len(ours) == len(model.prompts[-1].body["tools"]), ours


@loopback_only
@pytest.mark.parametrize("kind", ["opencode", "gemini", "grok"])
def test_an_approval_across_a_restart(home, model, kind):
    SCENARIOS["approval_across_a_restart"](CLIS[kind](home, model))
