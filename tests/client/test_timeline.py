from clai_tui.client.timeline import Timeline, fold_skipped
from clai_tui.protocol.events import Delta, MessageAdded, TranscriptPage, TranscriptSnapshot
from clai_tui.protocol.messages import ToolResult
from tests.ui.still_fleet import message, minutes, run


def snapshot(messages=(), runs=(), drafts=()):
    page = TranscriptPage(messages=list(messages), runs=list(runs), more=False)
    return TranscriptSnapshot(seq=1, page=page, inbox=[], drafts=list(drafts))


def fold(*events):
    timeline = Timeline()
    for event in events:
        timeline.apply(event)
    return timeline


def added(message):
    return MessageAdded(seq=2, workspace="api", message=message, in_timeline=True)


def test_a_retry_and_a_new_snapshot_each_replace_the_draft():
    first, second = (Delta(run="errors", kind="text", text=text) for text in ("first", "second"))
    assert fold(first, Delta(run="errors", kind="reset"), second).drafts["errors"].text == ["second"]
    assert fold(first, snapshot(drafts=[second])).drafts["errors"].text == ["second"]


def test_stored_messages_replace_the_draft_and_the_live_output():
    timeline = fold(
        Delta(run="errors", kind="text", text="so far"),
        Delta(run="errors", kind="output", text="line", call="c"),
        added(message(1, "assistant", "all of it")),
        added(message(2, "tool", ToolResult("c", "line"))),
    )
    assert (timeline.drafts, timeline.outputs, list(timeline.messages["errors"])) == ({}, {}, [1, 2])


def test_unfinished_runs_come_last_and_tasks_not_at_all():
    slow = run("slow", status="waiting", created_at=minutes(-60), finished_at=None)
    timeline = fold(snapshot(runs=[slow, run("quick"), run("task", parent="slow", call="c")]))
    assert [shown.id for shown in timeline.shown_runs()] == ["quick", "slow"]


def test_a_view_left_open_forgets_what_can_be_paged_in_again():
    runs = [run(str(n), finished_at=minutes(-20)) for n in range(50)]
    timeline = fold(snapshot([message(n, "user", "hi", run=str(n)) for n in range(50)], runs))
    timeline.forget_older(keep=10)
    assert (timeline.oldest_message, len(timeline.runs), timeline.more) == (40, 10, True)


def test_skipped_runs_between_two_real_ones_are_counted_by_schedule():
    skips = [run(f"{name}{n}", status="skipped", schedule=name) for n in range(3) for name in "ab"]
    folded = fold_skipped([*skips, run("real"), skips[0]])
    assert [(shown.id, shown.count) for shown in folded] == [("a2", 3), ("b2", 3), ("real", 1), ("a0", 1)]
