from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo, available_timezones

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.models.values import BadValue, Duration
from clai_tui.config.timing import PRESETS, parse_cron, parse_timing, parse_when


def times(when, zone, after, count):
    zone = ZoneInfo(zone)
    slots = parse_timing(when).slots(datetime.fromisoformat(after).timestamp(), zone)
    return [datetime.fromtimestamp(s, zone).isoformat(timespec="minutes")[5:] for s in islice(slots, count)]


@pytest.mark.parametrize(
    ("when", "zone", "after", "expected"),
    [
        ("0 20 * * *", "Europe/Paris", "2027-03-27T12:00Z", "03-27T20:00+01:00 03-28T20:00+02:00"),
        ("0 20 * * *", "Europe/Paris", "2027-10-30T12:00Z", "10-30T20:00+02:00 10-31T20:00+01:00"),
        ("30 2 * * *", "America/New_York", "2027-03-14T00:00Z", "03-14T03:00-04:00 03-15T02:30-04:00"),
        ("30 1 * * *", "America/New_York", "2027-03-14T00:00Z", "03-14T01:30-05:00 03-15T01:30-04:00"),
        ("30 1 * * *", "America/New_York", "2027-11-07T00:00Z", "11-07T01:30-04:00 11-08T01:30-05:00"),
        ("30 2 * * *", "America/New_York", "2027-11-07T00:00Z", "11-07T02:30-05:00 11-08T02:30-05:00"),
        ("30 1 * * *", "America/New_York", "2027-11-07T01:10-05:00", "11-08T01:30-05:00"),
        ("0,30 2,3 * * *", "Europe/Berlin", "2027-03-28T00:00Z", "03-28T03:00+02:00 03-28T03:30+02:00"),
        ("*/30 * * * *", "Europe/Berlin", "2027-10-31T00:10Z", "10-31T02:30+02:00 10-31T02:00+01:00"),
        ("15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00Z", "10-03T02:30+11:00 10-04T02:15+11:00"),
        ("45 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00Z", "04-04T01:45+11:00 04-05T01:45+10:30"),
        ("1d", "Europe/Berlin", "2027-03-27T11:00Z", "03-28T13:00+02:00"),
        ("2027-03-28T02:30", "Europe/Berlin", "2027-01-01T00:00Z", "03-28T03:00+02:00"),
        ("0 9 * * 1", "UTC", "2027-01-01T00:00Z", "01-04T09:00+00:00"),
        ("0 9 * * 0", "UTC", "2027-01-01T00:00Z", "01-03T09:00+00:00"),
        ("0 9 * * 7", "UTC", "2027-01-01T00:00Z", "01-03T09:00+00:00"),
        ("0 9-9 * * *", "UTC", "2027-01-01T00:00Z", "01-01T09:00+00:00 01-02T09:00+00:00"),
        ("0 0 29 2 *", "UTC", "2027-01-01T00:00Z", "02-29T00:00+00:00"),
    ],
)
def test_due_times(when, zone, after, expected):
    assert times(when, zone, after, len(expected.split())) == expected.split()


def field(low, high):
    number = st.integers(low, high)
    span = st.tuples(number, number).map(lambda ends: f"{min(ends)}-{max(ends)}")
    several = st.lists(number.map(str) | span, min_size=1, max_size=3).map(",".join)
    return st.just("*") | st.integers(2, high).map("*/{}".format) | several


def clock_changes(zone):
    days = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(366)]
    return [a for a, b in pairwise(days) if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()]


def assert_agrees_with_cronsim(expression, zone, start):
    ours = list(islice(parse_cron(expression).slots(start.timestamp(), zone), 30))
    theirs = (due.timestamp() for due in CronSim(expression, start.astimezone(zone)))
    assert ours == list(islice((due for due in theirs if due > start.timestamp()), 30))


# cronsim steps by whole hours, which loses its place after Lord Howe's half-hour change.
ZONES = sorted(available_timezones() - {"Australia/Lord_Howe", "Australia/LHI", "localtime"})


@settings(max_examples=400)
@given(field(0, 59), field(0, 23) | field(0, 3), st.sampled_from(ZONES), st.data())
def test_times_of_day_agree_with_cronsim_around_clock_changes(minute, hour, name, data):
    zone = ZoneInfo(name)
    day = data.draw(st.sampled_from(clock_changes(zone) or [datetime(2027, 6, 1, tzinfo=UTC)]))
    start = day + timedelta(minutes=data.draw(st.integers(-600, 1500)))
    assert_agrees_with_cronsim(f"{minute} {hour} * * *", zone, start)


@settings(max_examples=200)
@given(field(1, 28), field(1, 12), field(0, 7), st.sampled_from(ZONES))
def test_days_agree_with_cronsim(day, month, weekday, name):
    start = datetime(2027, 1, 1, tzinfo=UTC)
    assert_agrees_with_cronsim(f"30 2 {day} {month} {weekday}", ZoneInfo(name), start)


@given(
    st.text("0123456789*/,-#LW? dhm:T@", max_size=20)
    | st.lists(st.text("0159*/,-#LW?", min_size=1, max_size=4), min_size=5, max_size=5).map(" ".join)
)
def test_any_text_is_understood_or_refused(text):
    try:
        timing = parse_timing(text)
    except ValueError:
        return
    assert timing.words(ZoneInfo("UTC"))
    assert next(timing.slots(0, ZoneInfo("UTC"))) > 0


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        ("15m", {"every": "15m"}, "Every 15 minutes"),
        ("1h 30m", {"every": "1h 30m"}, "Every 90 minutes"),
        ("1d", {"every": "1d"}, "Every day"),
        ("Weekdays", {"cron": PRESETS["weekdays"]}, "At 09:00, Monday through Friday"),
        ("@daily", {"cron": "0 0 * * *"}, "At 00:00"),
        ("2030-01-31 09:00", {"at": "2030-01-31T09:00:00"}, "Once, on Thursday 2030-01-31 at 09:00"),
    ],
)
def test_typed_text_becomes_a_key_and_plain_words(text, key, words):
    assert parse_when(text) == key
    assert parse_timing(text).words(ZoneInfo("UTC")) == words


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("30s", "between 1m and"),
        ("soon", "not an interval"),
        ("* * * * * *", "five fields"),
        ("61 * * * *", "out of range"),
        ("0 0 31 2 *", "never comes"),
        ("R * * * *", "random"),
        ("2030-02-31T09:00", "not a time"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_when(text)


@pytest.mark.parametrize(
    ("keys", "blamed"),
    [
        ({"prompt": "p"}, "every"),
        ({"prompt": "p", "every": Duration(59)}, "every"),
        ({"prompt": "p", "every": Duration(60), "cron": "daily"}, "cron"),
        ({"prompt": "p", "cron": "9am"}, "cron"),
        ({"prompt": "p", "after": "a/b/c"}, "after"),
        ({"prompt": "p", "watch": ("../other",)}, "watch"),
        ({"cron": "daily"}, "prompt"),
        ({"cron": "daily", "prompt": "p", "command": "true"}, "prompt"),
        ({"cron": "daily", "prompt": "p", "check": " "}, "check"),
        ({"cron": "daily", "prompt": "p", "model": "gpt"}, "model"),
        ({"cron": "daily", "prompt": "p", "timeout": Duration(0)}, "timeout"),
    ],
)
def test_a_bad_schedule_names_the_key_at_fault(keys, blamed):
    with pytest.raises(BadValue) as raised:
        ScheduleSettings(**keys)
    assert raised.value.key == blamed
