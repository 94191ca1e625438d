"""When a schedule is due: an interval, a cron expression or a single time."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from itertools import count
from zoneinfo import ZoneInfo

from clai_tui.config.models.values import Duration

SHORTEST_INTERVAL = Duration(60)
LONGEST_INTERVAL = Duration(3660 * 86400)
YEARS = range(1971, 3000)
_LONGEST_CRON = 500

PRESETS = {
    "hourly": "0 * * * *",
    "daily": "0 9 * * *",
    "midnight": "0 0 * * *",
    "weekdays": "0 9 * * 1-5",
    "mondays": "0 9 * * 1",
    "monthly": "0 9 1 * *",
}
_CRONTAB_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Timing(ABC):
    @property
    @abstractmethod
    def identity(self) -> str:
        """Stored, to tell when the timing was edited."""

    @abstractmethod
    def words(self, zone: ZoneInfo) -> str: ...

    @abstractmethod
    def slots(self, after: float, zone: ZoneInfo) -> Iterator[float]:
        """Every due time later than `after`, in order. Both are seconds since the epoch."""


@dataclass(frozen=True)
class Interval(Timing):
    """Real time, counted from `after`, so a clock change does not stretch it."""

    seconds: float

    def __post_init__(self) -> None:
        if not SHORTEST_INTERVAL <= self.seconds <= LONGEST_INTERVAL:
            raise ValueError(f"an interval must be between {SHORTEST_INTERVAL} and {LONGEST_INTERVAL}")

    @property
    def identity(self) -> str:
        return f"every {float(self.seconds)}"

    def words(self, zone: ZoneInfo) -> str:
        units = {"day": 86400, "hour": 3600, "minute": 60}
        unit = next((name for name, size in units.items() if self.seconds % size == 0), "second")
        number = self.seconds / units.get(unit, 1)
        return f"Every {unit}" if number == 1 else f"Every {number:.12g} {unit}s"

    def slots(self, after: float, zone: ZoneInfo) -> Iterator[float]:
        return (after + step * self.seconds for step in count(1))


@dataclass(frozen=True)
class Once(Timing):
    at: datetime
    """Without an offset, a time in the workspace's zone."""

    def __post_init__(self) -> None:
        if self.at.year not in YEARS:
            raise ValueError(f"the year must be between {YEARS[0]} and {YEARS[-1]}")

    def instant(self, zone: ZoneInfo) -> float:
        return self.at.timestamp() if self.at.tzinfo else _first_instant(self.at, zone)

    @property
    def identity(self) -> str:
        return f"at {self.at.isoformat()}"

    def words(self, zone: ZoneInfo) -> str:
        return f"Once, on {datetime.fromtimestamp(self.instant(zone), zone):%A %Y-%m-%d at %H:%M}"

    def slots(self, after: float, zone: ZoneInfo) -> Iterator[float]:
        if (instant := self.instant(zone)) > after:
            yield instant


@dataclass(frozen=True)
class Cron(Timing):
    """croniter picks the days and wall times. We place them in the zone, as it fires twice in autumn."""

    expression: str
    times: tuple[int, ...] = field(compare=False)
    """Seconds after midnight."""

    @property
    def identity(self) -> str:
        return f"cron {self.expression}"

    def words(self, zone: ZoneInfo) -> str:
        return _describe(self.expression)

    def slots(self, after: float, zone: ZoneInfo) -> Iterator[float]:
        # Yesterday too: a time skipped just before midnight falls on the next day.
        today = datetime.combine(datetime.fromtimestamp(after, zone).date(), time())
        for day in self._days(today - timedelta(days=2)):
            for instant in self._instants_on(day, zone):
                if instant > after:
                    yield (after := instant)

    def _days(self, after: datetime) -> Iterator[datetime]:
        from croniter import croniter

        days = " ".join(["0", "0", *self.expression.split()[2:]])
        # As in crontab, a day field that starts with * narrows the other one instead of adding to it.
        found = croniter(days, after, implement_cron_bug=True, max_years_between_matches=50)
        return found.all_next(datetime)

    def _instants_on(self, day: datetime, zone: ZoneInfo) -> list[float]:
        if zone.utcoffset(day) == zone.utcoffset((day + timedelta(days=1)).replace(fold=1)):
            midnight = day.replace(tzinfo=zone).timestamp()
            return [midnight + seconds for seconds in self.times]
        walls = [day + timedelta(seconds=seconds) for seconds in self.times]
        if any(part.startswith("*") for part in self.expression.split()[:2]):
            return sorted(instant for wall in walls for instant in _instants(wall, zone))
        return [_first_instant(wall, zone) for wall in walls]


def _instants(wall: datetime, zone: ZoneInfo) -> set[float]:
    """When clocks show `wall`: never in a skipped hour, twice in a repeated one."""
    first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return {first, second} if first <= second else set()


def _first_instant(wall: datetime, zone: ZoneInfo) -> float:
    while not (instants := _instants(wall, zone)):
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return min(instants)


@lru_cache(maxsize=4096)
def _describe(expression: str) -> str:
    from cron_descriptor import FormatError, Options, get_description  # type: ignore[import-untyped]

    try:
        return str(get_description(expression, Options(use_24hour_time_format=True, locale_code="en_US")))
    except FormatError:
        return f"Cron {expression}"


@lru_cache(maxsize=4096)
def parse_cron(text: str) -> Cron:
    """Five fields, a preset's name or one of crontab's `@` names."""
    from croniter import croniter

    if len(text) > _LONGEST_CRON:
        raise ValueError(f"a cron expression may have at most {_LONGEST_CRON} characters")
    name = text.strip().lower()
    fields = (PRESETS | _CRONTAB_NAMES).get(name, name).split()
    if len(fields) != 5:
        raise ValueError(
            f'"{text}" is not a cron expression: it needs five fields (minute, hour, day, month, weekday), '
            f'like "0 9 * * 1-5", or be one of {", ".join(PRESETS)}'
        )
    if any(item.startswith(("r", "h")) for part in fields for item in part.split(",")):
        raise ValueError(f'"{text}" is not a cron expression: random and hashed fields are not supported')
    # croniter would read the range 9-9 as every hour.
    expression = re.sub(r"\b0*(\w+)-0*\1\b(/\d+)?", r"\1", " ".join(fields))
    try:
        minutes, hours = (
            range(size) if "*" in values else sorted(map(int, values))
            for values, size in zip(croniter.expand(expression)[0], (60, 24), strict=False)
        )
        cron = Cron(expression, tuple(hour * 3600 + minute * 60 for hour in hours for minute in minutes))
        comes = next(cron.slots(0, ZoneInfo("UTC")), None) is not None
    except ValueError as error:
        raise ValueError(f'"{text}" is not a cron expression: {error}') from None
    if not comes:
        raise ValueError(f'"{text}" names a day that never comes')
    return cron


def parse_timing(text: str) -> Timing:
    """An interval, a cron expression, a preset's name or an ISO time, as a person types it."""
    text = text.strip()
    if re.match(r"\d{4}-\d\d-\d\d", text):
        try:
            return Once(datetime.fromisoformat(text))
        except ValueError as error:
            raise ValueError(f'"{text}" is not a time like "2030-01-31T09:00": {error}') from None
    seconds = None
    with suppress(ValueError):
        seconds = Duration.parse(text)
    if seconds is not None:
        return Interval(seconds)
    if len(text.split()) < 3 and text.lower() not in PRESETS | _CRONTAB_NAMES:
        raise ValueError(
            f'"{text}" is not an interval ("15m"), a cron expression ("0 9 * * 1-5"), '
            f'a time ("2030-01-31T09:00") or a preset ({", ".join(PRESETS)})'
        )
    return parse_cron(text)


def parse_when(text: str) -> dict[str, str]:
    """The `every`, `cron` or `at` key of a schedule for what a person typed. Raises `ValueError`."""
    match parse_timing(text):
        case Once(at):
            return {"at": at.isoformat()}
        case Cron(expression):
            return {"cron": expression}
        case _:
            return {"every": text.strip()}


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
