"""A read's work, counted in SQLite's instructions, must not grow with the history around it."""

from contextlib import closing

import pytest

from benchmarks.homes import A_RUN, BIG, LONG_CHAT, write_history
from clai_tui.config.paths import Paths
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run
from clai_tui.store import message_index
from clai_tui.store.chats import ChatRows
from clai_tui.store.message_index import MessageIndex
from clai_tui.store.store import Store
from clai_tui.store.tasks import TaskRecords

READS = {
    "runs": lambda store: store.runs.newest(BIG, None, False, 5),
    "an unknown schedule's runs": lambda store: store.runs.newest(None, "absent", False, 5),
    "tasks": lambda store: TaskRecords(store.db, Run).newest(None, 5),
    "tasks of a workspace without any": lambda store: store.runs.newest(BIG, None, True, 5),
    "tasks to review": lambda store: TaskRecords(store.db, Run).count_flagged(BIG),
    "outcomes": lambda store: store.runs.outcomes(BIG, 5),
    "what a chat has going": lambda store: store.runs.going_under(LONG_CHAT),
    "a run's audit": lambda store: store.audit.newest(BIG, [A_RUN], 100),
    "one chat": lambda store: ChatRows(store.db).select(BIG, LONG_CHAT),
    "a page": lambda store: store.messages.page("timeline", BIG, None),
    "a summarised chat": lambda store: store.messages.since_summary(LONG_CHAT),
}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    homes = {runs: Paths.under(tmp_path_factory.mktemp("home")) for runs in (200, 2000)}
    for runs, paths in homes.items():
        paths.create()
        write_history(paths, [BIG, "other"], runs)
    with closing(Store(homes[200].database)) as small, closing(Store(homes[2000].database)) as large:
        yield small, large


def instructions(store, read):
    counted = []
    store.db.set_progress_handler(lambda: counted.append(1), 1)
    read(store)
    store.db.set_progress_handler(None, 1)
    return len(counted)


@pytest.mark.parametrize("name", READS)
def test_ten_times_the_history_costs_no_more(stores, name):
    small, large = (instructions(store, READS[name]) for store in stores)
    assert 0 < large <= small * 1.2


def test_a_search_finds_the_same_in_few_messages_as_in_many(stores, monkeypatch):
    def search():
        found = MessageIndex(stores[0].db, Message).search([LONG_CHAT], ["upstream"], 1000, 3)
        return [message.run for message in found]

    assert search() == ["run90", "run80", "run70"]
    monkeypatch.setattr(message_index, "_FEW_MESSAGES", 5)
    assert search() == ["run90", "run80", "run70"]
