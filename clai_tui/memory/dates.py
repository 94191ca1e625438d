"""Dates as notes state them, and the periods that questions ask about."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from msgspec import Struct

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_WRITTEN = (
    rf"(?<!\d){_YEAR}[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)(?!\d)",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|during|of|last|early|late|mid)[ -]{_MONTH}",
    rf"\b(?:in|during|of) {_YEAR}",
)
_COUNT = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_DAYS_BACK = {
    r"\b(?:the )?day before yesterday\b|前天|一昨日": (2, 2),
    r"\blast night\b": (1, 0),
    r"\byesterday\b|昨天|昨日": (1, 1),
    r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b|今天|今日": (0, 0),
}


class Period(Struct, frozen=True):
    first: date
    last: date
    written: bool = False
    """Named by its date. What happened then is often noted some days later."""

    any_year: bool = False
    """No year was named. It is the latest, but may be an earlier one."""

    def closeness(self, day: date) -> float:
        if self.any_year and (years := round((self.first - day).days / 365.25)) > 0:
            return 0.7 * self.closeness(day + timedelta(round(years * 365.25)))
        if self.first <= day <= self.last:
            return 1.0
        if not self.written:
            return 0.0
        if day > self.last:
            return 0.8 * math.exp2((self.last - day).days / 7)
        return 0.5 * math.exp2((day - self.first).days / 3)


def stated_time(text: str) -> datetime | None:
    """An ISO time, or the first full date in `text`. Without an offset it is on the reader's clock."""
    with suppress(ValueError):
        if 1900 < (exact := datetime.fromisoformat(text.strip())).year < 3000:
            return exact
    for pattern in _WRITTEN[:3]:
        if (
            (match := re.search(pattern, text.lower()))
            and match["year"]
            and (found := _written(match, date.max))
        ):
            return datetime.combine(found.first, time())
    return None


def period_in(query: str, today: date) -> tuple[Period | None, str]:
    """The period that a question names, and the rest of the question."""
    text = query.lower()
    for pattern in _WRITTEN:
        if (match := re.search(pattern, text)) and (period := _written(match, today)):
            return period, text.replace(match[0], " ")
    if found := _relative(text, today):
        return found[0], text.replace(found[1], " ")
    return None, query


def _written(match: re.Match[str], today: date) -> Period | None:
    """Without a year, the latest such date that has begun."""
    year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
    if not month:
        return Period(date(int(match["year"]), 1, 1), date(int(match["year"]), 12, 31), True)
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    is_ahead = (number, int(day or 1)) > (today.month, today.day)
    try:
        first = date(int(year) if year else today.year - is_ahead, number, int(day or 1))
    except ValueError:
        return None
    return Period(first, first if day else _month_end(first), True, not year)


def _relative(text: str, today: date) -> tuple[Period, str] | None:
    def back(first: int, last: int) -> Period:
        return Period(today - timedelta(first), today - timedelta(last))

    for pattern, days_back in _DAYS_BACK.items():
        if match := re.search(pattern, text):
            return back(*days_back), match[0]
    if match := re.search(rf"\b{_COUNT} (day|week|month|year)s? ago\b", text):
        days, slack = _number(match[1]) * _UNIT_DAYS[match[2]], _UNIT_DAYS[match[2]] // 2
        return back(days + slack, days - slack), match[0]
    if match := re.search(
        rf"\b(?:the (?:last|past)|past|last(?= {_COUNT} )) (?:{_COUNT} )?(day|week|month|year)s?\b", text
    ):
        return back(_number(match[2] or "1") * _UNIT_DAYS[match[3]], 0), match[0]
    if match := re.search(r"\b(this|last) (week|month|year)\b", text):
        first = _start_of(match[2], today)
        if match[1] == "this":
            return Period(first, today), match[0]
        return Period(_start_of(match[2], last := first - timedelta(1)), last), match[0]
    if match := re.search(rf"\b(?:last|on) ({'|'.join(_WEEKDAYS)})\b", text):
        days = (today.weekday() - _WEEKDAYS.index(match[1])) % 7 or 7
        # The day's name stays, since "on Friday" may be what a note says.
        return back(days, days), match[0].removesuffix(match[1])
    return None


def _number(word: str) -> int:
    return int(word) if word.isdigit() else max(1, _NUMBERS.index(word))


def _start_of(unit: str, day: date) -> date:
    if unit == "week":
        return day - timedelta(day.weekday())
    return day.replace(day=1, month=1 if unit == "year" else day.month)


def _month_end(first: date) -> date:
    return (first + timedelta(31)).replace(day=1) - timedelta(1)
