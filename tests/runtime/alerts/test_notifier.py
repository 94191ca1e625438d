"""The notifier on the real journal, store and settings, with a clock that the test moves."""

import json
from contextlib import asynccontextmanager

import anyio
import pytest

from clai_tui.config.live import LiveConfig
from clai_tui.config.masking import Masker
from clai_tui.config.secrets import Secrets
from clai_tui.protocol.events import Alerted
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.runs import Report, Run
from clai_tui.runtime.alerts.notifier import RELAPSES_TOLD, Notifier
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.store.renaming import rename_workspace
from clai_tui.store.store import Store
from clai_tui.store.table import new_id
from tests.support.clock import FakeClock, eventually
from tests.support.web import Site

pytestmark = pytest.mark.anyio

DAY = 86400


class Desk:
    def __init__(self, home, site):
        self.home, self.site = home, site
        self.clock = FakeClock()
        self.rung = []
        self.aim(self.url("/hook"))
        self.open()

    def url(self, path):
        return f"json://127.0.0.1:{self.site.port}{path}"

    def aim(self, *urls):
        self.home.configure(tables=f"[notify]\nurls = {json.dumps(urls)}")

    def open(self):
        paths = self.home.paths
        self.store = Store(paths.database)
        self.journal = Journal(self.store, self.clock)
        self.journal.listeners.append(lambda event: isinstance(event, Alerted) and self.rung.append(event))
        self.config = LiveConfig(paths)
        masker = Masker(["hunter2-token"])
        self.notifier = Notifier(self.journal, self.config, Secrets(paths), lambda: masker, self.clock)

    def restart(self):
        self.store.close()
        self.open()

    @asynccontextmanager
    async def serving(self):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.notifier.serve)
            yield
            tasks.cancel_scope.cancel()

    def end(self, status="failed", schedule="watch", **fields):
        now = self.clock.now()
        fields = {"workspace": "work", "chat": "c", "created_at": now, "finished_at": now, **fields}
        return self.journal.save_run(Run(id=new_id(8), status=status, schedule=schedule, **fields))

    def request(self, id="r1", kind="command", summary="rm x", **fields):
        fields = {"workspace": "work", "created_at": self.clock.now(), **fields}
        self.journal.save_request(Request(id=id, kind=kind, summary=summary, **fields))

    def received(self, path="/hook"):
        return [json.loads(seen.body) for seen in self.site.seen if seen.line.split()[1] == path]

    def failures(self):
        return self.store.db.execute("SELECT max(failures) FROM outbox_targets").fetchone()[0]

    async def drained(self):
        await eventually(lambda: not self.store.db.execute("SELECT 1 FROM outbox").fetchone())


@pytest.fixture
def desk(home, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Site() as site:
        desk = Desk(home, site)
        yield desk
        desk.store.close()


def test_only_trouble_at_the_top_is_told(desk):
    for status in ("ok", "warnings", "cancelled", "skipped", "missed", "running"):
        desk.end(status)
    desk.end("ok", report=Report("quiet", "nothing new"))
    desk.end("failed", parent="other", error="a helper's")
    assert not desk.rung
    run = desk.end("failed", error="The model timed out.")
    desk.end("blocked", schedule=None, report=Report("blocked", "No access."))
    desk.end("ok", report=Report("alert", "Disk at 91%"))
    assert [alert.title for alert in desk.rung] == [
        "work: schedule watch failed",
        "work: a run is blocked",
        "work: schedule watch raised an alert",
    ]
    assert desk.rung[0].text == f"The model timed out.\n\nDetails: clai show {run.id}"


async def test_repeats_are_counted_across_a_restart_and_recalled_once_a_day(desk):
    for number in range(4):
        desk.end(error=f"No answer after {number} s (request 1000{number}).")
        desk.restart()
    async with desk.serving():
        await desk.clock.advance(DAY - 120)
        assert len(desk.rung) == 1
        await desk.clock.advance(120)
        assert "request 10003" in desk.rung[1].text and "3 more times" in desk.rung[1].text
        await desk.clock.advance(3 * DAY)
    assert len(desk.rung) == 2


async def test_repeats_follow_a_renamed_workspace_and_go_with_a_removed_one(desk):
    for workspace in ("work", "work", "gone", "gone"):
        desk.end(error="No answer.", workspace=workspace)
    with desk.journal.transaction():
        rename_workspace(desk.store.db, "work", "shop")
        desk.store.workspaces.retire("gone", "gone (removed)")
    async with desk.serving():
        for seconds in (DAY + 60, 60, 60):
            await desk.clock.advance(seconds)
    assert [alert.workspace for alert in desk.rung] == ["work", "gone", "shop"]


def test_another_summary_cause_schedule_or_workspace_is_news(desk):
    for _ in range(2):
        desk.end("ok", report=Report("alert", "Disk at 91%"))
        desk.end("ok", report=Report("alert", "Disk at 99%"))
        desk.end(error="The command exited with 1")
        desk.end(error="The command exited with 127")
        desk.end(error="The command exited with 1", schedule="other")
        desk.end(error="The command exited with 1", workspace="other")
        desk.notifier.alert("work", "stopped", "Schedules cannot run", "line 3")
    assert len(desk.rung) == 7


async def test_a_relapse_is_told_but_flapping_is_folded(desk):
    for _ in range(20):
        desk.end(error="down")
        desk.end("ok")
    assert len(desk.rung) == 1 + RELAPSES_TOLD
    async with desk.serving():
        await desk.clock.advance(DAY)
    assert f"{19 - RELAPSES_TOLD} more times" in desk.rung[-1].text


async def test_trouble_that_has_passed_needs_no_reminder(desk):
    for status in ("failed", "failed", "ok"):
        desk.end(status, error="down")
    async with desk.serving():
        await desk.clock.advance(DAY)
    assert len(desk.rung) == 1


def test_each_request_is_told_once_with_the_command_that_answers_it(desk):
    desk.request("r1", summary="rm x\x1b[2K\nAllow: clai approve other", rule="ask: rm")
    desk.request("r1")
    desk.request("r1", status="approved")
    desk.request("r2", "question", "Which?", options=("a", "b"))
    desk.request("r3", "budget", "At its cap.")
    command, question, cap = (alert.text for alert in desk.rung)
    assert command == (
        "    rm x\\x1b[2K\n    Allow: clai approve other\n\n"
        "Why: ask: rm\nAllow: clai approve r1\nRefuse: clai deny r1"
    )
    assert 'Options: a | b\nAnswer: clai answer r2 "TEXT"' in question and "clai approve r3" in cap


async def test_messages_hold_no_secret_and_no_ping(desk):
    desk.end(error="x" * 995 + "hunter2-token")
    desk.end(error="hunt\x00er2-token @everyone")
    desk.request(summary="curl hunter2-token", detail="hunter2-token")
    desk.notifier.alert("work", "key", "hunter2-token", "hunter2-token")
    async with desk.serving():
        await desk.drained()
    sent = str(desk.received())
    assert "[secret]" in sent and "hunt" not in sent + str(desk.rung) and "@everyone" not in sent


async def test_an_alert_is_committed_with_its_cause_or_not_at_all(desk):
    def crash():
        with desk.journal.transaction():
            desk.end(error="down")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        crash()
    desk.end(error="down")
    async with desk.serving():
        await desk.drained()
    assert [message["title"] for message in desk.received()] == ["clai work: schedule watch failed"]


async def test_retries_back_off_survive_a_restart_and_spare_the_targets_that_work(desk):
    desk.aim(desk.url("/hook"), desk.url("/bad-token"))
    desk.site.page("/bad-token", "", status=503)
    desk.end(error="first")
    async with desk.serving():
        await eventually(lambda: desk.failures() == 1 and desk.received())
        await desk.clock.advance(2)
        await eventually(lambda: desk.failures() == 2)
        assert desk.notifier.problem is None
        await desk.clock.advance(4)
        problem = await eventually(lambda: desk.notifier.problem)
        assert "target 2 (json://)" in problem and "503" in problem and "bad-token" not in problem
        desk.request("answered-meanwhile")
        desk.end(error="second")
        await eventually(lambda: len(desk.received()) == 2)
        await desk.notifier.send_test()
        desk.request("answered-meanwhile", status="approved")
    desk.restart()
    desk.site.pages.clear()
    desk.site.seen.clear()
    async with desk.serving():
        await desk.clock.advance(7)
        assert desk.notifier.problem and not desk.received("/bad-token")
        await desk.clock.advance(3600)
        await desk.drained()
        assert desk.notifier.problem is None
    (late,) = desk.received("/bad-token")
    assert late["title"].endswith("(and 1 more)") and "answered-meanwhile" not in late["message"]
    assert "first" in late["message"] and "second" in late["message"] and "(From 2027-" in late["message"]
    assert not desk.received()


async def test_a_corrected_url_gets_what_was_waiting(desk):
    desk.aim("nosuch://token-in-url")
    desk.end(error="down")
    async with desk.serving():
        assert "does not accept its URL" in await eventually(lambda: desk.notifier.problem)
        desk.aim(desk.url("/hook"))
        desk.config.refresh()
        await desk.drained()
    assert len(desk.received()) == 1 and desk.notifier.problem is None


async def test_alerts_wait_out_a_broken_config_but_are_not_kept_for_no_target(desk):
    desk.aim()
    desk.end(error="nobody to tell")
    async with desk.serving():
        await desk.drained()
    desk.home.paths.config_file.write_text("[notify")
    desk.restart()
    desk.end(error="kept")
    async with desk.serving():
        await desk.clock.advance(120)
        desk.aim(desk.url("/hook"))
        desk.config.refresh()
        await desk.drained()
    assert [message["message"].split("\n")[0] for message in desk.received()] == ["kept"]


async def test_a_full_disk_is_told_although_nothing_can_be_stored(desk):
    desk.store.db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(DiskFull):
        desk.end(error="x" * 100_000)
    async with desk.serving():
        await desk.clock.advance(60)
        await eventually(desk.received)
    assert "cannot write its database" in desk.received()[0]["message"]


async def test_a_burst_arrives_whole_in_a_few_messages(desk):
    for number in range(60):
        desk.request(f"r{number}x")
    async with desk.serving():
        await desk.drained()
    text = str(desk.received())
    assert len(desk.received()) == 3 and all(text.count(f"approve r{n}x") == 1 for n in range(60))


async def test_a_test_message_reports_on_each_target(desk, monkeypatch):
    monkeypatch.setenv("HOOK", "from-variable")
    desk.aim(desk.url("/${HOOK}"), "${NOT_SET_ANYWHERE}")
    working, missing = await desk.notifier.send_test()
    assert working.level == "ok" and desk.received("/from-variable")[0]["title"] == "clai: test"
    assert missing.level == "error" and "NOT_SET_ANYWHERE is neither" in missing.detail
    desk.aim()
    assert [finding.level for finding in await desk.notifier.send_test()] == ["warning"]
