"""The daily caps, and how much of each is used."""

from datetime import date

from msgspec import Struct

from clai_tui.protocol.commands import Command


class DayCap(Struct, frozen=True, kw_only=True):
    workspace: str | None
    """None: the fleet's."""
    key: str
    """`day_usd` or `day_tokens`."""
    limit: float
    spent: float
    default: bool
    """No setting names it, so it counts only unattended work, and of tokens only the unpriced."""
    raised: bool
    """A person raised it to `limit` for today."""

    @property
    def share(self) -> float:
        return self.spent / self.limit if self.limit else 1


class DayCaps(Struct, frozen=True):
    day: date
    """Today, where the runtime is."""
    caps: list[DayCap]


class GetCaps(Command[DayCaps], frozen=True):
    """The fleet's daily caps, then, fullest first, the workspaces' that are set or were drawn on today.

    One that is `inf` is no cap, and is left out.
    """

    access = "read"
    workspace: str | None = None
    """Only its caps beside the fleet's, even if unused."""
    fleet_only: bool = False
