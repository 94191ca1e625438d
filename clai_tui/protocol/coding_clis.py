"""Coding CLIs on the runtime's machine."""

from clai_tui.protocol.commands import Command
from clai_tui.protocol.fleet import ProviderOffer


class FindCodingClis(Command[list[ProviderOffer]], frozen=True):
    """The known coding CLIs on the runtime's PATH, whether or not they are providers yet. None is run."""
