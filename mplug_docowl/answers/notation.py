"""Numbers and dates as documents print them.

A value's own form decides how it is read. Where that leaves two readings, as in `1.234` and
`01/02/2024`, the document's other values decide, and then the locale.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.numbers import list_currencies

_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt", "sv", "da", "nb", "pl", "cs", "fi", "ru")
_OTHER_MONTH_NAMES = {"janner": 1, "febr": 2, "mrz": 3, "sept": 9, "setiembre": 9}
_ENGLISH = re.compile(r"[$£]|\b(?:the|and|of|by|are|with|amount|due|invoice)\b", re.IGNORECASE)
_FOREIGN = re.compile(r"\b(?:und|der|die|les|des|del|los|het|een|di|de|la)\b")
_LOCAL_CURRENCIES = ("kr", "Kr", "zł", "Kč", "Ft", "lei", "Fr", "Rs", "RM", "Rp")
_SPELT_AMOUNT = (
    r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred"
    "|(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty))"
    r"(?:\s(?:thousand|million|dollars|euros?|pounds|per ?cent))*"
)
_ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth"),
    *("seventeenth", "eighteenth", "nineteenth", "twentieth"),
)
_SPELT_DAYS = {
    **{name: day for day, name in enumerate(_ORDINALS, 1)},
    **{f"twenty{name}": day for day, name in enumerate(_ORDINALS[:9], 21)},
    "thirtieth": 30,
    "thirtyfirst": 31,
}
_DAY_SUFFIX = "st|nd|rd|th|er|e|o"
_DATE_FILLER = "day|of|in|the|year|a\\.d|de|del|dias?|do|mes|ano"

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\xa0\u2007\u2009\u202f", " ")
    | dict.fromkeys("\u2019\u02bc", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\uff0d", "-")
    | dict.fromkeys("\u200e\u200f\u061c", "")  # marks of direction
)
_NUMBER = re.compile(
    r"""\d{1,3} (?:[ ]\d{3})+ (?:[.,]\d+)? (?!\d)    # 1 234,50
      | (?:(?<![\w.,])[.,])? \d+ (?:[.,]\d+)*        # 1.234,50 or .5, but not the stop of Rs.500
    """,
    re.VERBOSE,
)
# With a mark in it, and no part of a date, a range or a code.
_LONE_NUMBER = re.compile(r"(?<![\w.,/])(?<!\d-)\d++(?:[.,]\d++)++(?![\w/]|-\w)")
_CLAUSE_NUMBER = re.compile(r"^\d\d?\.\d(?=\.? +[^\W\d])", re.MULTILINE)
_MAX_NUMBER_CHARS = 30
_SIGN_REACH_CHARS = 60

_LONG_YEAR = r"[1-9]\d{3}(?=\D|$|\d\d:\d\d)"  # OCR may join a time to it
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
_CENTURY_PIVOT = 69  # as in POSIX


class Unclear(ValueError):
    """A text that has two readings, and nothing to say which is meant."""


@dataclass(frozen=True)
class Notation:
    """How a document writes its values, as far as that is known."""

    decimal_mark: str | None = None
    is_day_first: bool | None = None
    is_english: bool = False  # then 1,234 is no fraction

    @classmethod
    def of(cls, text: str, locale: str | None = None) -> "Notation":
        """The document's own plain cases decide, and then the locale."""
        text = _plain(text)
        mark, is_day_first = _usual_decimal_mark(text), _usual_date_order(text)
        if locale:
            known = Locale.parse(locale.replace("-", "_"))
            mark = mark or known.number_symbols["latn"]["decimal"]
            if is_day_first is None:
                pattern = known.date_formats["long"].pattern  # Sweden's short one is 2024-02-01
                is_day_first = pattern.find("d") < pattern.find("M")
        is_english = len(_ENGLISH.findall(text)) > 3 * len(_FOREIGN.findall(text))
        return cls(mark, is_day_first, is_english)

    def number(self, text: str) -> Decimal | None:
        """The first in the text. A minus may stand before it or after it, or be brackets."""
        text = _plain(text)
        match = _NUMBER.search(text)
        if not match or len(match[0]) > _MAX_NUMBER_CHARS:
            return None
        digits = match[0]
        mark = _decimal_mark(digits)
        if mark is None and re.fullmatch(r"\d+[.,]\d{3}", digits):
            mark = self.decimal_mark or ("." if self.is_english and "," in digits else None)
            if mark is None:
                raise Unclear(f"{digits} could be a fraction or thousands; give `locale`")
        elif mark is None and re.search("[.,]", digits):  # a date, or a clause's number
            return None
        mark = mark or "."
        value = Decimal("".join(x for x in digits if x.isdecimal() or x == mark).replace(mark, "."))
        before, after = text[: match.start()], text[match.end() :]
        is_negative = _is_negative(before[-_SIGN_REACH_CHARS:], after[:_SIGN_REACH_CHARS])
        return value.copy_negate() if is_negative and value else value

    def date(self, text: str) -> date | None:
        """The first in the text. It needs a day, a month and a year."""
        for match in _date_matches(_folded(_plain(text))):
            readings = _readings(match)
            if len(set(readings.values())) == 1:
                return readings.popitem()[1]
            if readings:
                if self.is_day_first is None and match["mark"] != ".":
                    raise Unclear(f"{match[0]} could be two dates; give `locale`")
                return readings[self.is_day_first is not False]
        return None


@cache
def month_numbers() -> dict[str, int]:
    """By name, whole or short, in lower case and without accents. Earlier languages win."""
    return _OTHER_MONTH_NAMES | {
        _folded(name).rstrip("."): number
        for language in reversed(_LANGUAGES)
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in Locale(language).months[context][width].items()
    }


def _plain(text: str) -> str:
    """With one kind of space and of minus, and without the Swiss apostrophes of 1'234."""
    return re.sub(r"(?<=\d)'(?=\d{3}(?!\d))", "", text.translate(_TYPOGRAPHY))


def _decimal_mark(digits: str) -> str | None:
    """The one that a number's own form shows it to use."""
    for mark, other in (".,", ",."):
        # Groups of two are India's, as in 12,34,567.
        grouped = rf"[1-9]\d{{0,2}}(?:[{other} ]\d{{2,3}})*[{other} ]\d{{3}}"
        whole, has_mark, fraction = digits.partition(mark)
        if not has_mark:  # 1,234,567
            shows_it = digits.count(other) > 1 and bool(re.fullmatch(grouped, digits))
        elif re.fullmatch(r"[1-9]\d{0,2}", whole):  # 12.50, but not 1.234
            shows_it = fraction.isdecimal() and len(fraction) != 3
        else:  # 0.125, 1234.567 and 1,234.567
            shows_it = fraction.isdecimal() and bool(re.fullmatch(rf"\d*|{grouped}", whole))
        if shows_it:
            return mark
    return None


def _usual_decimal_mark(text: str) -> str | None:
    """It needs a clear majority, since a time or a version may look like a fraction."""
    votes = Counter(map(_decimal_mark, _LONE_NUMBER.findall(_CLAUSE_NUMBER.sub("", text))))
    return next((mark for mark, other in (".,", ",.") if votes[mark] > 2 * votes[other]), None)


@cache
def _currency() -> str:
    """A pattern for a sign, as in € and US$, or a code."""
    names = "|".join([*sorted(list_currencies()), *_LOCAL_CURRENCIES])
    return rf"(?:[A-Z]{{0,3}}[$¢£¥\u20a0-\u20cf][A-Z]{{0,3}}|(?:{names})\.?)"


def _is_negative(before: str, after: str) -> bool:
    """By the text on each side of a number's digits."""
    # Without its currency or unit, a number stands right beside its sign.
    before = re.sub(rf"(?<![^\W\d]){_currency()} *|(?<=-)[A-Z]{{1,3}} *$", "", before)
    after = re.sub(rf"(?: *{_currency()}| *%|(?:^| )[A-Z]{{1,3}}|^(?:k|m|bn|x))(?!\w)", "", after)
    if re.search(r"\( *$", before) and re.match(r" *\)", after):
        # A contract repeats in brackets what it has spelt out: "thirty (30) days".
        return not re.search(rf"{_SPELT_AMOUNT} *\( *$", before, re.IGNORECASE)
    is_dash = re.search(r"\w-$|\w *- +$|-- *$", before)  # INV-417, Total - 12, Total ---12
    is_minus_before = re.search(r"- *$", before) and not is_dash
    return bool(is_minus_before or re.fullmatch(r" ?-[\s.,;*]*", after))


def _folded(text: str) -> str:
    """In lower case, and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(x for x in letters if not unicodedata.combining(x))


@cache
def _dates_with_month_names() -> tuple[re.Pattern[str], ...]:
    """Patterns for folded text."""
    letter = r"[^\W\d_]"
    suffix = rf"(?: ?(?:{_DAY_SUFFIX}))?"
    spelt_day = rf"\b(?:(?:twenty|thirty)[ -]?)?(?:{'|'.join(_ORDINALS)}|thirtieth)"
    day = rf"(?P<day>(?<!\d)\d\d?(?!\d)|{spelt_day}){suffix}"
    month = rf"(?<!{letter})(?P<month>{'|'.join(month_numbers())})(?!{letter})"
    gap = rf"(?:[\W_]{{1,8}}+(?:{_DATE_FILLER})\b){{0,4}}[\W_]{{0,8}}+"
    year = f"(?P<year>{_LONG_YEAR})"
    is_last = rf"(?![\d:]|{suffix},? \d{{4}})"  # not an hour, nor the day of "March 15, 2021"
    forms = (
        rf"{day}{gap}{month}{gap}{year}",  # the 10th day of January, 2007
        rf"{month}{gap}{day}{gap}{year}",  # Jan. 5th 2020
        rf"{day}[ ./-]{{0,2}}{month}[ .,/'-]{{0,3}}(?P<year>\d\d){is_last}",  # 25DEC18
        rf"{month}[ ./-]{{0,2}}{day}(?:[/-]|,? ?')(?P<year>\d\d){is_last}",  # Dec 25, '18
        rf"(?<!\d)(?P<year>(?:19|20)\d\d)[ ./-]{{0,2}}{month}[ ./-]{{0,2}}{day}{is_last}",
    )
    return tuple(map(re.compile, forms))


def _date_matches(text: str) -> Iterator[re.Match[str]]:
    """In the text's order. Eight bare digits come last, as they may well be something else."""
    for patterns in ((_YEAR_LAST, _YEAR_FIRST, *_dates_with_month_names()), _COMPACT_DATES):
        matches = (match for pattern in patterns for match in pattern.finditer(text))
        yield from sorted(matches, key=re.Match.start)


def _readings(match: re.Match[str]) -> dict[bool, date]:
    """The real dates that it could be, by whether the day is taken to come first."""
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    if "first" in match.re.groupindex:
        first, second = int(match["first"]), int(match["second"])
        months_and_days = {True: (second, first), False: (first, second)}
    else:
        month = month_numbers().get(match["month"]) or int(match["month"])
        day = re.sub("[ -]", "", match["day"])
        months_and_days = {True: (month, int(day) if day.isdecimal() else _SPELT_DAYS.get(day, 0))}
    readings = {}
    for is_day_first, month_and_day in months_and_days.items():
        with suppress(ValueError):
            readings[is_day_first] = date(year, *month_and_day)
    return readings


def _usual_date_order(text: str) -> bool | None:
    """Whether the day comes first. Failing a date such as 25/12, stops suggest that it does."""
    # 1.13.10 is more likely a version than a date.
    matches = [x for x in _YEAR_LAST.finditer(text) if x["mark"] != "." or len(x[0]) >= 8]
    possible = [(match["mark"], list(_readings(match))) for match in matches]
    proven = {orders[0] for _, orders in possible if len(orders) == 1}
    if proven:
        return proven.pop() if len(proven) == 1 else None
    return any(mark == "." and orders for mark, orders in possible) or None
