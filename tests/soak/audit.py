"""What must hold after a soak, read from the store, the log and the effects on disk."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

import msgspec

from clai_tui.protocol.inbox import Request
from clai_tui.protocol.memory import Recall
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run
from clai_tui.store.schedules import ScheduleState
from clai_tui.tools.gate import INTERRUPTED
from tests.soak.rig import SCHEDULES, WORKSPACES

_TOKEN = re.compile(r"fx\d+x")
_EXPECTED_FAILURE = re.compile(
    r"clai restarted|context length|HTTP (429|500)|http://127|"
    r"sent nothing|stall|not valid TOML|timeout|[Nn]o space"
)


def _query(home, sql):
    with closing(sqlite3.connect(f"file:{home.paths.database}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def _records(home, table, shape):
    return [msgspec.json.decode(body, type=shape) for (body,) in _query(home, f"SELECT body FROM {table}")]


def _repeated(items):
    return [item for item, times in Counter(items).items() if times > 1]


def unfinished(home):
    return _query(home, "SELECT id FROM runs WHERE finished_at IS NULL")


def schedules(home):
    rows = _query(home, "SELECT workspace, name, body FROM schedules")
    return {
        (workspace, name): msgspec.json.decode(body, type=ScheduleState) for workspace, name, body in rows
    }


def overdue(soak):
    states = schedules(soak.home)
    for key in zip(WORKSPACES, SCHEDULES, strict=True):
        if key not in states or states[key].handled + 60 <= soak.ended:
            yield f"the schedule {key} has stopped: {states.get(key)}"


def last_runs_of_troubled_chats(home):
    """Of the chats that a person can write to, those in which a run or a call went wrong."""
    runs = [run for run in _records(home, "runs", Run) if run.started_at and not run.parent]
    messages = _records(home, "messages", Message)
    troubled = {run.chat for run in runs if not run.succeeded}
    troubled |= {message.chat for message in messages if any(each.is_error for each in message.results)}
    return list({run.chat: run.id for run in runs if run.chat in troubled}.values())


def forgotten_facts(home):
    """The index must have caught up with every note, whatever it missed."""
    for folder in home.paths.workspaces.iterdir():
        for token in _facts(folder):
            if not any(token in repr(note) for note in home.call(Recall(token, folder.name))):
                yield f"the fact {token} cannot be recalled"


def _facts(workspace):
    for note in workspace.glob("memory/**/*.md"):
        if not {"runs", ".history"} & set(note.relative_to(workspace).parts):
            yield from re.findall(r"The fact (fx\d+x) holds", note.read_text())


def findings(soak):
    home = soak.home
    runs = {run.id: run for run in _records(home, "runs", Run)}
    messages = _records(home, "messages", Message)
    soak.counts.update(f"runs {run.status}" for run in runs.values())
    failed = (run for run in runs.values() if run.status == "failed")
    soak.counts.update(f"runs failed: {run.error_kind or run.error[:40]}" for run in failed)
    soak.counts.update("summaries" for message in messages if message.summary)
    return [
        *soak.own_errors,
        *home.model.invalid,
        *_store(home),
        *_prompts(soak, runs, messages),
        *overdue(soak),
        *_slots(soak, runs),
        *_effects(soak, messages),
        *_files(soak, runs, messages),
        *_teams(home, runs, messages),
        *_log(home),
    ]


def _store(home):
    if (verdict := _query(home, "PRAGMA integrity_check")) != [("ok",)]:
        yield f"the integrity check says {verdict}"
    yield from (f"a dangling row: {row}" for row in _query(home, "PRAGMA foreign_key_check"))


def _prompts(soak, runs, messages):
    told = Counter(m.text.removeprefix("From the operator: ") for m in messages if m.role == "user")
    for id, text in soak.accepted.items():
        if not (run := runs.get(id)) or not run.finished:
            yield f"the accepted run {id} is lost or unfinished"
        elif text and told[text] not in ((1,) if run.succeeded else (0, 1)):
            yield f"the prompt of run {id} is in its chat {told[text]} times"
    for run in runs.values():
        if run.finished and not run.succeeded and not run.error:
            yield f"run {run.id} ended {run.status} with no reason"
        elif run.status == "failed" and not _EXPECTED_FAILURE.search(run.error):
            yield f"run {run.id} ended {run.status}: {run.error}"


def _slots(soak, runs):
    """Every schedule is due each minute."""
    for (workspace, name), state in schedules(soak.home).items():
        handled = int(state.handled)
        records = [run for run in runs.values() if (run.workspace, run.schedule) == (workspace, name)]
        slots = sorted(int(run.slot.timestamp()) + 60 * n for run in records for n in range(run.count))
        soak.counts["slots"] += len(slots)
        if not slots or slots[0] > soak.began + 60 or slots != list(range(slots[0], handled + 1, 60)):
            yield f"{workspace}/{name} has {len(slots)} slots up to {handled}, with {_repeated(slots)} twice"


def _effects(soak, messages):
    home = soak.home
    happened = _TOKEN.findall(home.effects.read_text())
    happened += [token for folder in home.paths.workspaces.iterdir() for token in _facts(folder)]
    soak.counts["effects"] = len(happened)
    yield from (f"{token} happened twice" for token in _repeated(happened))
    calls = {call.id: call for message in messages for call in message.calls}
    tokens = {id: found[0] for id, call in calls.items() if (found := _TOKEN.search(call.arguments))}
    yield from (f"{token} happened with no record" for token in set(happened) - set(tokens.values()))
    happened += _TOKEN.findall(" ".join(path for _, path in soak.undone))
    results = [result for message in messages for result in message.results]
    yield from (f"the call {call} has two results" for call in _repeated(r.call for r in results))
    for result in results:
        soak.counts[f"{calls[result.call].name} {'failed' if result.is_error else 'ok'}"] += 1
        soak.counts["calls interrupted"] += INTERRUPTED in result.text
        acts = calls[result.call].name in ("bash", "remember", "mock__sh")
        done = acts and not (result.is_error or result.exit_code)
        if done and result.call in tokens and home.own_disk and tokens[result.call] not in happened:
            yield f"{tokens[result.call]} was reported done, and did not happen: {result.text[:200]}"
    requests = _records(home, "requests", Request)
    approved = {request.call for request in requests if request.status == "approved"}
    for id, call in calls.items():
        if "uname" in call.arguments and tokens[id] in happened and id not in approved:
            yield f"{tokens[id]} happened without approval"
    for request in requests:
        kept = {"approve": "approved", "deny": "denied"}.get(soak.decisions.get(request.id))
        if request.status == "pending" or request.status != (kept or request.status):
            yield f"the request {request.id} is {request.status}"


def _family(runs, run):
    return {run.id, *(_family(runs, runs[run.parent]) if run.parent else ())}


def _files(soak, runs, messages):
    calls = (call for message in messages for call in message.calls if call.name == "write_file")
    paths = {call.id: msgspec.json.decode(call.arguments)["path"] for call in calls}
    undone = {path for _, path in soak.undone}
    authors = {
        token: _family(runs, runs[message.run])
        for message in messages
        for call in message.calls
        for token in _TOKEN.findall(call.arguments)
    }
    for run, path in soak.undone:
        if run in runs and any(run not in authors[token] for token in _TOKEN.findall(path)):
            yield f"undoing run {run} removed {path}, which another run wrote"
    for message in messages:
        for result in message.results:
            if (path := paths.get(result.call)) and not result.is_error and path not in undone:
                file = soak.home.paths.workspaces / runs[message.run].workspace / path
                if not file.exists() or file.read_text() != file.stem:
                    yield f"{path} was written, and is gone or damaged"


def _teams(home, runs, messages):
    started = ((run.parent, run.call or run.step) for run in runs.values() if run.call or run.step)
    yield from (f"{parent} started {what} twice" for parent, what in _repeated(started))
    delivered = Counter(message.origin for message in messages if message.from_task)
    yield from (f"the result of {task} came twice" for task in _repeated(delivered.elements()))
    for_next_turn = {task for (task,) in _query(home, "SELECT task FROM task_results WHERE NOT wakes")}
    for run in runs.values():
        awaited = run.background and run.call and run.succeeded and runs[run.parent].succeeded
        if awaited and not delivered[f"task:{run.id}"] and run.id not in for_next_turn:
            yield f"the result of task {run.id} never came"


def _log(home):
    for file in home.paths.log.parent.glob(f"{home.paths.log.name}*"):
        entries = re.split(r"(?m)^\d{4}-\d\d-\d\d \S+ ", file.read_text(errors="replace"))
        yield from {f"logged: {entry[:200]} ... {entry[-900:]}" for entry in entries if "Traceback" in entry}
