"""Finding, starting and stopping a home's runtime."""

import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Hello, RestartWhenIdle, Stop
from clai_tui.protocol.errors import ClaiError, Unavailable, UsageError
from clai_tui.protocol.fleet import Greeting
from clai_tui.protocol.upgrade import INSTALLER_LOCK, HandOver
from clai_tui.protocol.version import VERSION, is_older

Say = Callable[[str], None]

START_TIMEOUT = 60.0
RESTART_GRACE = 10.0
"""How long after a deliberate stop a follower waits for someone to start the runtime again."""
_POLL = 0.01


class Stopped(Unavailable):
    """The runtime was stopped on purpose, and nobody has started it again."""


def connect(paths: Paths, say: Say) -> Client:
    """A client of the runtime, which is started, or replaced if it is older, as need be."""
    client = Client(paths)
    greeting = greet(paths) or _start(paths, say)
    if is_older(greeting.version, VERSION):
        _replace(client, greeting, say)
    return client


def reconnect(paths: Paths, say: Say, grace: float = RESTART_GRACE) -> Client:
    """After a lost connection: start a runtime that crashed, but only wait for one that was stopped."""
    deadline = time.monotonic() + grace
    while not greet(paths):
        if is_busy(paths):
            deadline = time.monotonic() + grace
        elif paths.socket.exists():  # a runtime that ends in good order takes its socket away
            return connect(paths, say)
        elif time.monotonic() >= deadline:
            raise Stopped("The runtime was stopped. Unfinished runs continue after `clai start`.")
        time.sleep(10 * _POLL)
    return Client(paths)


def stop(paths: Paths, say: Say, now: bool = False) -> bool:
    """Return once the runtime's process has gone; False if there was none."""
    while not (greeting := greet(paths)):
        if not is_busy(paths):
            return False
        time.sleep(_POLL)  # it is starting, or already on its way out
    with suppress(NotRunning, Disconnected):
        Client(paths).call(Stop(now=now))

    def gone() -> bool:
        return not (_exists(greeting.pid) and is_busy(paths)) or greet(paths) not in (None, greeting)

    if not _wait_for(gone, 2):
        say("Waiting for the steps under way to finish; `clai stop --now` interrupts them.")
        _wait_for(gone, float("inf"))
    _wait_for(lambda: not _exists(greeting.pid), 0.5)  # its parent may never collect it
    return True


@contextmanager
def handing_over(paths: Paths, say: Say) -> Iterator[None]:
    """Inside, the runtime executes nothing and none starts, so that clai's files can be replaced.

    It then goes on in the same process, with its own environment, from whatever is installed.
    """
    paths.create()
    with _launch_lock(paths).open("wb") as turn, (paths.state / INSTALLER_LOCK).open("wb") as installing:
        fcntl.flock(turn, fcntl.LOCK_EX)
        fcntl.flock(installing, fcntl.LOCK_EX)
        if old := greet(paths):
            with suppress(NotRunning, Disconnected):
                Client(paths).call(HandOver())
            if not _wait_for(lambda: not greet(paths), 2):
                say("Waiting for the steps under way to finish.")
                _wait_for(lambda: not greet(paths), float("inf"))
        try:
            yield
        finally:
            installing.close()
            if old:
                _wait_for(lambda: bool(greet(paths)) or not _exists(old.pid), START_TIMEOUT)


def greet(paths: Paths) -> Greeting | None:
    try:
        return Client(paths).call(Hello())
    except NotRunning, Disconnected:
        return None


def is_busy(paths: Paths) -> bool:
    """Whether a runtime is starting, serving or stopping."""
    # Looking at the runtime's lock takes it for an instant, which must not be while one is launched.
    with _try_lock(_launch_lock(paths)) as nobody_launches:
        return not nobody_launches or _is_locked(paths)


def startup_log(paths: Paths) -> Path:
    """The runtime's own stderr, which holds what went wrong before its log was open."""
    return paths.state / "startup.log"


def with_home(paths: Paths, environment: dict[str, str]) -> dict[str, str]:
    """An environment in which a process finds `paths` from any directory."""
    others = {name: value for name, value in environment.items() if name != "CLAI_HOME"}
    return {**others, "CLAI_HOME": str(paths.config)} if paths == Paths.under(paths.config) else others


def _start(paths: Paths, say: Say) -> Greeting:
    try:
        paths.create()
        turn = _launch_lock(paths).open("wb")
    except OSError as error:
        raise UsageError(f"Cannot create {error.filename}: {error.strerror}.") from error
    with turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        deadline = time.monotonic() + START_TIMEOUT
        exit_code: Callable[[], int | None] | None = None
        while not (greeting := greet(paths)):
            if time.monotonic() > deadline:
                raise Unavailable(f"The runtime does not answer. See {paths.log}.{_last_words(paths)}")
            if exit_code is None:
                if not _is_locked(paths):
                    exit_code = _spawn(paths, say)
            elif (code := exit_code()) is not None:
                if not _is_locked(paths):
                    failure = UsageError if code == UsageError.exit_code else Unavailable
                    raise failure(f"The runtime did not start. See {paths.log}.{_last_words(paths)}")
                exit_code = None  # `clai serve` got there first
            time.sleep(_POLL)
        return greeting


def _spawn(paths: Paths, say: Say) -> Callable[[], int | None]:
    """Start the runtime, and return a function that gives its exit code once it has ended."""
    import subprocess
    import threading

    from clai_tui.client.service import service_of

    startup_log(paths).write_bytes(b"")
    service = service_of(paths)
    if service.installed:
        try:
            service.start()
        except ClaiError as error:
            say(f"{error}\nStarting the runtime outside the service.")
        else:
            return lambda: None if _wait_for(lambda: bool(greet(paths)), 1) or service.active else 1
    with startup_log(paths).open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "clai_tui.server.main"],
            env=with_home(paths, dict(os.environ)),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived client keeps a zombie
    return lambda: process.returncode


def _replace(client: Client, old: Greeting, say: Say) -> None:
    difference = f"The runtime is version {old.version}, and this clai is {VERSION}"
    with suppress(NotRunning, Disconnected):
        if not client.call(RestartWhenIdle(sys.executable)):
            say(f"{difference}. It will restart once its work is done.")
            return
    say(f"{difference}: restarting it.")
    _wait_for(lambda: greet(client.paths) != old, START_TIMEOUT)
    with suppress(Stopped):
        reconnect(client.paths, say)
    if not greet(client.paths):
        _start(client.paths, say)


def _launch_lock(paths: Paths) -> Path:
    return paths.state / "launch.lock"


def _is_locked(paths: Paths) -> bool:
    with _try_lock(paths.lock) as free:
        return not free


@contextmanager
def _try_lock(file: Path) -> Iterator[bool]:
    with ExitStack() as stack:
        free = True
        try:
            fcntl.flock(stack.enter_context(file.open("rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            free = False
        yield free


def _last_words(paths: Paths) -> str:
    with suppress(OSError):
        lines = startup_log(paths).read_text(errors="replace").splitlines()
        if not lines and not os.statvfs(paths.state).f_bavail:  # no log could be written
            lines = ["The disk is full."]
        return "".join(f"\n  {line}" for line in lines[-12:])
    return ""


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL)
    return True
