"""The cells that a question's words point to."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz, process

from mplug_docowl.answers.lookup.facts import Entry, Facts, Name
from mplug_docowl.answers.lookup.wording import ALIKE, FILLER, PERIOD, TOTAL
from mplug_docowl.structure import Cell

Weights = Mapping[str, float]

_ALIKE, _ASIDE, _UNASKED = (
    0.7,
    0.75,
    0.45,
)  # a synonym's worth, a section's, and a spare word's cost
_AROUND = 0.5  # the worth of a word that only the text around a table has
_MAX_ROWS = 10


@dataclass(frozen=True)
class Pick:
    facts: Facts
    row: Entry
    column: Name
    cell: Cell
    score: float

    @property
    def terms(self) -> frozenset[str]:
        return self.row.terms | self.column.terms


class Matcher:
    """A word counts for more the fewer rows have it."""

    def __init__(self, tables: Sequence[Facts]) -> None:
        self.tables = tables
        names = [name for facts in tables for name in (*facts.rows, *facts.columns.values())]
        self._counts = Counter(term for name in names for term in name.own)
        self._names, self._num_names = names, len(names)
        self._known = sorted({term for name in names for term in name.terms if term.isalpha()})

    def spelt(self, terms: Iterable[str]) -> list[str]:
        """As the tables have them, if OCR or the asker has slipped by a letter."""

        def nearest(term: str) -> str:
            may_slip = len(term) > 5 and term.isalpha() and term not in FILLER
            hit = may_slip and process.extractOne(
                term, self._known, scorer=fuzz.ratio, score_cutoff=88
            )
            return hit[0] if hit else term

        return list(map(nearest, terms))

    def names_any(self, terms: set[str]) -> bool:
        """Whether these words are most of some row's or column's name."""
        return bool(terms) and any(self.share_named(name, terms) >= 0.6 for name in self._names)

    def weight(self, term: str) -> float:
        rarity = math.log((self._num_names + 1) / (self._counts[term] or 1))
        return (1 + rarity / math.log(self._num_names + 2)) * (0.4 if term in FILLER else 1)

    def weights(self, terms: Iterable[str], borrowed: Iterable[str] = ()) -> dict[str, float]:
        """`borrowed` words decide only what the question's own leave open."""
        return {x: 0.6 * self.weight(x) for x in borrowed} | {x: self.weight(x) for x in terms}

    def score(
        self, name: Name, asked: Weights, order: Sequence[str] = (), cost: float = _UNASKED
    ) -> float:
        found = sum(
            weight * max(_credit(term, name.own), _ASIDE * _credit(term, name.asides))
            for term, weight in asked.items()
        )
        spare = sorted((self.weight(x) for x in name.own if not _credit(x, asked)), reverse=True)
        in_order = len(set(pairwise(order)) & set(pairwise(name.order)))
        return found + 0.2 * in_order - cost * sum(x / n for n, x in enumerate(spare, 1))

    def picks(self, asked: Weights, order: Sequence[str] = ()) -> list[Pick]:
        """Best first. A word that a column's heading has does not count for the row as well."""
        picks = []
        for facts in self.tables:
            rows = sorted(facts.rows, key=lambda row: -self.score(row, asked, order))
            for row in [row for row in rows if row.cells][:_MAX_ROWS]:
                for number, cell in row.cells.items():
                    column = facts.columns.get(number) or Name(None, frozenset())
                    rest = {x: w for x, w in asked.items() if x not in column.terms or x in row.own}
                    top = {
                        x: w for x, w in asked.items() if x not in row.own or PERIOD.fullmatch(x)
                    }
                    score = self.score(row, rest, order) + self.score(column, top, order, 0.02)
                    rest = {x: w for x, w in rest.items() if not _credit(x, row.terms)}
                    score += _AROUND * sum(
                        w for x, w in rest.items() if x in facts.context | facts.corner
                    )
                    score += 0.3 * bool(column.own) * (column.own <= TOTAL)  # when none is named
                    picks.append(Pick(facts, row, column, cell, score))
        return sorted(picks, key=lambda pick: -round(pick.score, 1))

    def share_named(self, name: Name, asked: Iterable[str]) -> float:
        """How much of a name the question has."""
        terms = set(asked)
        total = sum(map(self.weight, name.own))
        return sum(self.weight(x) * _credit(x, terms) for x in name.own) / (total or 1)


def _credit(term: str, terms: frozenset[str] | set[str] | Weights) -> float:
    return 1 if term in terms else _ALIKE * any(x in terms for x in ALIKE.get(term, ()))


def unexplained(asked: Iterable[str], facts: Facts, *known: frozenset[str]) -> set[str]:
    """The question's words that neither these nor the table's surroundings account for."""
    named = FILLER.union(facts.corner, *known)
    return {
        term
        for term in asked
        if not _credit(term, named) and (PERIOD.fullmatch(term) or not _credit(term, facts.context))
    }
