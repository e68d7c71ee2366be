"""A question, read against some tables, and what can come of that."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.facts import Facts
from mplug_docowl.answers.lookup.matching import Matcher, Pick, unexplained
from mplug_docowl.answers.notation import Notation
from mplug_docowl.documents.lexicon import is_numeric
from mplug_docowl.protocol import Basis
from mplug_docowl.structure import Cell

_MAX_UNEXPLAINED = 0.3  # of the question's weight
_MIN_NAMED = 0.4  # of a row's name


@dataclass
class Result:
    answer: str
    basis: Basis
    cells: list[Cell]
    calculation: str = ""
    review: list[str] = field(default_factory=list)
    is_whole: bool = True  # the table accounts for every word of the question


class Asking:
    def __init__(self, text: str, matcher: Matcher, notation: Notation) -> None:
        self.text, self.matcher, self._notation = text, matcher, notation
        self.terms = self.terms_of(text)

    def reworded(self, text: str) -> "Asking":
        return Asking(text, self.matcher, self._notation)

    def terms_of(self, text: str) -> list[str]:
        return self.matcher.spelt(wording.words(text))

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.terms)

    def says(self, pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", self.text, re.IGNORECASE) is not None

    def number(self, cell: Cell) -> Decimal | None:
        """Not a date or a range. Raises `Unclear`."""
        if not is_numeric(cell.text) or re.search(r"\d[-/:\u2013]\d", cell.text):
            return None
        return self._notation.number(cell.text)

    def left_over(self, facts: Facts, *known: frozenset[str]) -> set[str]:
        kind = re.match(
            r"\W*(?:in )?which ((?:\w+ ){1,2}?)(?:ha[sd]|is|was|\w+ed|of|in)\b",
            self.text,
            re.IGNORECASE,
        )
        return unexplained(
            self.terms, facts, frozenset(self.terms_of(kind[1] if kind else "")), *known
        )

    def is_explained(self, left_over: Iterable[str], is_strict: bool = True) -> bool:
        """A stray word is let pass, but never a number, or one that names something else there."""
        words, weight = set(left_over), self.matcher.weight
        if not all(map(str.isalpha, words)) or (is_strict and self.matcher.names_any(words)):
            return False
        return sum(map(weight, words)) <= _MAX_UNEXPLAINED * sum(map(weight, set(self.terms)))

    def names(self, pick: Pick) -> bool:
        """Whether it has enough of the row's name, or the start of a long one."""
        start = pick.row.order[:3]
        is_begun = len(start) == 3 and set(start) <= set(self.terms)
        return is_begun or self.matcher.share_named(pick.row, self.terms) >= _MIN_NAMED
