"""The daily caps."""

from clai_tui.protocol.caps import DayCaps, GetCaps
from clai_tui.server.context import Context


def get_caps(context: Context, command: GetCaps) -> DayCaps:
    context.check_workspace(command.workspace)
    runtime = context.runtime
    standing = runtime.services.budgets.standing
    if command.fleet_only:
        caps = []
    elif command.workspace:
        caps = standing(command.workspace)
    else:
        caps = runtime.services.budgets.standing_in_workspaces()
    return DayCaps(
        runtime.journal.clock.today(), [*standing(None), *sorted(caps, key=lambda cap: -cap.share)]
    )
