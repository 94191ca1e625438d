"""A pipeline's step is a run of its own, which the timeline leaves out. This follows those under way."""

from collections.abc import Callable
from functools import partial

from clai_tui.client.follower import Follower
from clai_tui.client.timeline import Timeline
from clai_tui.protocol.commands import FollowTranscript
from clai_tui.protocol.events import Event
from clai_tui.protocol.runs import Run
from clai_tui.ui.link import Link


class Steps:
    def __init__(self, link: Link, timeline: Timeline, changed: Callable[[], None]) -> None:
        self._link = link
        self._timeline = timeline
        self._changed = changed
        self._followers: dict[str, Follower] = {}

    def catch_up(self) -> None:
        timeline = self._timeline
        steps = (run for run in timeline.runs.values() if run.step and run.id != timeline.only_run)
        going = {run.id: run for run in steps if not run.finished}
        for step in self._followers.keys() - going.keys():
            self._followers.pop(step).close()
            timeline.forget_step(step)
        for step in going.keys() - self._followers.keys():
            fold = partial(self._fold, going[step])
            self._followers[step] = self._link.follow(FollowTranscript(run=step), fold)

    def close(self) -> None:
        while self._followers:
            self._followers.popitem()[1].close()

    def _fold(self, step: Run, batch: list[Event]) -> None:
        for event in batch:
            self._timeline.apply_to_step(step, event)
        self._changed()
