"""Counts a sandbox's processes and memory from outside. Resource limits would not bind root."""

import os
from contextlib import suppress

from clai_tui.config.models.agent import AgentSettings

_PAGE = os.sysconf("SC_PAGE_SIZE")


def exceeded_limit(proc: int, settings: AgentSettings) -> str | None:
    """`proc` is the sandbox's own /proc, open."""
    processes = [name for name in os.listdir(proc) if name.isdigit()]
    if len(processes) > settings.max_processes:
        return f"it had more than {settings.max_processes} processes (max_processes)"
    limit = settings.max_memory_mb or os.sysconf("SC_PHYS_PAGES") * _PAGE >> 21
    if sum(_memory_kb(proc, process) for process in processes) >> 10 > limit:
        return f"it used more than {limit} MB of memory (max_memory_mb)"
    return None


def _memory_kb(proc: int, process: str) -> int:
    """Mapped files are left out, since the kernel can drop them."""
    with suppress(OSError), open(os.open(f"{process}/status", os.O_RDONLY, dir_fd=proc), "rb") as status:
        return sum(int(line.split()[1]) for line in status if line.startswith((b"RssAnon:", b"RssShmem:")))
    return 0
