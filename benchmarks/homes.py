"""A small and a large home with a history, written straight into the store.

    with home(LARGE) as clai:   # a `Rig` whose runtime has not been started
        clai.clai("start")

Each is built once for all the scenarios of a process, so a scenario leaves it much as it found it.
With CLAI_BENCH_HOMES set to a folder, they are kept there from one process to the next.
"""

import atexit
import fcntl
import os
import random
import shutil
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple
from zlib import crc32

import msgspec

from benchmarks.rig import rig
from clai_tui.config.models.pipelines import Step
from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.memory import SyncMemory
from clai_tui.protocol.messages import Message, Summary, Text, ToolCall, ToolResult
from clai_tui.protocol.runs import Report, Run, Usage
from clai_tui.store.database import migrations
from clai_tui.store.pipelines import PipelineSteps
from clai_tui.store.store import Store
from clai_tui.store.tasks import TaskRecords
from tests.support import mcp_server


class Size(NamedTuple):
    name: str
    workspaces: int
    runs: int
    """Each has ten messages, four entries in the audit, and a note."""
    mcp_servers: int
    """Each has 61 tools."""


SMALL, LARGE = Size("small", 4, 200, 1), Size("large", 1000, 100_000, 4)
BIG = "bench0000"
"""Holds three in ten of the runs, half of the notes, a file for every tenth run, and the MCP servers."""
LONG_CHAT = "longchat"
"""`BIG`'s current chat, with a tenth of all messages."""
USUAL = "bench0001"
A_RUN, A_PIPELINE_RUN, A_TASK = "run0", "run8", "run9"
"""`A_RUN` is in `LONG_CHAT`, and `A_TASK` is a step of `A_PIPELINE_RUN`."""
COMMON_WORD, RARE_WORD = "upstream", "ticket10x"

_DAYS = 100
_USAGE = Usage(9000, 700, 0.004)
_NIGHTLY = '[schedules.nightly]\ncron = "0 3 1 1 *"\nprompt = "Look around."\n[team.helper]\n'
_PIPELINE = '[[pipelines.article]]\nname = "draft"\nprompt = "Write {input}"\n'
_REPLY = "The upstream answered slowly, so the pool was raised and the errors stopped."


def _runs(names, count):
    """Of every ten: a turn of the long chat, a short chat's and a schedule's in `BIG`, then the others'."""
    start, others = datetime.now(UTC) - timedelta(days=_DAYS), names[1:]
    for number in range(count):
        at = start + timedelta(days=_DAYS) * number / count
        key, (ten, kind) = f"run{number}", divmod(number, 10)
        workspace = BIG if kind < 3 else others[(ten * 6 + min(kind, 8) - 3) % len(others)]
        fields = {"chat": key, "status": "ok", "output": _REPLY, "title": f"Look into ticket{number}x"}
        if kind == 0:
            fields["chat"] = LONG_CHAT
        elif kind == 1:
            fields["chat"] = f"chat{ten // 5}"
        elif kind == 3:
            fields["chat"] = f"{workspace}chat{number * 3 // count}"
        elif kind == 9:
            fields |= {"parent": f"run{number - 1}", "agent": "helper", "trigger": "delegate"}
            if ten % 10 == 0:
                fields |= {"trigger": "pipeline", "pipeline": "article", "step": "draft"}
            elif ten % 50 == 1:
                fields |= {"status": "failed", "error": "The model refused."}
        elif kind == 8 and ten % 10 == 0:
            fields |= {"trigger": "pipeline", "pipeline": "article"}
        else:
            fields |= {"trigger": "schedule", "schedule": "nightly", "slot": at, "unattended": True}
            fields |= {"report": Report("quiet", "Nothing new.")}
            if kind == 2 and ten % 4 == 3:
                fields |= {"status": "missed", "output": "", "error": "clai was not running.", "report": None}
        times = {"created_at": at, "started_at": at, "finished_at": at}
        yield Run(id=key, workspace=workspace, model="mock:mock", usage=_USAGE, **times, **fields)


def _template(record):
    """SQL for the record, with the row's values in place of `<id>`, `<chat>`, `<workspace>` and so on."""
    text = msgspec.json.encode(record).decode().replace('"id":0', '"id":<message>')
    text = text.replace("1970-01-01T00:00:00Z", "<at>").replace("<", "'||").replace(">", "||'")
    return f"CAST('{text}' AS BLOB)"


def _add_steps(db):
    """In SQL, which is several times faster than a million calls."""
    at = datetime.fromtimestamp(0, UTC)
    steps = [("user", Text("Look into ticket<number>x and say what happened."))]
    for call in (f"<id>c{number}" for number in range(4)):
        steps += [("assistant", ToolCall(call, "bash", '{"command": "ls -l logs"}'))]
        steps += [("tool", ToolResult(call, "total 8\n-rw-r--r-- 1 web 4096 error<number>.log"))]
    steps += [("assistant", Text(_REPLY))]
    message = partial(Message, id=0, chat="<chat>", run="<id>", at=at)
    messages = [message(role=r, parts=(part,), origin="mock:mock" * (r == "assistant")) for r, part in steps]
    judged = {"action": "bash", "subject": "ls -l logs", "decision": "allowed", "decided_by": "policy"}
    entry = AuditEntry(at=at, workspace="<workspace>", run="<id>", agent="main", call="<id>c<step>", **judged)
    bodies = " ".join(f"WHEN {step} THEN {_template(each)}" for step, each in enumerate(messages))
    words = " ".join(
        f"WHEN {step} THEN '{each.content.lower()}'".replace("<number>", "'||number||'")
        for step, each in enumerate(messages)
    )
    rows = """(SELECT runs.id, chat, workspace, runs.parent, n - 1 AS number,
        value AS step, n * 10 + value AS message,
        strftime('%Y-%m-%dT%H:%M:%SZ', finished_at, 'unixepoch') AS at
        FROM runs NOT INDEXED CROSS JOIN json_each('{}'))"""
    ten, four = rows.format(list(range(10))), rows.format(list(range(4)))
    for statement in (
        f"""INSERT INTO messages SELECT message, id, chat, iif(parent IS NULL, workspace, NULL),
        CASE step {bodies} END FROM {ten}""",
        f"INSERT INTO message_words (rowid, words) SELECT message, CASE step {words} END FROM {ten}",
        "UPDATE message_words_progress SET last_message = (SELECT max(id) FROM messages)",
        f"INSERT INTO audit SELECT NULL, workspace, id, id || 'c' || step, {_template(entry)} FROM {four}",
    ):
        db.execute(statement)


def write_history(paths, names, runs):
    with closing(Store(paths.database)) as store:
        store.db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000; BEGIN")
        for number, run in enumerate(_runs(names, runs)):
            store.runs.save(run)
            store.spending.add(run.created_at.date(), run, run.model, run.usage)
            if run.pipeline and not run.parent:
                PipelineSteps(store.db).save(run.id, (Step(name="draft", prompt="Write {input}"),))
            elif run.status == "failed":
                TaskRecords(store.db, Run).flag(run.id)
            elif number % 10 in (2, 4):
                asked = {"kind": "command", "summary": "rm -r build", "run": run.id, "task": run.id}
                times = {"created_at": run.created_at, "decided_at": run.created_at}
                request = Request(id=run.id, workspace=run.workspace, status="approved", **asked, **times)
                store.requests.save(request)
        _add_steps(store.db)
        store.db.execute("UPDATE chat_facts SET model = 'mock:mock', context_tokens = 9000")
        summary = {"role": "notice", "parts": (Text("Summarised."),), "summary": Summary(_REPLY, kept=10)}
        last = {"chat": LONG_CHAT, "run": f"run{runs - 10}", "at": datetime.now(UTC)}
        store.messages.add(Message(id=store.messages.next_id(), **last, **summary), BIG)
        store.workspaces.set(BIG, "chat", LONG_CHAT)
        store.db.execute("COMMIT")


def _write_files(clai, names, size):
    chance = random.Random(1)
    words = _REPLY.rstrip(".").split() + [f"term{number}" for number in range(30_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for name in names:
        (clai.paths.workspaces / name / "memory/runs").mkdir(parents=True, exist_ok=True)
    for number in range(size.runs):
        name = names[1 + number // 2 % (len(names) - 1)] if number % 2 else BIG
        text = " ".join(chance.choices(words, cum_weights=zipf, k=25))
        Path(f"{clai.paths.workspaces}/{name}/memory/runs/{number}.md").write_text(text)
    for number in range(size.runs // 10):
        (folder := clai.paths.workspaces / BIG / "src" / str(number // 100)).mkdir(
            parents=True, exist_ok=True
        )
        (folder / f"{number}.txt").write_text(_REPLY)


def _index_notes(clai, names):
    settings = clai.paths.config_file.read_text()
    clai.paths.config_file.write_text(f"{settings}[memory.embeddings]\nenabled = false\n")
    clai.clai("start")
    for name in names:
        clai.client.call(SyncMemory(name))
    clai.clai("stop")
    clai.paths.config_file.write_text(settings)


def _write_settings(clai, size):
    servers = [f"tools{number}" for number in range(size.mcp_servers)]
    with clai.paths.config_file.open("a") as config:
        config.write(_PIPELINE + "".join(mcp_server.table(name, "many") for name in servers))
    clai.paths.agent_file("helper").write_text("")
    names = clai.workspaces(size.workspaces, _NIGHTLY)
    clai.paths.workspace_file(BIG).write_text(f"mcp = {servers}\n{_NIGHTLY}")
    return names


@cache
def _folder():
    if kept := os.environ.get("CLAI_BENCH_HOMES"):
        return Path(kept)
    atexit.register(shutil.rmtree, made := mkdtemp(prefix="clai-bench"), ignore_errors=True)
    return Path(made)


@contextmanager
def home(size, kind="openai"):
    (root := _folder() / size.name).mkdir(parents=True, exist_ok=True)
    has_files, has_history = root / "has-files", root / "has-history"
    schema = str(crc32("".join(migrations()).encode()))
    with open(root / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with rig(kind, root) as clai:
            names = _write_settings(clai, size)
            if not has_history.exists() or has_history.read_text() != schema:
                for file in (has_history, *clai.paths.state.glob("clai.db*")):
                    file.unlink(missing_ok=True)
                write_history(clai.paths, names, size.runs)
                has_history.write_text(schema)
            if not has_files.exists():
                _write_files(clai, names, size)
                _index_notes(clai, names)
                has_files.touch()
            yield clai
