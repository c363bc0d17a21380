"""Dates and times of day, in the forms that people write them."""

import re
from dataclasses import dataclass

from ctx_pipeline.judging.match.quantities import Fit

_MONTHS = (
    "january february march april may june july august september october november december"
).split()
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_MONTH = (
    rf"(?P<month>{'|'.join(_MONTHS)}|(?:sept|{'|'.join(_MONTH_NUMBERS)})(?:\.(?= \d))?)(?![a-z])"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?![.:]?\d|,\d{3}\b| ?[ap]m\b)"
_DAYS = (
    rf"(?P<day>{_DAY})(?:st|nd|rd|th)?(?: ?(?:-|to|and|through) ?(?P<last>{_DAY})(?:st|nd|rd|th)?"
)
_YEAR = r"(?:(?: ?[,-] ?| of | )(?P<year>[12]\d{3})\b)?"
DATES = [
    re.compile(pattern, re.I | re.A)
    for pattern in (
        r"(?P<year>[12]\d{3})[-/.](?P<month>1[0-2]|0?[1-9])[-/.](?P<day>3[01]|[12]\d|0?[1-9])"
        r"(?:T|\b(?![-.]\d))",
        r"(?P<day>[0-3]?\d)[-/.](?P<either>[0-3]?\d)(?:[-/.](?=\d{4})|/)(?P<year>[12]\d{3}|\d\d)\b",
        rf"{_DAYS})?(?: of |[ -]?){_MONTH}{_YEAR}",
        rf"{_MONTH} (?:the )?{_DAYS}\b(?! (?:{'|'.join(_MONTH_NUMBERS)})))?\b{_YEAR}",
        rf"(?!(?-i:may|mar|jan|sep|dec|aug)){_MONTH}{_YEAR}",
        rf"{_MONTH},? (?P<year>[12]\d{{3}})\b",
        r"(?P<decade>[12]\d\d0)'?s\b",
        r"(?P<century>[12]?\d)(?:st|nd|rd|th)[ -]century",
    )
]
TIME = re.compile(
    r"(?P<hour>2[0-3]|[01]?\d)(?:[:.h](?=\d\d ?[ap]m)|:|(?= ?(?:[ap]m|o'clock)\b))"
    r"(?P<minute>[0-5]\d)?(?::(?P<second>\d\d))?(?<!:)(?: ?(?P<half>[ap]m)| ?o'clock)?\b",
    re.I | re.A,
)


@dataclass(frozen=True, slots=True)
class Date:
    """The known parts of a date. A decade or a century spans more than one year."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    years: int = 1
    swappable: bool = False
    """Written as 3/4/2027, which can be read in either order."""


def read_dates(hit: re.Match[str]) -> list[Date]:
    """The date that a match of DATES spells, or both ends of a range of days."""
    parts = {name: text for name, text in hit.groupdict().items() if text}
    if "decade" in parts:
        return [Date(int(parts["decade"]), years=10)]
    if "century" in parts:
        return [Date(int(parts["century"]) * 100 - 100, years=100)]
    year = int(parts["year"]) if "year" in parts else None
    if year is not None and year < 100:
        year += 2000 if year < 50 else 1900
    if "either" in parts:
        first, second = int(parts["day"]), int(parts["either"])
        month, day = (first, second) if first <= 12 else (second, first)
        return [Date(year, month, day, swappable=day <= 12)]
    month = _MONTH_NUMBERS.get(parts["month"][:3].lower()) or int(parts["month"])
    days = [int(parts[name]) for name in ("day", "last") if name in parts]
    return [Date(year, month, day) for day in days] or [Date(year, month)]


def date_fit(gold: Date, given: Date) -> Fit:
    """A date fits fully if it is at least as precise. A day and month need not repeat the year."""
    if gold.swappable != given.swappable and (gold.day, gold.month) == (given.month, given.day):
        given = Date(given.year, given.day, given.month)
    for wanted, found in ((gold.month, given.month), (gold.day, given.day)):
        if wanted and found and wanted != found:
            return Fit.NONE
    if gold.year is not None and given.year is not None:
        if gold.year >= given.year + given.years or given.year >= gold.year + gold.years:
            return Fit.NONE
    elif not (gold.month and given.month) and not (gold.day and given.day):
        return Fit.NONE
    lacks_part = (gold.month and not given.month) or (gold.day and not given.day)
    lacks_year = gold.year and not given.year and not gold.day
    return Fit.COARSE if lacks_part or lacks_year or given.years > gold.years else Fit.FULL


def read_time(hit: re.Match[str]) -> frozenset[int]:
    """The seconds since midnight that a match of TIME may mean: two without am or pm."""
    hour, half = int(hit["hour"]), (hit["half"] or "").lower()
    if half:
        hours = [hour % 12 + (12 if half == "pm" else 0)]
    else:
        hours = [hour] if hour > 12 or hit["hour"].startswith("0") else [hour % 12, hour % 12 + 12]
    rest = int(hit["minute"] or 0) * 60 + int(hit["second"] or 0)
    return frozenset(hour * 3600 + rest for hour in hours)
