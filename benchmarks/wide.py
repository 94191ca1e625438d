"""Every route and command that reads, and the usual ones that write, on a small home and a large one."""

import time
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.homes import (
    A_PIPELINE_RUN,
    A_RUN,
    A_TASK,
    BIG,
    COMMON_WORD,
    LARGE,
    LONG_CHAT,
    RARE_WORD,
    SMALL,
    USUAL,
    home,
)
from benchmarks.rig import Detail, Failed, cpu_seconds, directive, megabytes, settle
from clai_tui.memory.index import SWEEP_SECONDS
from clai_tui.protocol import chats, commands, memory, moving, overview
from clai_tui.protocol.commands import Change, SettingsFile, Subscription
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.server.routes import routes
from clai_tui.store.chats import ChatRows
from clai_tui.store.database import migrations, open_database
from clai_tui.store.store import Store

_SHOWN = 3
_READING_NAMES = ("List", "Get", "Show")
_VALUES = {
    "workspace": [USUAL, BIG],
    "query": [COMMON_WORD, RARE_WORD],
    "run": [A_PIPELINE_RUN],
    "before": [500],
    "file": [SettingsFile("config")],
    "path": ["memory/runs/0.md"],
    "provider": ["mock"],
    "server": ["tools0"],
    "when": ["0 3 * * *"],
    "uri": ["mock://note"],
    "name": ["helper"],
}
"""For the fields that a route requires."""
_ALSO = {
    "ShowSkill": {"name": ["log-triage"]},
    "GetMcpPrompt": {"name": ["greet"]},
    "GetUsage": {"by": ["workspace", "schedule", "model", "day"], "days": [30, 90]},
    "ListRuns": {"schedule": [None, "nightly", "absent"], "tasks": [False, True]},
    "ListTasks": {"unreviewed": [False, True]},
    "ListAudit": {"run": [None, A_RUN]},
    "SearchChats": {"chat": [None, "chat0"]},
    "ShowChat": {"chat": [None, LONG_CHAT]},
    "FollowTranscript": {"chat": [None, LONG_CHAT]},
    "ExportChat": {"chat": ["chat0"]},  # the long one is in the moving scenario
}
_NOT_OF_THE_HOME = ("ListModels", "LastChanges")
"""One asks a provider; the undo scenario has the other."""
_COMMANDS = f"""
    status, ls, runs, runs -w {BIG}, show {A_RUN}, wait {A_RUN}, inbox, audit, audit -w {BIG}, usage, check,
    templates, restore, pipeline, diff {A_RUN}, recall -w {BIG} {COMMON_WORD}, chat list, chat list -w {BIG},
    chat show -w {BIG}, chat search {COMMON_WORD}, chat export chat0, task list, task show {A_TASK},
    queue list, agent list, agent show helper, agent templates, schedule list, schedule preview 1h, host list,
    provider list, provider presets, secret list, memory list -w {BIG}, memory show -w {BIG} runs/0,
    memory status -w {BIG}, files ls -w {BIG}, files cat -w {BIG} src/0/0.txt, skill list,
    skill show log-triage, skill sources,
    mcp list, mcp logs tools0, mcp registry, api status, api openapi, api token list
"""


def _reads():
    """By the runtime's own table of routes, so that a new one is timed too."""
    for route in routes():
        name = route.__name__
        if (route.access == "read" or name.startswith(_READING_NAMES)) and name not in _NOT_OF_THE_HOME:
            fields = {field.name: field.required for field in msgspec.structs.fields(route)}
            choices = {field: _VALUES[field] for field, required in fields.items() if required}
            if fields.get("workspace") is False:
                choices["workspace"] = [None, USUAL, BIG]
            choices |= _ALSO.get(name, {})
            yield [route(**dict(zip(choices, each, strict=True))) for each in product(*choices.values())]


def _label(call):
    given = (f"{key}={value}" for key, value in msgspec.to_builtins(call).items() if key != "file")
    return " ".join((call.route().removeprefix("/v1/"), *given))


def _ask(clai, call):
    if isinstance(call, Subscription):
        stream = clai.client.subscribe(call)
        next(events := iter(stream))
        stream.close()
        return list(events)
    return clai.client.call(call)


def _milliseconds(work, *arguments):
    started = time.monotonic()
    work(*arguments)
    return (time.monotonic() - started) * 1000


def _summary(what, times, target):
    yield f"{what}: median of {len(times)}", median(times.values()), "ms", None
    for place, name in enumerate(sorted(times, key=times.get, reverse=True)):
        row = f"{what}: `{name}`", times[name], "ms", target
        yield row if place < _SHOWN else Detail(row)


def _route_times(clai):
    times = {}
    for calls in _reads():
        refusals = []
        for call in calls:
            try:
                _ask(clai, call)
            except (NotFound, UsageError) as error:  # such as a chat of another workspace
                refusals.append(error)
            else:
                times[_label(call)] = median(_milliseconds(_ask, clai, call) for _ in range(3))
        if len(refusals) == len(calls):
            raise Failed(f"{calls[0].route()} was refused: {refusals[0]}")
    return times


def _write_times(clai):
    def turn(workspace, **options):
        tag, prompt = directive("text", 20)
        run = clai.client.call(commands.StartRun(prompt, workspace, **options))
        if f"ZZEND{tag}" not in (run := clai.client.call(commands.WaitRun(run.id))).output:
            raise Failed(f"the reply is incomplete: {run.error}")
        return run

    times = {}

    def timed(call, label=None):
        started = time.monotonic()
        reply = clai.client.call(call)
        times[label or _label(call)] = (time.monotonic() - started) * 1000
        return reply

    for name, options in ((USUAL, {"own_chat": True}), (BIG, {"chat": LONG_CHAT})):
        turn(name, **options)
        each = [_milliseconds(lambda name=name, options=options: turn(name, **options)) for _ in range(3)]
        times[f"a turn in {name}"] = median(each)
    timed(chats.RemoveChat(turn(BIG, own_chat=True).chat), "remove_chat")
    timed(memory.RemoveNote(BIG, timed(memory.AddNote(BIG, "The pool holds 40.")).path, True), "remove_note")
    for call in (
        commands.MarkSeen(BIG),
        overview.StarWorkspace(BIG, False),
        overview.MarkPresent(),
        chats.SwitchChat(LONG_CHAT),
        chats.RenameChat("The long one", LONG_CHAT),
        commands.CreateWorkspace("fresh"),
        commands.RemoveWorkspace("fresh"),
        moving.RenameWorkspace(USUAL, "renamed"),
        moving.RenameWorkspace("renamed", USUAL),
    ):
        timed(call)
    timed(commands.EditSettings(SettingsFile("workspace", BIG), [Change(("title",), "Big")]), "edit_settings")
    for paused in (True, False):  # an edit of config.toml, which every workspace follows
        settle(clai.runtime)
        timed(commands.PauseSchedules(paused))
    return times


def _started(clai):
    clai.clai("start")
    time.sleep(SWEEP_SECONDS)  # the one look at every note that follows a start
    settle(clai.runtime)


def ready():
    for size in (SMALL, LARGE):
        with home(size) as clai:
            waits, costs = [], []
            for _ in range(3):
                clai.clai("stop")
                waits.append(clai.clai("start")[1])
                costs.append(cpu_seconds(clai.runtime))
            yield f"`clai start`, {size.name} home", median(waits), "s", 1
            yield Detail((f"The runtime's CPU until then, {size.name} home", median(costs), "s", None))
            first = _milliseconds(clai.client.call, commands.GetStatus())
            yield f"The first `get_status` after that, {size.name} home", first, "ms", None
            settle(clai.runtime)
            yield f"Idle runtime, {size.name} home", megabytes(clai.runtime), "MB", None


def wide_routes():
    for size in (SMALL, LARGE):
        with home(size) as clai:
            _started(clai)
            yield from _summary(f"Reading routes, {size.name} home", _route_times(clai), 100)
            yield from _summary(f"Writing routes, {size.name} home", _write_times(clai), None)


def wide_commands():
    for size in (SMALL, LARGE):
        with home(size) as clai:
            _started(clai)

            def wall(command, clai=clai):
                return min(clai.clai(*command.split())[1] for _ in range(2)) * 1000

            start = median(wall("status --help") for _ in range(3))
            yield Detail((f"A command's process start, {size.name} home", start, "ms", None))
            times = {command.strip(): wall(command) - start for command in _COMMANDS.split(",")}
            yield from _summary(f"Reading commands beyond process start, {size.name} home", times, 100)


def migration():
    with home(LARGE) as clai, TemporaryDirectory(prefix="clai-bench") as folder:
        with closing(open_database(file := Path(folder, "clai.db"), migrations()[:1])) as old:
            old.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -500000"
            )
            old.execute("ATTACH ? AS new", (str(clai.paths.database),))
            for table in ("runs", "messages", "requests", "audit", "spending"):
                columns = ", ".join(row[1] for row in old.execute(f"PRAGMA main.table_info({table})"))
                old.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
        what = f"Migrating the large home's {file.stat().st_size / 1e6:.0f} MB from format 1, with its backup"
        started, cpu = time.monotonic(), time.process_time()
        with closing(Store(file)) as store:
            yield what, time.monotonic() - started, "s", None
            yield Detail((f"{what}: CPU", time.process_time() - cpu, "s", None))
            if [chat.model for chat in ChatRows(store.db).select(BIG, LONG_CHAT)] != ["mock:mock"]:
                raise Failed("the long chat is missing")


SCENARIOS = {scenario.__name__: scenario for scenario in (ready, wide_routes, wide_commands, migration)}
