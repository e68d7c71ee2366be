"""Describes a candidate, a column or a condition in numbers that do not depend on the question."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations
from typing import get_args

from mplug_docowl.document.geometry import union
from mplug_docowl.document.notation.currencies import CURRENCY
from mplug_docowl.document.notation.dates import TIME, YEAR
from mplug_docowl.qa.candidate import Candidate, CandidateKind
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.plan import Condition, PartialDate, Relation

_KINDS = (*get_args(CandidateKind), "column", *get_args(Relation))
_SHAPES = tuple(
    map(re.compile, (r"\d", CURRENCY, "%", r"\d[.,]\d\d\b", f"^{YEAR}$", TIME, "@", r"\d{5}", ":$"))
)
_YEAR = re.compile(rf"\b{YEAR}\b")
_NUM_OWN, _MAX_AMOUNTS = 27, 120

NUM_TRAITS = len(_KINDS) + len(_SHAPES) + 8 + _NUM_OWN


def period_of(candidate: Candidate) -> float:
    """Gives the year that a value belongs to, by its headings or its label, or else 0."""
    for text in (*candidate.heading, *candidate.label[:1], *candidate.section[:1]):
        if years := _YEAR.findall(text):
            return float(years[-1])
    return 0.0


class Surroundings:
    """What a candidate is compared with: the other values of its document and of its table."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._counts = Counter(x.text if x.number is None else x.number for x in candidates)
        self._first_page = min((x.regions[0].page for x in candidates), default=1)
        self._lasts = {x.number: x.regions[0] for x in sorted(candidates, key=_place)}
        firsts = [x.regions[0].box for x in candidates if x.regions[0].page == self._first_page]
        self._tops = sorted({round(box[1], 2) for box in firsts})
        self._middle = sum(union(firsts)[::2]) / 2 if firsts else 0.5
        heights = sorted(_height(x) for x in candidates if x.kind in ("line", "labelled", "cell"))
        self._height = heights[len(heights) // 2] if heights else 0.01
        amounts = [x.number for x in candidates if x.number and _SHAPES[3].search(x.text)]
        self._largest = max(amounts, default=None)
        distinct = set(list(dict.fromkeys(map(abs, amounts)))[-_MAX_AMOUNTS:])
        pairs = [pair for pair in combinations(sorted(distinct), 2) if sum(pair) in distinct]
        self._sums = {a + b for a, b in pairs}
        self._smaller, self._larger = ({pair[n] for pair in pairs} for n in (0, 1))
        self._days = [x.day for x in candidates if x.day]
        self._days = [min(self._days), max(self._days)] if self._days else []
        self._extents: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
        for x in candidates:
            if x.cell and x.kind == "cell":
                self._extents[x.cell[0]].append((*x.cell[1:], period_of(x)))
        for table, places in self._extents.items():
            rows, columns, years = zip(*places, strict=True)
            earliest = min(filter(None, years), default=0)
            ends = (min(rows), min(columns), earliest), (max(rows), max(columns), max(years))
            self._extents[table] = list(ends)

    def traits(self, x: Candidate) -> list[float]:
        own: list[float] = []
        if x.regions:
            page, box, _ = x.regions[0]
            size = abs(x.number) if x.number else Decimal()
            own += page == self._first_page, box[0], box[1], box[2]
            own.append(min(_height(x) / max(self._height, 1e-4), 3) / 2 * (x.kind == "line"))
            own.append(math.log(self._counts[x.text if x.number is None else x.number] or 1) / 2)
            own += x.number is not None and x.number == self._largest, x.is_total
            own += (size in each for each in (self._sums, self._smaller, self._larger))
            own += (x.day in self._days[:1], x.day in self._days[1:])
            own += x.is_checked, x.number is not None and self._lasts.get(x.number) == x.regions[0]
            num_above = bisect_left(self._tops, round(box[1], 2))
            own += (page == self._first_page) / (1 + num_above), num_above / (len(self._tops) + 1)
            own.append(abs((box[0] + box[2]) / 2 - self._middle) < 0.05)
            own += (name in (x.neighbours or ()) for name in ("after", "section", "next_section"))
        if x.cell and (ends := self._extents.get(x.cell[0])):
            place = (*x.cell[1:], period_of(x) or -1)
            own += (a == b for end in ends for a, b in zip(place, end, strict=True))
        return _traits(x.kind, x, own)


def column_traits(grid: Grid, column: Column) -> list[float]:
    count, ranks = max(len(column.cells), 1), list(column.ranks.values())
    own = [
        *_grid_traits(grid),
        column.names_rows,
        column.is_printed,
        len(column.cells) / len(grid.rows),
        len(column.rows_by_text) / count,
        len(column.numbers) / count,
        len(column.days) / count,
        bool(ranks) and ranks == sorted(ranks),
        bool(ranks) and ranks == sorted(ranks, reverse=True),
        column is grid.columns[0],
        column is next((x for x in grid.columns[::-1] if x.has_numbers), None),
        sum(x.has_numbers for x in grid.columns) == 1,
        any(cell.is_total for cell in column.cells.values()),
        sum(number < 0 for number in column.numbers.values()) / count,
    ]
    return _traits("column", next(iter(column.cells.values()), None), own)


def condition_traits(condition: Condition) -> list[float]:
    grid, column, count = condition.grid, condition.column, len(condition.rows)
    own = [*_grid_traits(grid), count / len(grid.rows), count == 0, count == 1, count == 2]
    if column:
        limit = condition.limits[0] if condition.limits else None
        own += column.names_rows, column.is_printed, min(len(condition.texts), 4) / 4, limit == 0
        own += map(bool, limit if isinstance(limit, PartialDate) else ())
    sample = next(iter(column.cells.values()), None) if column else None
    return _traits(condition.comparison, sample, own)


def _grid_traits(grid: Grid) -> list[float]:
    return [grid.is_transposed, min(math.log(len(grid.rows)), 4) / 3]


def _place(candidate: Candidate) -> tuple[int, float]:
    return candidate.regions[0].page, candidate.regions[0].box[1]


def _height(candidate: Candidate) -> float:
    _, top, _, bottom = candidate.regions[0].box
    return bottom - top


def _traits(kind: str, sample: Candidate | None, own: list[float]) -> list[float]:
    traits: list[float] = [kind == each for each in _KINDS]
    if sample:
        text, number = sample.text, sample.number
        traits += (pattern.search(text) is not None for pattern in _SHAPES)
        traits += number is not None, number == 0, (number or 0) < 0, sample.day is not None
        traits += min(math.log1p(len(text)) / 4, 1.5), text.isupper(), text.istitle(), not text
    return (
        traits + [0.0] * (NUM_TRAITS - _NUM_OWN - len(traits)) + own + [0.0] * (_NUM_OWN - len(own))
    )
