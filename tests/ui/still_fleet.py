"""A fleet frozen at one moment, so that pictures of it never change."""

import json
import queue
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from clai_tui.config.paths import Paths
from clai_tui.protocol import artifacts, commands, events, fleet, hosts, memory, overview, tasks
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message, Text, Thinking, ToolCall, ToolResult
from clai_tui.protocol.runs import Report, Run, Usage
from clai_tui.ui.app import ClaiApp
from clai_tui.ui.wording import Clock

NOW = datetime(2030, 3, 5, 14, 10, tzinfo=UTC)

REPLY = """## 5xx errors since 13:45

The `checkout` upstream timed out **41 times**, all within two minutes of the deploy.

| Path | Status | Count |
|---|---|---|
| /api/checkout | 504 | 41 |
| /api/cart | 502 | 3 |

```nginx
proxy_read_timeout 30s;
```

- The reviewer confirmed the counts.
- Details are in `reports/errors.md`.
"""


def minutes(number):
    return NOW + timedelta(minutes=number)


def card(name, state="idle", headline="", recent="", **fields):
    defaults = {
        "title": "",
        "folder": f"/srv/{name}",
        "needs_attention": state in ("waiting", "alert", "failed", "blocked", "broken"),
        "unread": False,
        "waiting": 0,
        "active_runs": (),
        "last_run_at": minutes(-10) if recent else None,
        "next_run_at": None,
        "schedules": int("next_run_at" in fields),
        "paused_schedules": 0,
        "today": Usage(900, 100, 0.06 * len(recent.split())) if recent else Usage(),
        "model": "local:qwen3:8b",
        "unsandboxed": False,
    }
    return fleet.Card(
        name=name, state=state, headline=headline, recent=tuple(recent.split()), **defaults | fields
    )


def run(id, **fields):
    defaults = {"workspace": "api", "status": "ok", "chat": id, "created_at": minutes(-10)}
    return Run(id=id, **defaults | {"finished_at": minutes(-9), "model": "local:qwen3:8b"} | fields)


def message(id, role, *parts, run="errors"):
    parts = tuple(Text(part) if isinstance(part, str) else part for part in parts)
    return Message(id=id, chat=run, run=run, role=role, parts=parts, at=minutes(-10))


def call(id, name, **arguments):
    return ToolCall(id, name, json.dumps(arguments))


def request(id="push", **fields):
    defaults = {
        "kind": "command",
        "workspace": "deploy",
        "agent": "main",
        "summary": "git push origin release/2.4 && printf 'done\r\x1b[2K'",
        "rule": "ask: git push",
        "setting": "allow",
        "entries": ("git push",),
        "created_at": minutes(-4),
        "expires_at": minutes(1436),
    }
    return Request(id=id, **defaults | fields)


SUMMARY = "41 checkout timeouts after the 13:52 deploy; recovered by itself."
CARDS = [
    card(
        "api",
        "alert",
        SUMMARY,
        "quiet quiet ok quiet alert",
        title="Web API",
        unread=True,
        next_run_at=minutes(5),
    ),
    card("deploy", "waiting", "git push origin release/2.4", "ok ok warnings", waiting=1),
    card(
        "backups", "failed", "The provider refused the key.", "ok ok failed", schedules=1, paused_schedules=1
    ),
    card("certs", "quiet", "Nothing expires in 30 days.", "quiet skipped quiet", next_run_at=minutes(1130)),
    card("docs", "running", "grep -rn TODO guide/", "ok", unsandboxed=True),
    card("翻訳", title="翻訳 [b]"),
]
RUNS = [
    run(
        "errors",
        trigger="schedule",
        schedule="errors",
        report=Report("alert", SUMMARY),
        usage=Usage(9000, 700, 0.04),
    ),
    run(
        "review", trigger="delegate", agent="reviewer", parent="errors", call="c2", output="The counts hold."
    ),
    *(
        run(
            f"s{n}", status="skipped", trigger="schedule", schedule="disk", error="No change", finished_at=NOW
        )
        for n in range(3)
    ),
]
MESSAGES = [
    message(1, "user", "Look into new 5xx errors."),
    message(
        2, "assistant", Thinking("Count them by path first."), call("c1", "bash", command="grep ' 50' *.log")
    ),
    message(3, "tool", ToolResult("c1", "41 /api/checkout 504\n3 /api/cart 502", exit_code=0)),
    message(4, "assistant", call("c2", "delegate", agent="reviewer", task="Check these counts.")),
    message(5, "tool", ToolResult("c2", "The counts hold.")),
    message(6, "assistant", REPLY),
]
INBOX = [
    request(),
    request(
        "which", kind="question", summary="Which region first?", options=("eu", "us"), rule="", setting=None
    ),
]
AGENT = {"enabled": True, "shell": "ask", "sandbox": True, "network": "allowlist", "write": ()}
REPLIES = {
    commands.ListAgents: [
        fleet.AgentInfo(
            name="main", description="", model="local:qwen3:8b", read=("/var/log/nginx",), **AGENT
        ),
        fleet.AgentInfo(name="reviewer", description="Checks the work.", model=None, read=(), **AGENT),
    ],
    commands.ListRuns: RUNS[:1],
    commands.ListSchedules: [
        fleet.ScheduleInfo(
            workspace="api",
            name="errors",
            when="Every 15 minutes",
            prompt="Look into new 5xx errors.",
            enabled=True,
            locked=False,
            paused_reason=None,
            next_run_at=minutes(5),
            last_run_at=minutes(-10),
            last_outcome="alert",
        )
    ],
    artifacts.BrowseFiles: artifacts.FileRows([fleet.FileEntry("errors.md", False, 1400, NOW)], 0, 1),
    artifacts.ViewFile: artifacts.FileView(path="errors.md", size=1400, kind="markdown", text=REPLY),
    memory.ListNotes: memory.NotePage([], 0),
    memory.GetIndexStatus: memory.IndexStatus("idle", ""),
    tasks.ListTasks: [],
    hosts.ListHosts: [],
    overview.GetAbsence: overview.Absence(
        since=NOW, long=False, outcomes={}, happenings=[], waiting=0, spent=Usage()
    ),
    commands.PreviewSchedule: fleet.SchedulePreview("Every 15 minutes", [minutes(15).isoformat()]),
}


class Stream:
    def __init__(self, first):
        self.waiting = queue.Queue()
        self.waiting.put([first])

    def batches(self):
        return iter(self.waiting.get, None)

    def close(self):
        self.waiting.put(None)


class StillClient:
    def __init__(self, cards=CARDS, inbox=INBOX, messages=MESSAGES, runs=RUNS):
        status = fleet.Status(
            pid=1,
            version="1",
            started_at=NOW,
            enabled=True,
            default_model="local:qwen3:8b",
            providers=1,
            workspaces=len(cards),
            running=sum(card.state == "running" for card in cards),
            waiting=len(inbox),
            attention=sum(card.needs_attention for card in cards),
            today=sum((card.today for card in cards), Usage()),
            last_tick_at=NOW,
            problems=(),
        )
        self._home = TemporaryDirectory()
        self.paths = Paths.under(Path(self._home.name))
        self.fleet = events.FleetSnapshot(seq=1, status=status, cards=cards, inbox=inbox)
        self.page = events.TranscriptPage(messages=messages, runs=runs, more=False)

    def subscribe(self, subscription):
        if isinstance(subscription, commands.FollowFleet):
            return Stream(self.fleet)
        empty = events.TranscriptPage(messages=[], runs=[], more=False)
        page = self.page if subscription.workspace == "api" else empty
        return Stream(events.TranscriptSnapshot(seq=1, page=page, inbox=[], drafts=[]))

    def beside(self, workspace):
        return self

    def call(self, command):
        return REPLIES.get(type(command))


def still_app(**fleet):
    return ClaiApp(StillClient(**fleet), clock=Clock(UTC, NOW))
