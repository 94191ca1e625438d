"""A workspace's timezone."""

import logging
from contextlib import suppress
from functools import cache
from zoneinfo import ZoneInfo

log = logging.getLogger(__name__)


def zone_named(name: str | None) -> ZoneInfo:
    """Without a usable name, the machine's."""
    with suppress(KeyError, ValueError, OSError):
        if name:
            return ZoneInfo(name)
    return _machine_zone()


@cache
def _machine_zone() -> ZoneInfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError, OSError) as error:
        log.warning("using UTC, as the machine's timezone is unknown: %s", error)
        return ZoneInfo("UTC")
