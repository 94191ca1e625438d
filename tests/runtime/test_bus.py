from clai_tui.demo.scripted_model import Raw, Say, chunk
from clai_tui.protocol import commands
from clai_tui.protocol.events import Cursor, Delta, FleetChanged, MessageAdded, RunChanged, TranscriptSnapshot
from tests.support.home import until


def read_until(stream, last):
    events = []
    for event in stream:
        if not events or not last(events[-1]):
            events.append(event)
        if last(event):
            stream.close()
    return events


def ends(run):
    return lambda event: isinstance(event, RunChanged) and event.run.id == run.id and event.run.finished


def test_a_watch_resumes_from_its_cursor_across_a_restart(home):
    home.workspace()
    stream = home.start().client.subscribe(commands.Watch())
    cursor, *first = read_until(stream, ends(home.run()))
    missed = home.run()
    home.kill()
    _, *second = read_until(home.start().client.subscribe(commands.Watch(after=first[-1].seq)), ends(missed))
    assert [event.seq for event in first + second] == list(range(cursor.seq + 1, second[-1].seq + 1))


def test_a_cursor_that_cannot_be_resumed_is_a_gap(home):
    stream = home.start().client.subscribe(commands.Watch(after=999))
    assert read_until(stream, lambda event: True) == [Cursor(seq=0, gap=True)]


def test_a_late_viewer_gets_the_whole_reply_in_few_deltas(home, model):
    def chunks():
        yield from (chunk({"content": f"{n} "}) for n in range(1000))
        model.released.wait(60)
        yield from (chunk({"content": f"{n} "}) for n in range(1000, 2000))
        model.released.clear()
        model.released.wait(60)

    home.workspace(), home.workspace("other")
    model.reply(Raw(chunks()))
    home.start().begin()
    until(lambda: model.prompts)
    other = home.client.subscribe(commands.FollowTranscript("other"))
    stream = home.client.subscribe(commands.FollowTranscript("work"))
    model.released.set()
    snapshot, *deltas = read_until(stream, lambda e: isinstance(e, Delta) and e.text.endswith("1999 "))
    assert "".join(d.text for d in snapshot.drafts + deltas) == "".join(f"{n} " for n in range(2000))
    assert len(deltas) < 500
    seen = read_until(other, ends(home.run(workspace="other")))
    assert not any(isinstance(event, Delta) and "1999" in event.text for event in seen)


def test_a_stalled_viewer_holds_up_no_run_and_resynchronises(home, model):
    home.workspace()
    model.on("go", Say("x" * 500_000, tokens=(1000, 1)))
    stream = home.start().client.subscribe(commands.FollowTranscript("work"))
    runs = [home.run(new_chat=True) for _ in range(12)]
    snapshots = []

    def caught_up(event):
        if isinstance(event, TranscriptSnapshot) and event not in snapshots:
            snapshots.append(event)
        return len(snapshots) == 2

    events = read_until(stream, caught_up)
    assert sum(isinstance(event, MessageAdded) for event in events) < 24
    page = snapshots[1].page
    assert page.messages[-1].run == runs[-1].id and page.more
    older = home.call(commands.OlderMessages(page.messages[0].id, "work"))
    assert older.messages[-1].id == page.messages[0].id - 1


def test_the_fleet_hears_of_a_folder_made_by_hand(home):
    stream = home.start().client.subscribe(commands.FollowFleet())
    home.workspace("fresh", 'title = "By hand"')
    events = read_until(
        stream, lambda e: isinstance(e, FleetChanged) and any(c.title == "By hand" for c in e.cards)
    )
    assert events[-1].status.workspaces == 1


def test_a_run_that_failed_before_its_first_message_is_in_a_reopened_timeline(home):
    home.workspace(toml='[schedules.s]\nevery = "1d"\ncheck = "no-such-program"\nprompt = "Look."')
    run = home.wait(home.start().call(commands.FireSchedule("work", "s")))
    (snapshot,) = read_until(home.client.subscribe(commands.FollowTranscript("work")), lambda event: True)
    assert [(shown.id, shown.status) for shown in snapshot.page.runs] == [(run.id, "failed")]
