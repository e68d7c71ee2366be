"""Defines a plan: one operation over candidates, or over the rows of a grid."""

import operator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.grid import Column, Grid

Operation = Literal[
    # The document does not say.
    "none",
    # These take one candidate: all of it, a phrase of it, or the yes or no that it settles.
    "select",
    "phrase",
    "verify",
    # These take a name of a row or a column, and give its neighbour.
    "after",
    "before",
    "next_section",
    "section",
    # These take two or more candidates.
    "join",
    "sum",
    "mean",
    "difference",
    "ratio",
    "share",
    "change",
    "product",
    "days",
    "larger",
    "smaller",
    "exceeds",
    # These take the rows of a grid that meet the conditions.
    "count",
    "distinct",
    "total",
    "average",
    "median",
    "range",
    "highest",
    "lowest",
    "second_highest",
    "second_lowest",
    "top_group",
    "commonest",
    "first",
    "last",
    "next",
    "previous",
    "list",
]
Relation = Literal["all", "is", "is_not", "=", ">", "<", ">=", "<=", "between"]

_COMPARE = {"=": operator.eq, ">": operator.gt, "<": operator.lt}
_COMPARE |= {">=": operator.ge, "<=": operator.le}


class PartialDate(NamedTuple):
    """A date as a question gives it. A part that it leaves out is 0."""

    year: int = 0
    month: int = 0
    day: int = 0

    def like(self, day: date) -> "PartialDate":
        """Returns those parts of a day that this date has."""
        parts = zip(self, (day.year, day.month, day.day), strict=True)
        return PartialDate(*(theirs if own else 0 for own, theirs in parts))


@dataclass(frozen=True, eq=False)
class Condition:
    """A filter of a grid's rows. `is` and `is_not` take texts, and the others take limits."""

    grid: Grid
    comparison: Relation = "all"
    column: Column | None = None
    texts: tuple[str, ...] = ()
    limits: tuple[Decimal | PartialDate, ...] = ()

    @cached_property
    def rows(self) -> frozenset[int]:
        if self.column is None:
            return frozenset(self.grid.rows)
        if self.comparison in ("is", "is_not"):
            found = frozenset(row for x in self.texts for row in self.column.rows_by_text[x])
            return found if self.comparison == "is" else frozenset(self.grid.rows) - found
        signs = (">=", "<=") if self.comparison == "between" else (self.comparison,)
        rows = frozenset(self.grid.rows)
        for sign, limit in zip(signs, self.limits, strict=True):
            holds = _COMPARE[sign]
            if isinstance(limit, PartialDate):
                rows &= {n for n, x in self.column.days.items() if holds(limit.like(x), limit)}
            else:
                rows &= {n for n, x in self.column.numbers.items() if holds(x, limit)}
        return rows


@dataclass(frozen=True)
class Plan:
    """An operation and its arguments.

    Over a grid, `measure` is the column that is added up or ranked, and `output` is the column
    whose cell is the answer.
    """

    operation: Operation
    operands: tuple[Candidate, ...] = ()
    conditions: tuple[Condition, ...] = ()
    measure: Column | None = None
    output: Column | None = None

    @property
    def rows(self) -> list[int]:
        return sorted(frozenset.intersection(*(x.rows for x in self.conditions)))
