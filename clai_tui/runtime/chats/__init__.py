"""A workspace's chats."""

from clai_tui.runtime.chats.chats import Chats

__all__ = ["Chats"]
