import json
import signal
import subprocess
import sys

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol.commands import ListRuns
from tests.support.home import CLAI, until
from tests.support.model import bash, call, http_error
from tests.support.terminal import Command

LIST_MODULES = """
import atexit, gc, sys
atexit.register(lambda: print(*sys.modules, f"collecting={gc.isenabled()}", file=sys.stderr))
from clai_tui.__main__ import main
main()
"""


def test_a_pipe_gets_only_the_final_reply_and_steps_go_to_stderr(shared):
    shared.model.on("steps", Say("Let me look.", [("bash", {"command": "echo hi; exit 3"})]), "All done.")
    done = shared.clai("run", "take", "steps")
    assert done.stdout == "All done.\n"
    assert "> bash echo hi; exit 3" in done.stderr and "exit code 3" in done.stderr

    (run,) = shared.json("runs", "-w", "default", "-n", "1")
    assert run["id"] in shared.clai("runs").stdout
    assert "Let me look." in shared.clai("show", run["id"]).stdout
    assert shared.json("show", run["id"])["messages"][0]["parts"][0]["text"] == "take steps"


def test_replies_stream_to_a_terminal_once(shared):
    shared.workspace("stream")
    shared.model.released.clear()
    shared.model.on("stream it", shared.model.hang("The first half"))
    with Command(shared, "run", "-w", "stream", "stream it", terminal=True) as running:
        running.expect("The first half")
        shared.model.released.set()
        running.finish()
    assert running.stdout == "The first half\n"


def test_ctrl_c_cancels_the_run(shared):
    shared.workspace("interrupted")
    shared.model.released.clear()
    shared.model.on("go on", shared.model.hang("Partial"))
    with Command(shared, "run", "-w", "interrupted", "go on", terminal=True) as running:
        running.expect("Partial")
        running.process.send_signal(signal.SIGINT)
        running.finish(130)
    assert shared.call(ListRuns("interrupted"))[0].status == "cancelled"


def test_an_async_run_is_unattended_and_can_be_cancelled_and_awaited(shared):
    shared.workspace("later")
    shared.model.on("later", call("ask_user", question="Well?"))
    run = shared.clai("run", "-w", "later", "--async", "later").stdout.strip()
    assert shared.json("cancel", run)["status"] == "cancelled"
    assert shared.json("wait", run, code=1)["unattended"]


def test_stdin_images_models_and_chats_reach_the_model(shared):
    shared.workspace("inputs")
    (shared.root / "dot.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    options = ("-w", "inputs", "-m", "local:other", "--image", "dot.png", "--json")
    first = json.loads(shared.clai("run", *options, "Read this:", "-", stdin="piped é").stdout)
    sent = shared.model.prompts[-1]
    assert "Read this:\n\npiped é" in sent.texts("user")[-1]
    assert sent.body["model"] == "other" and "data:image/png;base64," in json.dumps(sent.body)

    assert shared.json("run", "-w", "inputs", "--new", "afresh")["chat"] != first["chat"]
    assert shared.json("run", "--reply", first["id"], "back")["chat"] == first["chat"]


def test_retries_are_told_and_a_failure_exits_with_1(shared):
    shared.workspace("failing")
    shared.model.reply(http_error(503, "busy", {"Retry-After": "0"}), http_error(401, "bad key"))
    done = shared.clai("run", "-w", "failing", "try", code=1)
    assert done.stdout == ""
    assert "busy" in done.stderr and "bad key" in done.stderr


def test_control_sequences_never_reach_the_terminal(shared):
    shared.workspace("escapes")
    hostile = "a\x1b[2J\x1b]0;title\x07\x9b\u202eb"
    shared.model.on("escapes", Say(hostile, [("bash", {"command": f"echo '{hostile}'"})]), hostile)
    shared.workspace("escapes", '[agent]\nshell = "full"')
    printed = shared.clai("run", "-w", "escapes", "escapes", "--json")
    run = json.loads(printed.stdout)
    assert run["output"] == hostile
    readers = (("wait", run["id"]), ("show", run["id"]), ("runs",), ("ls",), ("audit", "-w", "escapes"))
    for done in (printed, *(shared.clai(*arguments) for arguments in readers)):
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_an_unsandboxed_agent_is_labelled_wherever_it_appears(shared):
    shared.workspace("bare", "[agent]\nsandbox = false")
    shared.model.on("bare", bash("true"), "Done.")
    done = shared.clai("run", "-w", "bare", "bare", "--json")
    assert "main (unsandboxed)" in done.stderr
    assert "bare (unsandboxed)" in shared.clai("ls").stdout
    assert "main (unsandboxed)" in shared.clai("show", json.loads(done.stdout)["id"]).stdout
    for arguments in (("runs",), ("audit",), ("agent", "list")):
        assert "main (unsandboxed)" in shared.clai(*arguments, "-w", "bare").stdout


def test_run_imports_nothing_heavy(shared):
    command = [sys.executable, "-c", LIST_MODULES, "run", "--new", "hello"]
    done = subprocess.run(command, env=shared.env, capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert {"clai_tui.cli.follow", "collecting=True"} <= loaded
    assert not loaded & {"rich", "textual", "anyio", "asyncio", "tomlkit", "clai_tui.runtime", "clai_tui.ui"}


def test_a_closed_pipe_is_quiet(shared):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([CLAI, "provider", "presets"], env=shared.env, **pipes) as listing:
        listing.stdout.close()
        assert listing.stderr.read() == b""


def test_run_wait_and_watch_outlive_a_crash_of_the_runtime(home, model):
    model.reply(model.hang(), "Recovered.")
    home.start()
    with Command(home, "watch", "--json") as watching:
        watching.expect("Watching")
        with Command(home, "run", "go") as running:
            until(lambda: model.prompts)
            home.kill()
            running.finish()
        watching.expect('"status": "ok"')
    assert running.stdout == "Recovered.\n"
    numbers = [json.loads(line)["seq"] for line in watching.stdout.splitlines()]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))


def test_wait_leaves_a_stopped_runtime_stopped_and_goes_on_once_it_is_started(home, model):
    home.workspace()
    model.reply(call("ask_user", question="Which?"), "Thanks.")
    run = home.start().begin()
    with Command(home, "wait", run.id) as waiting:
        waiting.expect("Which?")
        home.clai("stop", "--now")
        waiting.expect("went away")
        home.clai("status", code=1)
        home.clai("answer", home.json("inbox")[0]["id"], "This one")
        waiting.finish()
    assert waiting.stdout == "Thanks.\n"
