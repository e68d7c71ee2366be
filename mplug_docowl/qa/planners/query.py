"""Splits a question into words, and reads the numbers and dates that it has."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.dates import YEAR, month_numbers
from mplug_docowl.document.notation.number_words import CARDINALS, ORDINALS
from mplug_docowl.document.notation.numbers import SUFFIX
from mplug_docowl.document.notation.text import fold_case_and_accents
from mplug_docowl.qa.candidate import read_day, read_figure
from mplug_docowl.qa.plan import PartialDate

WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[^\w\s]")
MONTH = "month "  # The key of a month's name is this and its number.

_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_NUMERIC_DATE = re.compile(r"(?<![\d.,])(?:\d{1,4}([/.-])\d\d?\1\d{1,4}|\d\d?/\d\d?)(?![\d/])")
_NUMBER = re.compile(rf"(?<![\w.,/])(?:(?<!\w)-)?[$€£]?\d+(?:[.,]\d+)*{SUFFIX}%?")
_DAY_REACH = 4  # A day's number stands within so many words of its month.
_MAX_LIMITS = 6


class Limit(NamedTuple):
    """A number or a date that a question gives, with its text and the positions of its words."""

    value: Decimal | PartialDate
    text: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Query:
    text: str
    words: list[str]
    num_earlier: int  # So many words at the start belong to an earlier question.
    limits: list[Limit]

    @classmethod
    def of(cls, question: str, notation: Notation, earlier: str = "") -> "Query":
        earlier, question = spaced(earlier), spaced(question)
        text = f"{earlier} {question}".strip()
        matches = list(WORD.finditer(text))
        limits = _dates(text, matches, notation) + _numbers(text, matches, notation)
        return cls(text, [x[0] for x in matches], len(WORD.findall(earlier)), limits[:_MAX_LIMITS])


def spaced(question: str) -> str:
    """Parts the words of a name that is written in camel case."""
    return _CAMEL_CASE.sub(" ", question)


@lru_cache(1 << 14)
def word_key(word: str) -> str:
    """Gives one spelling to the forms of a word, a number or a month."""
    key = fold_case_and_accents(word)
    if key[:1].isdigit():
        return re.sub(r"^0+(?=\d)|[.,]00?$|,(?=\d{3})", "", key)
    if number := CARDINALS.get(key) or ORDINALS.get(key):
        return str(number)
    month = month_numbers().get(key) if len(key) > 2 else None
    return f"{MONTH}{month}" if month else key


def _within(matches: list[re.Match[str]], span: re.Match[str]) -> tuple[int, ...]:
    return tuple(n for n, x in enumerate(matches) if span.start() <= x.start() < span.end())


def _dates(text: str, matches: list[re.Match[str]], notation: Notation) -> list[Limit]:
    found = []
    for match in _NUMERIC_DATE.finditer(text):
        if day := read_day(match[0], "", notation):
            parts = PartialDate(day.year * bool(match[1]), day.month, day.day)
            found.append(Limit(parts, match[0], _within(matches, match)))
    keys = [word_key(match[0]) for match in matches]
    months = {n: int(key[len(MONTH) :]) for n, key in enumerate(keys) if key.startswith(MONTH)}
    years = {n: int(key) for n, key in enumerate(keys) if re.fullmatch(YEAR, key)}
    bare = dict(months)
    for position, key in enumerate(keys):
        nearest = min(months, key=lambda n: abs(n - position), default=None)
        is_day = key.isdecimal() and len(key) < 3 and 0 < int(key) < 32
        if is_day and nearest is not None and abs(nearest - position) <= _DAY_REACH:
            found.append(Limit(PartialDate(0, months[nearest], int(key)), "", (position, nearest)))
            if abs(nearest - position) == 1:
                bare.pop(nearest, None)
    found += (Limit(PartialDate(0, month), "", (n,)) for n, month in bare.items())
    for number, (value, _, words) in enumerate(found):
        after = [n for n in years if 0 < n - max(words) <= 2]
        if after and isinstance(value, PartialDate) and not value.year:
            found[number] = Limit(value._replace(year=years[after[0]]), "", (*words, after[0]))
    taken = {n for limit in found for n in limit.words}
    found += (Limit(PartialDate(year), "", (n,)) for n, year in years.items() if n not in taken)
    return sorted(found, key=lambda limit: limit.words)


def _numbers(text: str, matches: list[re.Match[str]], notation: Notation) -> list[Limit]:
    dated = {n for match in _NUMERIC_DATE.finditer(text) for n in _within(matches, match)}
    found = [
        Limit(value, match[0], words)
        for match in _NUMBER.finditer(text)
        if (value := read_figure(match[0], "", notation)) is not None
        and dated.isdisjoint(words := _within(matches, match))
    ]
    spelt = ((n, x[0]) for n, x in enumerate(matches) if x[0].lower() in CARDINALS)
    found += (Limit(Decimal(CARDINALS[word.lower()]), word, (n,)) for n, word in spelt)
    return sorted(found, key=lambda limit: limit.words)
