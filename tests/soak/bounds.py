"""What the trials of the stated limits share."""

import re
from pathlib import Path

import psutil
import pytest

from clai_tui.protocol.errors import ClaiError

MB = 1 << 20
MOST_MEGABYTES = 600
MOST_CPU_SECONDS = 60


@pytest.fixture(autouse=True)
def bounded(home, monkeypatch):
    """The kernel ends a runaway, well past what is allowed."""

    def start_capped(start=home.start):
        runtime = psutil.Process(start().pid)
        runtime.rlimit(psutil.RLIMIT_CPU, (5 * MOST_CPU_SECONDS,) * 2)
        runtime.rlimit(psutil.RLIMIT_DATA, (5 * MOST_MEGABYTES * MB,) * 2)
        return home

    monkeypatch.setattr(home, "start", start_capped)
    home.workspace()
    yield
    if pid := home.pid:
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10
        seconds = sum(psutil.Process(pid).cpu_times()[:2])
        print(f"peak {peak} MB, {seconds:.1f} s of CPU")
        assert peak < MOST_MEGABYTES and seconds < MOST_CPU_SECONDS, f"{peak} MB, {seconds} s"
        assert "Traceback" not in home.paths.log.read_text()


def holds(limit, attempt, complaint):
    """`attempt` returns or raises what is wrong with an input of that size, if anything."""

    def outcome(size):
        try:
            return str(attempt(size) or "")[:2000]
        except ClaiError as error:
            return str(error)

    assert (at := outcome(limit)) == "", f"at {limit}: {at}"
    assert complaint in (past := outcome(limit + 1)), f"past {limit}: {past}"


def failure(result):
    return result.is_error and result.text
