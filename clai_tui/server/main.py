"""The runtime's process: one for each home, on a socket that only its user can open."""

import fcntl
import gc
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

import anyio

from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError, Conflict
from clai_tui.protocol.hosts import LOCAL
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.outside_edits import OutsideEdits
from clai_tui.runtime.runtime import Runtime
from clai_tui.server import dispatch
from clai_tui.server.api import build_api, build_public_api
from clai_tui.server.context import Context
from clai_tui.server.http_server import serve_http
from clai_tui.server.lifecycle import Lifecycle, wait_for_installer
from clai_tui.server.listener import Listener
from clai_tui.server.logs import start_logging
from clai_tui.server.tally import Tally
from clai_tui.server.tokens import Tokens

_OPEN_FILES = 10_240
log = logging.getLogger("clai_tui.server")


def serve(paths: Paths) -> None:
    try:
        paths.create()
        _lock(paths)
        formatter = start_logging(paths.log)
    except OSError as error:
        raise ClaiError(f"Cannot use {error.filename or paths.state}: {error.strerror}.") from error
    _raise_open_file_limit()

    async def run() -> str | None:
        runtime = Runtime(paths, Clock())
        formatter.masker = runtime.known_secrets.masker
        with closing(runtime.store):
            return await _serve_api(runtime)

    log.info("clai %s is starting as process %d", VERSION, os.getpid())
    successor = anyio.run(run, backend_options={"use_uvloop": True})
    log.info("Stopped")
    if successor:  # in this process, so that a service manager keeps track of it
        wait_for_installer(paths)
        os.execv(successor, [successor, "-P", "-m", "clai_tui.server.main"])


def _lock(paths: Paths) -> None:
    """Held until the process ends, however it ends."""
    descriptor = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Conflict(f"Another runtime is already running for {paths.config}.") from None


def _raise_open_file_limit() -> None:
    """Each streaming agent holds a few, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


@contextmanager
def _listen(paths: Paths) -> Iterator[socket.socket]:
    paths.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with paths.socket_address() as address:
            listener.bind(address)
        paths.socket.chmod(0o600)
        listener.listen(1024)
        try:
            yield listener
        finally:
            paths.socket.unlink(missing_ok=True)


async def _serve_api(runtime: Runtime) -> str | None:
    lifecycle = Lifecycle(runtime)
    edits = OutsideEdits(runtime.services, runtime.scheduler.infos)
    context = Context(runtime, lifecycle, Tokens(runtime.journal), Listener(runtime.services), Tally(), edits)
    runtime.journal.listeners.append(context.tally.hear)
    runtime.hosts.here = partial(dispatch.perform, replace(context, host=LOCAL))
    context.listener.build_app = partial(build_public_api, context)
    runtime.services.features.extend((context.listener, context.artifacts))
    with _listen(runtime.paths) as listener:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_stop_on_signal, lifecycle)
            await tasks.start(runtime.serve)
            tasks.start_soon(serve_http, build_api(context), listener)
            gc.freeze()
            await lifecycle.until_stopped()
            tasks.cancel_scope.cancel()
    return lifecycle.successor


async def _stop_on_signal(lifecycle: Lifecycle) -> None:
    """The first lets the steps under way finish; a second does not wait."""
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async for _ in signals:
            lifecycle.stop(now=lifecycle.stopping)


if __name__ == "__main__":
    try:
        serve(Paths.from_environment())
    except ClaiError as failure:
        sys.exit(str(failure))
