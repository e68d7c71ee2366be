"""Reads a date or a time of day as it is printed."""

import re
from calendar import month_name
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta, timezone
from functools import cache

from babel import Locale

from mplug_docowl.document.notation.number_words import ORDINAL, read_spelt
from mplug_docowl.document.notation.text import (
    NotationError,
    fold_case_and_accents,
    normalise_chars,
    normalise_text,
)

DateRange = tuple[date, date]

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "nb", "pl", "cs", "fi", "ru")
_OTHER_MONTH_NAMES = {"janner": 1, "febr": 2, "mrz": 3, "sept": 9, "setiembre": 9}
_DAY_SUFFIX = "st|nd|rd|th|er|e|o"
_DATE_FILLER = "day|of|in|the|year|a\\.d|de|del|dias?|do|mes|ano"

YEAR = r"(?:19|20)\d\d"
ENGLISH_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in month_name[1:]) + "|Sept"

PERIOD = re.compile(
    rf"{YEAR}(?:[\-\u2013/]\d\d(?:\d\d)?)?\W{{0,3}}|\d\d?[./]\d\d?[./]\d{{2,4}}|\d{{4}}-\d\d-\d\d"
)
"""A year, a pair of years or a date in digits may head a column, though it looks like a figure."""

DATE_OR_RANGE = re.compile(r"\d ?[-/:\u2013] ?\d|\d\.\d\d?\.\d\d")
"""Digits that have this in them are a date, a time or a range, and no amount."""

_MONTH_OF_YEAR = re.compile(rf"\b(?:{ENGLISH_MONTH})\.?,? {YEAR}\b", re.IGNORECASE)
_LONG_YEAR = r"[1-9]\d{3}(?=\D|$|\d\d:\d\d)"  # OCR may join a time to the year.
_YEAR_LAST = re.compile(
    rf"""(?<![\d/]) (?<!\d[.,])
    (?P<first>\d\d?) (?P<mark>[./-]) [ ]? (?P<second>\d\d?) (?P=mark) [ ]?
    (?P<year> \d\d (?=\d\d:\d\d) | {_LONG_YEAR} | \d\d (?!(?P=mark)?\d) )""",
    re.VERBOSE,
)
_YEAR_FIRST = re.compile(  # 2024-02-01, or 2024年2月1日
    r"(?<![\d/])(?P<year>(?:19|2[01])\d\d)(?:(?P<mark>[./-])|年) ?(?P<month>\d\d?)"
    r"(?(mark)(?P=mark)|月) ?(?P<day>\d\d?)(?![\d/])"
)
_COMPACT_DATES = tuple(  # 20240201 and 01022024, but not as a part of INV-20240201
    re.compile(rf"(?<![\w/-])(?<!\d[.,]){digits}(?![^\Wt]|[.,/-]\d)")
    for digits in (
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<first>\d\d)(?P<mark>)(?P<second>\d\d)(?P<year>(?:19|20)\d\d)",
    )
)
_CENTURY_PIVOT = 69  # Two-digit years from here on are in the 1900s, as in POSIX.
_YEARS_AHEAD = 20  # A two-digit year that lies further ahead may well be a century earlier.
_BEFORE_PERIOD, _AFTER_PERIOD, _MAX_PERIOD = timedelta(45), timedelta(7), timedelta(366)

TIME = r"(?<![\d:])[0-2]?\d:[0-5]\d(?::[0-5]\d)?(?: ?[AaPp][Mm])?"
_CLOCK = re.compile(
    r"""(?<![\d:]) (?P<hour>[0-2]?\d)
    (?: (?: [:h] | \.(?=\d\d[ ]?(?:[ap]\.?m|uhr)) ) (?P<minute>[0-5]\d)
        (?: :(?P<second>[0-5]\d)(?:\.\d+)? )?
      | (?=[ ]?(?:[ap]\.?m|uhr)\b) )
    (?: [ ]?(?P<half>[ap])\.?m\b\.? )?
    (?: [ ]?(?:z|utc|gmt)?(?:(?<=[ ztc])|(?<=:\d\d:\d\d)|(?<=\.\d{3}))
        (?P<offset>[+-](?:0\d|1[0-4]):?[0-5]\d)\b
      | [ ](?P<zone>[ecmp][sd]t|ces?t|mes?z|bst|ees?t)\b )?""",
    re.VERBOSE,
)
_ZONE_HOURS = {
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
}


def read_date(text: str, is_day_first: bool | None, is_past: bool = False) -> date | None:
    """Reads the first date of a text that has a day, a month and a year.

    With `is_past`, as for a date of birth, a two-digit year is never put in the future.
    """
    for match in _date_matches(fold_case_and_accents(normalise_text(text))):
        readings = _readings(match, is_past)
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if readings:
            if is_day_first is None and match["mark"] != ".":
                raise NotationError(f"{match[0]} could be two dates; give `locale`")
            return readings[is_day_first is not False]
    return None


def find_dates(text: str, with_months: bool = False) -> list[re.Match[str]]:
    """Finds each date of a text, in either order of day and month, but none of bare digits.

    `with_months` also finds a month with only its year. The matches have the text's own offsets.
    """
    letters = (
        text.lower()
        if text.isascii()
        else "".join(fold_case_and_accents(x)[:1] or " " for x in text)
    )
    patterns = (_YEAR_LAST, _YEAR_FIRST, *_dates_with_month_names())
    matches = [x for pattern in patterns for x in pattern.finditer(normalise_chars(letters))]
    matches = list(filter(_readings, matches))
    matches += _MONTH_OF_YEAR.finditer(letters) if with_months else ()
    found: list[re.Match[str]] = []
    for match in sorted(matches, key=lambda match: (match.start(), -match.end())):
        found += [match] * (not found or match.start() >= found[-1].end())
    return found


def read_day_in(text: str, period: DateRange, is_day_first: bool | None) -> date | None:
    """Reads a text that is only a day and a month, as a statement prints them in its period."""
    start, end = period[0] - _BEFORE_PERIOD, period[1] + _AFTER_PERIOD
    if not (match := _yearless().fullmatch(fold_case_and_accents(normalise_text(text)).strip())):
        return None
    mark = match["mark"] or " "
    matches = (
        whole
        for year in range(start.year, end.year + 1)
        for whole in _date_matches(f"{match[0].rstrip('.')}{mark}{year}")
    )
    days = {
        day
        for whole in matches
        for order, day in _readings(whole).items()
        if start <= day <= end and (not match["mark"] or is_day_first in (None, order))
    }
    days = {day for day in days if period[0] <= day <= period[1]} or days
    if len(days) != 1:
        raise NotationError(f"{text} has no year, and the document's other dates do not settle it")
    return days.pop()


def period_of(text: str, is_day_first: bool | None) -> DateRange | None:
    """Gives the span of a document's whole dates, unless that is longer than a year."""
    days = set()
    for match in _date_matches(fold_case_and_accents(text)):
        with suppress(NotationError):
            days.add(read_date(match[0], is_day_first))
    found = sorted(filter(None, days))
    return (found[0], found[-1]) if found and found[-1] - found[0] <= _MAX_PERIOD else None


def has_doubtful_century(text: str, day: date) -> bool:
    """Tells whether a date lies far ahead only because its year has two digits."""
    return day.year > date.today().year + _YEARS_AHEAD and str(day.year) not in text


def read_time(text: str) -> time | None:
    """Reads the first time of day in a text, with its offset from UTC if that is printed."""
    text = fold_case_and_accents(normalise_text(text))
    day = next(_date_matches(text), None)
    rest = f"{text[day.end() :]} {text[: day.start()]}" if day else text
    if not (match := _CLOCK.search(rest)):
        return None
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    zone = None
    if offset := (match["offset"] or "").replace(":", ""):
        shift = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:]))
        zone = timezone(-shift if offset[0] == "-" else shift)
    elif match["zone"]:
        zone = timezone(timedelta(hours=_ZONE_HOURS[match["zone"]]))
    return time(hour, minute, second, tzinfo=zone) if hour < 24 else None


@cache
def month_numbers() -> dict[str, int]:
    """Maps the folded names of months, whole or short, to numbers. Earlier languages win."""
    return _OTHER_MONTH_NAMES | {
        fold_case_and_accents(name).rstrip("."): number
        for language in reversed(_LANGUAGES)
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in Locale(language).months[context][width].items()
    }


@cache
def _yearless() -> re.Pattern[str]:
    month, day = f"(?:{'|'.join(month_numbers())})\\.?", rf"\d\d?(?:{_DAY_SUFFIX}|\.)?"
    return re.compile(rf"\d\d?(?P<mark>[./-])\d\d?\.?|{day}[ -]?{month}|{month}[ -]?{day}")


@cache
def _dates_with_month_names() -> tuple[re.Pattern[str], ...]:
    """Gives the patterns of dates whose month is a word, for folded text."""
    letter = r"[^\W\d_]"
    suffix = rf"(?: ?(?:{_DAY_SUFFIX}))?"
    day = rf"(?P<day>(?<!\d)\d\d?(?!\d)|\b{ORDINAL}){suffix}"
    month = rf"(?<!{letter})(?P<month>{'|'.join(month_numbers())})(?!{letter})"
    gap = rf"(?:[\W_]{{1,8}}+(?:{_DATE_FILLER})\b){{0,4}}[\W_]{{0,8}}+"
    year = f"(?P<year>{_LONG_YEAR})"
    # The year must not be an hour, nor the day of "March 15, 2021".
    is_last = rf"(?![\d:]|{suffix},? \d{{4}})"
    forms = (
        rf"{day}{gap}{month}{gap}{year}",  # the 10th day of January, 2007
        rf"{month}{gap}{day}{gap}{year}",  # Jan. 5th 2020
        rf"{day}[ ./-]{{0,2}}{month}[ .,/'-]{{0,3}}(?P<year>\d\d){is_last}",  # 25DEC18
        rf"{month}[ ./-]{{0,2}}{day}(?:[/-]|,? ?')(?P<year>\d\d){is_last}",  # Dec 25, '18
        rf"(?<!\d)(?P<year>(?:19|20)\d\d)[ ./-]{{0,2}}{month}[ ./-]{{0,2}}{day}{is_last}",
    )
    return tuple(map(re.compile, forms))


def _date_matches(text: str) -> Iterator[re.Match[str]]:
    """Finds dates in the text's order, but eight bare digits last, which may be anything."""
    for patterns in ((_YEAR_LAST, _YEAR_FIRST, *_dates_with_month_names()), _COMPACT_DATES):
        matches = (match for pattern in patterns for match in pattern.finditer(text))
        yield from sorted(matches, key=re.Match.start)


def _readings(match: re.Match[str], is_past: bool = False) -> dict[bool, date]:
    """Gives the real dates that a match could be, by whether the day is taken to come first."""
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    if "first" in match.re.groupindex:
        first, second = int(match["first"]), int(match["second"])
        months_and_days = {True: (second, first), False: (first, second)}
    else:
        month = month_numbers().get(match["month"]) or int(match["month"])
        day = match["day"]
        months_and_days = {True: (month, int(day) if day.isdecimal() else read_spelt(day))}
    readings = {}
    for is_day_first, month_and_day in months_and_days.items():
        with suppress(ValueError):
            found = date(year, *month_and_day)
            is_too_late = is_past and len(match["year"]) == 2 and found > date.today()
            readings[is_day_first] = date(year - 100, *month_and_day) if is_too_late else found
    return readings


def usual_date_order(text: str) -> bool | None:
    """Tells whether a document puts the day first, or returns None if that is unknown.

    A date such as 25/12/2024 proves the order. Without one, dates with full stops suggest day
    first.
    """
    # 1.13.10 is more likely a version than a date.
    matches = [x for x in _YEAR_LAST.finditer(text) if x["mark"] != "." or len(x[0]) >= 8]
    possible = [(match["mark"], list(_readings(match))) for match in matches]
    proven = {orders[0] for _, orders in possible if len(orders) == 1}
    if proven:
        return proven.pop() if len(proven) == 1 else None
    return any(mark == "." and orders for mark, orders in possible) or None
