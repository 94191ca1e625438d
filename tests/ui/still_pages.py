"""What the pages read, frozen like the fleet of `still_fleet`."""

from datetime import UTC, timedelta

from clai_tui.protocol import commands
from clai_tui.protocol.caps import DayCap, DayCaps, GetCaps
from clai_tui.protocol.decisions import ListDecisions
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.protocol.inbox import AuditEntry
from clai_tui.protocol.pipelines import (
    ListPipelineRuns,
    ListPipelines,
    PipelineInfo,
    PipelineProgress,
    StepInfo,
)
from clai_tui.protocol.runs import Report, Usage, UsageRow
from clai_tui.ui.app import ClaiApp
from clai_tui.ui.wording import Clock
from tests.ui.still_fleet import INBOX, NOW, SUMMARY, StillClient, minutes, request, run

PLAIN = {"setting": None, "entries": (), "rule": ""}
DIFF = (
    "--- in force\n+++ proposed\n@@ -1,2 +1,2 @@\n # API\n-Ask before a deploy.\n+Deploy when the tests pass."
)
WAITING = [
    *INBOX,
    request(
        "tool",
        summary='tracker__close_issue {"number": 41}',
        detail='A tool of the MCP server tracker. "Always" allows it with any arguments.',
        rule="it declares itself destructive",
        entries=("tracker__close_issue",),
    ),
    request(
        "diff",
        **PLAIN | {"rule": "every agent here follows this file"},
        kind="path",
        workspace="api",
        summary="write /srv/api/AGENTS.md (version 3fa9c1)",
        detail=DIFF,
    ),
    request("login", **PLAIN | {"entries": ("tracker",)}, kind="login", summary="tracker needs login"),
    request("cap", **PLAIN, kind="budget", workspace="docs", summary="The run reached its cap of $2.00."),
    request("policy", **PLAIN, kind="policy", workspace="certs", summary="write: /etc/ssl\nsandbox: false"),
]
DECIDED = [
    request("a", status="denied", decided_at=minutes(-2), decided_by="ops (ui)", answer="Not on a Friday."),
    request("b", summary="rm -r build", status="approved", decided_at=minutes(-90), decided_by="ops (cli)"),
    request("c", summary="git push", status="expired", decided_at=minutes(-2000), decided_by="timeout"),
]
CALL = {"at": NOW, "workspace": "api", "run": "errors", "agent": "main", "decided_by": "policy"}
CALLS = [
    AuditEntry(**CALL, call="c1", action="bash", subject="grep ' 50' *.log", decision="allowed"),
    AuditEntry(**CALL, call="c2", action="bash", subject="sudo ls", decision="denied", rule="block: sudo"),
]


def schedule(name, when, prompt, next, outcome, **fields):
    workspace, name = name.split("/")
    return ScheduleInfo(
        **{"enabled": True, "locked": False, "paused_reason": None} | fields,
        workspace=workspace,
        name=name,
        when=when,
        prompt=prompt,
        next_run_at=next and minutes(next),
        last_run_at=outcome and minutes(-10),
        last_outcome=outcome,
    )


SCHEDULES = [
    schedule("api/errors", "Every 15 minutes", "Look into new 5xx errors.", 5, "alert"),
    schedule(
        "backups/verify", "At 03:00", "Restore one file.", None, "failed", paused_reason="Failed 5 times."
    ),
    schedule("certs/expiry", "At 09:00 on weekdays", "Check the [certificates].", 1130, "quiet"),
    schedule("翻訳/週報", "At 17:00 on Friday", "今週の変更を訳す。", 4490, None),
]
TOOK = {"started_at": minutes(-10), "usage": Usage(9000, 700, 0.04)}
HISTORY = [
    run("h1", report=Report("alert", SUMMARY), **TOOK),
    *(run(f"h{n}", status="skipped", error="No change", created_at=minutes(-20 * n)) for n in (2, 3)),
    run("h4", status="failed", error="The provider refused the key.", created_at=minutes(-1500)),
]


def steps(*runs):
    prompts = {"outline": "Outline this: {input}", "draft": "Write it: {prev}", "review": "Check {draft}"}
    return [
        StepInfo(name=name, agent="main", model=None, prompt=prompt, run=begun)
        for (name, prompt), begun in zip(prompts.items(), (*runs, None, None, None), strict=False)
    ]


OUTLINED = run("s1", output="1. Why rotate 2. logrotate", **TOOK)
PROGRESS = [
    PipelineProgress(
        run("p1", pipeline="article", title="Log rotation", status="running", finished_at=None),
        steps(OUTLINED, run("s2", status="running", finished_at=None, title="Write it: 1. Why rotate")),
    ),
    PipelineProgress(
        run("p2", pipeline="article", title="Backups", status="failed", **TOOK),
        steps(OUTLINED, run("s3", status="failed", error="The provider refused the key.")),
    ),
]
CAPS = [
    DayCap(workspace=None, key="day_usd", limit=50, spent=4.2, default=True, raised=False),
    DayCap(workspace="docs", key="day_tokens", limit=2e6, spent=2.1e6, default=False, raised=False),
    DayCap(workspace="api", key="day_usd", limit=4, spent=3.4, default=False, raised=True),
]


def usage(command):
    if command.by == "day":
        costs = {ago: (ago * 7 % 11 + 1) * 0.4 for ago in range(command.days) if ago % 9 != 5}
        return [
            UsageRow(
                f"{NOW - timedelta(days=ago):%Y-%m-%d}", 40, Usage(int(cost * 3e5), 9000, cost, 0, 0, 900)
            )
            for ago, cost in costs.items()
        ]
    return [
        UsageRow("api", 820, Usage(11_000_000, 400_000, 41.5, 7_000_000)),
        UsageRow("deploy", 210, Usage(3_000_000, 90_000, 19.25, unpriced_tokens=4000)),
        UsageRow("翻訳", 12, Usage(19_000, 1300, unpriced_tokens=20_300)),
    ]


REPLIES = {
    commands.ListSchedules: SCHEDULES,
    commands.ListRuns: HISTORY,
    commands.ListAudit: CALLS,
    ListDecisions: DECIDED,
    ListPipelines: [PipelineInfo(name="article", steps=steps(), takes_input=True)],
    ListPipelineRuns: PROGRESS,
}


class StillPages(StillClient):
    def __init__(self, empty):
        super().__init__(inbox=[] if empty else WAITING)
        self._empty = empty

    def call(self, command):
        if isinstance(command, GetCaps):
            return DayCaps(NOW.date(), CAPS)
        if isinstance(command, commands.GetUsage):
            return [] if self._empty else usage(command)
        if type(command) in REPLIES:
            return [] if self._empty else REPLIES[type(command)]
        return super().call(command)


def still_pages(empty=False):
    return ClaiApp(StillPages(empty), clock=Clock(UTC, NOW))
