"""Memory that a workspace's agents share."""

from clai_tui.runtime.memory.memory import Memory

__all__ = ["Memory"]
