"""Defines a candidate: something printed that could answer a question, with its context."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import groupby
from typing import Literal, NamedTuple

from mplug_docowl.document.geometry import union
from mplug_docowl.document.lexicon import is_numeric
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.currencies import CURRENCY
from mplug_docowl.document.notation.dates import DATE_OR_RANGE, read_day_in
from mplug_docowl.document.notation.numbers import SUFFIX
from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.document.structure import Box
from mplug_docowl.retrieval.sentences import PageWord

CandidateKind = Literal[
    "cell", "heading", "labelled", "line", "lines", "span", "sentence", "list", "tick", "literal"
]

CENTS = re.compile(r"\d[.,]\d\d(?!\d)")
# OCR takes a faint decimal point for a space. No notation ends in a group of two digits.
LOST_POINT = re.compile(r"-?\d{1,6} \d\d")

_MEASURED = re.compile(
    rf"[-(]?(?:{CURRENCY} ?)?-?\d[\d.,]*{SUFFIX}\)?(?:[ /]?[^\d\s]{{1,10}}){{0,2}}", re.IGNORECASE
)
_MAY_BE_DAY = re.compile(r"\d[./-] ?\d|\d\W{0,3}[^\W\d_]{2}|[^\W\d_]{3}\W{0,2}\d")
_MAX_DAY_CHARS = 40
# Days that have no year are put in a leap year, which is enough to order and filter them.
_ANY_YEAR = date(2000, 2, 16), date(2000, 12, 24)


class Region(NamedTuple):
    """A box on a page, with the text that is cited for it."""

    page: int
    box: Box
    text: str


@dataclass(slots=True, eq=False)
class Candidate:
    """A value, its place, and the texts around it. In each tuple the nearest text comes first."""

    kind: CandidateKind
    text: str
    regions: tuple[Region, ...]
    label: tuple[str, ...] = ()  # This is its label, its row's name, or the words before it.
    heading: tuple[str, ...] = ()  # These are its column's headings, or the text above it.
    section: tuple[str, ...] = ()  # This names its group of rows or lines, or is its sentence.
    beside: tuple[str, ...] = ()  # This is the rest of its row, or what follows it.
    title: tuple[str, ...] = ()  # This is its table's caption, or the heading over it.
    number: Decimal | None = None
    day: date | None = None
    unit: str = ""
    stored: str = ""  # This means the same as `Cell.stored`.
    cell: tuple[int, int, int] | None = None  # These are its table, its row and its column.
    is_total: bool = False
    # The name of a row or a column has those around it, by the operation that gives each.
    neighbours: "dict[str, Candidate] | None" = None
    whole: "Candidate | None" = None  # A span is a part of this.
    is_checked: bool = False  # A sum, a product or a check digit bears it out.
    doubt: str = ""  # This names a check that it fails.
    words: tuple[PageWord, ...] = ()  # If they are known, `text` is these, joined by spaces.

    @property
    def statement(self) -> str:
        """Gives a value with the texts that name it, to be read as a sentence is."""
        if self.kind in ("sentence", "span") and self.text in (cited := self.regions[0].text):
            return cited
        names = " ".join((*self.label[:1], *self.heading[: self.kind == "cell" or not self.label]))
        return f"{names}: {self.text}" if names else self.text

    def typed(self, notation: Notation) -> "Candidate":
        """Fills in the number or the day that the whole text stands for."""
        if not self.stored and LOST_POINT.fullmatch(self.text):
            self.stored = self.text.replace(" ", ".")
        if self.stored or any(map(str.isdigit, self.text)):
            self.number = read_figure(self.text, self.stored, notation)
            if self.number is None or not is_numeric(self.text):
                self.day = read_day(self.text, self.stored, notation)
                self.number = None if self.day else self.number
        return self

    def part(self, start: int, end: int) -> "Candidate":
        """Returns a stretch of the text as a span, which is boxed by its own words if it can be."""
        held, offset = [], 0
        for page, word in self.words:
            if offset < end and offset + len(word.text) > start:
                held.append((page, word.box))
            offset += len(word.text) + 1
        cited = self.regions[0].text
        regions = tuple(
            Region(page, union(box for _, box in boxes), cited)
            for page, boxes in groupby(held, lambda pair: pair[0])
        )
        text, label = self.text[start:end], self.label * (self.kind != "sentence")
        return Candidate("span", text, regions or self.regions, label, title=self.title, whole=self)


def read_figure(text: str, stored: str, notation: Notation) -> Decimal | None:
    """Reads a text that is one figure. Where nothing settles 1.234, it is taken for thousands."""
    if stored:
        return notation.number(text, stored)
    if not (is_numeric(text) or _MEASURED.fullmatch(text)) or DATE_OR_RANGE.search(text):
        return None
    with suppress(NotationError):
        return notation.number(text)
    with suppress(NotationError):
        return replace(notation, decimal_mark="," if "." in text else ".").number(text)
    return None


def read_day(text: str, stored: str, notation: Notation) -> date | None:
    """Reads a text that is one day. Where nothing settles 01/02/2024, the month comes first."""
    if not stored and (len(text) > _MAX_DAY_CHARS or not _MAY_BE_DAY.search(text)):
        return None
    with suppress(NotationError):
        if day := notation.date(text, stored):
            return day
    is_day_first = "." in text if notation.is_day_first is None else notation.is_day_first
    with suppress(NotationError):
        settled = Notation(is_day_first=is_day_first)
        return settled.date(text) or read_day_in(text, _ANY_YEAR, is_day_first)
    return None
