"""The next runs of a timing that is not saved yet."""

from datetime import datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from clai_tui.config.live import LiveConfig
from clai_tui.config.timing import YEARS, parse_timing
from clai_tui.protocol.commands import PreviewSchedule
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import SchedulePreview

_HORIZON = 9e10  # the year 4821


def preview(command: PreviewSchedule, config: LiveConfig, now: datetime) -> SchedulePreview:
    zone = _zone(command, config)
    after = command.after or now
    if after.year not in YEARS:
        raise UsageError(f"The year must be between {YEARS[0]} and {YEARS[-1]}.")
    try:
        timing = parse_timing(command.when)
    except ValueError as error:
        raise UsageError(str(error)) from None
    slots = timing.slots(after.replace(tzinfo=after.tzinfo or zone).timestamp(), zone)
    times = islice(takewhile(lambda slot: slot < _HORIZON, slots), command.count)
    return SchedulePreview(
        timing.words(zone),
        [datetime.fromtimestamp(time, zone).isoformat(timespec="seconds") for time in times],
    )


def _zone(command: PreviewSchedule, config: LiveConfig) -> ZoneInfo:
    if command.timezone is None and command.workspace:
        return config.workspace(command.workspace).zone
    import tzlocal

    try:
        return ZoneInfo(command.timezone) if command.timezone else tzlocal.get_localzone()
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise UsageError(f'"{command.timezone}" is not a timezone like "Europe/Berlin".') from None
