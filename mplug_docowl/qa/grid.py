"""Defines the grid, which is a table as the rows and columns that plans run over."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from mplug_docowl.qa.candidate import Candidate


@dataclass(eq=False)
class Column:
    headings: tuple[str, ...]
    cells: dict[int, Candidate]  # These are by row, and leave out the totals.
    names_rows: bool = False
    is_printed: bool = True  # It is False for the column that holds each row's section.
    role: str = ""  # This is what arithmetic shows it to be, such as a quantity.

    @cached_property
    def numbers(self) -> dict[int, Decimal]:
        return {row: x.number for row, x in self.cells.items() if x.number is not None}

    @cached_property
    def days(self) -> dict[int, date]:
        return {row: x.day for row, x in self.cells.items() if x.day}

    @property
    def has_numbers(self) -> bool:
        return 2 * len(self.numbers) > len(self.cells)

    @property
    def has_days(self) -> bool:
        return 2 * len(self.days) > len(self.cells)

    @cached_property
    def ranks(self) -> dict[int, Decimal]:
        """Gives the keys by which the rows are ordered: their numbers, or else their days."""
        if self.has_days:
            return {row: Decimal(day.toordinal()) for row, day in self.days.items()}
        return self.numbers if self.has_numbers else {}

    @cached_property
    def rows_by_text(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row, cell in self.cells.items():
            found.setdefault(cell.text, []).append(row)
        return found


class Movements(NamedTuple):
    """A statement's columns for money out and money in, and the two as one signed column."""

    sides: tuple[Column, Column]
    signed: Column


@dataclass(eq=False)
class Grid:
    """A table's entries. In a transposed grid, the printed columns are the rows."""

    columns: list[Column]
    rows: list[int]
    title: tuple[str, ...] = ()
    review: list[str] = field(default_factory=list)  # These say what a sum of it could miss.
    is_transposed: bool = False
    sections: dict[str, list[int]] = field(default_factory=dict)  # These have rows of their own.
    adds_up: bool = False  # A printed total proves that these rows are all of a bill's lines.
    movements: Movements | None = None
