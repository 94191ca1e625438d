"""Starts runtimes from a process that has done their imports, which take longer than most tests."""

import multiprocessing
import os
import sys
import time
from unittest import mock

_PRELOADED = ["pytest", __name__, "clai_tui.server.main", "clai_tui.providers.api.openai_sdk"]


def fork_runtime(environment, folder, prepare=None):
    """`prepare` is called in the new process, before it serves."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    process = context.Process(target=_serve, args=(environment, folder, prepare))
    with mock.patch.dict(os.environ, clear=True):  # the first call starts the server that forks
        process.start()
    return process


def _serve(environment, folder, prepare):
    from clai_tui.config.paths import Paths
    from clai_tui.protocol.errors import ClaiError
    from clai_tui.server.main import serve

    os.environ.update(environment)
    os.chdir(folder)
    time.tzset()
    if prepare:
        prepare()
    try:
        serve(Paths.from_environment())
    except ClaiError as error:
        sys.exit(str(error))
