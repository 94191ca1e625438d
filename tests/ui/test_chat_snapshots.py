import pytest
from msgspec.structs import replace

from clai_tui.protocol import artifacts, changes, chats, fleet
from clai_tui.protocol.messages import Recollection, Summary, ToolResult
from clai_tui.protocol.runs import Usage
from tests.ui import still_fleet as still
from tests.ui.driver import wear
from tests.ui.still_fleet import NOW, call, message, minutes, run
from tests.ui.test_snapshots import LARGE, MEDIUM, SMALL, play

TITLE = "Raise the checkout timeout"
CHATS = [
    chats.Chat(
        id="fix",
        workspace="api",
        title=TITLE,
        used_at=NOW,
        current=True,
        model="local:qwen3:8b",
        context_tokens=24_300,
        context_window=128_000,
        cost_usd=0.12,
    ),
    chats.Chat(
        id="old", workspace="api", title="Why is the cart slow?", used_at=minutes(-3000), archived=True
    ),
]
REPLIES = {
    chats.ShowChat: CHATS[0],
    chats.ListChats: CHATS,
    chats.SearchChats: [
        chats.ChatHit(chat="fix", workspace="api", title=TITLE, at=NOW, excerpt=TITLE),
        chats.ChatHit(
            chat="old",
            workspace="api",
            title=CHATS[1].title,
            at=minutes(-3000),
            excerpt="…the pool's timeout is reached first…",
            message=1,
            run="old",
        ),
    ],
    changes.ShowChanges: changes.Changes("fix", "api", (changes.FileChange("nginx.conf", "modified"),)),
    artifacts.FindFiles: artifacts.FileRows(
        [fleet.FileEntry(path, False, 1, NOW) for path in ("nginx.conf", "sites/nginx shop.conf")], 0, 2
    ),
}
GOING = {"finished_at": None, "chat": "fix", "created_at": minutes(-1)}
RUNS = [
    run("post", trigger="pipeline", pipeline="post", finished_at=minutes(-20)),
    *(
        run(name, parent="post", pipeline="post", step=name, output=f"The {name} of the status page.")
        for name in ("draft", "polish")
    ),
    run("fix", title=TITLE, model_rule="route 1: nginx", usage=Usage(9000, 700, 0.12)),
    run("test", status="running", model_rule="default_model", **GOING),
    run("scout", status="running", parent="test", call="c2", agent="scout", background=True, **GOING),
    run("next", status="queued", title="Then reload nginx.", model=None, **GOING),
]
OLD, NEW = "location /api {\n  proxy_read_timeout 30s;\n}", "location /api {\n  proxy_read_timeout 60s;\n}"
MESSAGES = [
    message(1, "notice", "Step 1 of 2: draft", run="post"),
    message(2, "notice", "Step 2 of 2: polish", run="post"),
    replace(
        message(3, "user", TITLE, run="fix"),
        recalled=Recollection("Notes\n\nThe shop runs behind nginx.", ("memory/shop.md",)),
    ),
    message(4, "assistant", call("c1", "edit_file", path="nginx.conf", old=OLD, new=NEW), run="fix"),
    message(5, "tool", ToolResult("c1", "Edited nginx.conf."), run="fix"),
    message(6, "assistant", "It is now **60 s**:\n\n```nginx\nproxy_read_timeout 60s;\n```", run="fix"),
    message(7, "user", "Have it tested.", run="test"),
    replace(
        message(8, "notice", "The chat was summarised to save room.", run="test"),
        summary=Summary("The timeout went from 30 s to 60 s."),
    ),
    message(9, "assistant", call("c2", "delegate", task="Load-test it.", background=True), run="test"),
    message(10, "tool", ToolResult("c2", "Started."), run="test"),
]
OPEN = ("enter", "file changed")
SCENES = {
    "at_work": (MEDIUM, [OPEN, ("", "context")]),
    "at_work_large": (LARGE, [OPEN, ("", "context"), ("", "Checks the work")]),
    "commands": (SMALL, [OPEN, ("/", "Start a new chat")]),
    "files": (SMALL, [OPEN, ("@ n g", "nginx shop.conf")]),
    "found": (MEDIUM, [OPEN, ("ctrl+f t i m e o u t", "-  proxy_read")]),
    "selected": (SMALL, [OPEN, ("tab v up up", "copy")]),
    "chats": (SMALL, [OPEN, ("ctrl+l", "archived")]),
    "chats_searched": (SMALL, [OPEN, ("ctrl+l", "archived"), ("/ t i m e o u t", "reached first")]),
}


@pytest.fixture(autouse=True)
def _a_busy_chat(monkeypatch):
    monkeypatch.setattr(still, "REPLIES", still.REPLIES | REPLIES)


def busy_app():
    return still.still_app(cards=still.CARDS[:1], inbox=[], messages=MESSAGES, runs=RUNS)


@pytest.mark.parametrize("scene", SCENES)
def test_chat(snap_compare, scene):
    size, steps = SCENES[scene]
    assert snap_compare(busy_app(), terminal_size=size, run_before=play(steps))


def test_chat_in_the_light_theme(snap_compare):
    size, steps = SCENES["found"]
    assert snap_compare(wear(busy_app(), theme="light"), terminal_size=size, run_before=play(steps))
