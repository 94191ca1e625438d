"""The daily caps."""

from clai_tui.protocol.caps import DayCaps, GetCaps
from clai_tui.server.context import Context


def get_caps(context: Context, command: GetCaps) -> DayCaps:
    context.check_workspace(command.workspace)
    runtime = context.runtime
    day_caps = runtime.budgets.day_caps
    if command.fleet_only:
        caps = []
    elif command.workspace:
        caps = day_caps(command.workspace)
    else:
        caps = [
            cap for name in runtime.config.known for cap in day_caps(name) if cap.spent or not cap.default
        ]
    return DayCaps(
        runtime.journal.clock.today(), [*day_caps(None), *sorted(caps, key=lambda cap: -cap.share)]
    )
