import pytest

from tests.support.clock import FakeClock, serving

pytestmark = pytest.mark.anyio


async def test_old_history_goes_with_its_events_and_a_later_cursor_still_resumes(home, model):
    home.configure('keep_history = "3h"')
    home.workspace(toml='[schedules.job]\nevery = "30d"\nprompt = "Look."')
    model.reply("an old reply", "a new reply")
    async with serving(home, FakeClock()) as clai:
        events = clai.runtime.store.events
        old = clai.scheduler.fire("work", "job")
        await clai.settle()
        cursor = events.last_seq()
        await clai.live(3600, times=2)
        clai.scheduler.fire("work", "job")
        await clai.settle()
        await clai.live(3600, times=2)
        assert [run.output for run in clai.runs()] == ["a new reply"]
        assert events.can_resume(cursor) and old.chat.encode() not in b"".join(events.page(0, None)[0])
