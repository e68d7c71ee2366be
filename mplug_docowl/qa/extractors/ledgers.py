"""Finds a statement's running balance, and makes one signed amount of its money out and in."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, islice, pairwise, permutations

from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.grid import Column, Movements
from mplug_docowl.qa.totals import Figures

# Without a balance, only the headings can tell which side is which.
_OUT = re.compile(r"(?i)\b(?:debits?|withdraw\w+|out|soll|débit|debe|dare|af)\b")
_IN = re.compile(r"(?i)\b(?:credits?|deposits?|in|haben|crédit|haber|avere|bij)\b")
_ROWS_TRIED, _MAX_COLUMNS = 50, 6
_MOST_STEPS = 0.7  # OCR may have misread the others.


class Ledger:
    """A table that is no statement has no balance, and no movements."""

    def __init__(self, rows: dict[int, list[Candidate]]) -> None:
        self._rows = rows
        self._sample = list(map(_figures, islice(rows.values(), _ROWS_TRIED)))
        self._balance, self._moved = _running_balance(self._sample)
        self.has_balance = bool(self._moved)

    def is_balance_only(self, row: int) -> bool:
        figures = _figures(self._rows[row]) if self.has_balance else {}
        return self._balance in figures and not any(n in figures for n in self._moved)

    def movements(self, columns: dict[int, Column]) -> Movements | None:
        sides = _by_headings(columns) or self._by_balance()
        if not sides or not all(n in columns for n in sides):
            return None
        out, into = (columns[n] for n in sides)
        cells = {}
        for row in sorted({*out.cells, *into.cells}):
            moved = [(x, value) for x in (out, into) if (value := x.numbers.get(row))]
            for side, value in moved * (len(moved) == 1):
                value = -abs(value) if side is out else value
                cells[row] = replace(side.cells[row], number=value, stored=f"{value:f}")
        return Movements((out, into), Column(("Amount",), cells))

    def _by_balance(self) -> tuple[int, int] | None:
        """Tells money out from money in by which of the two makes the balance fall."""
        for out, into in permutations(self._moved, 2):
            for steps in _steps(self._sample, self._balance):
                if _mostly([x == _size(y, into) - _size(y, out) for x, y in steps]):
                    return out, into
        return None


def _figures(cells: list[Candidate]) -> Figures:
    return {x.cell[2]: x.number for x in cells if x.cell and x.number is not None and x.unit != "%"}


def _size(row: Figures, column: int) -> Decimal:
    return abs(row.get(column, Decimal()))


def _steps(rows: list[Figures], balance: int) -> list[list[tuple[Decimal, Figures]]]:
    """Pairs each row with the change of balance, with the oldest first and with the newest."""
    kept = [row for row in rows if balance in row]
    return [[(b[balance] - a[balance], b) for a, b in pairwise(x)] for x in (kept, kept[::-1])]


def _mostly(holds: list[bool]) -> bool:
    return sum(holds) > max(2, _MOST_STEPS * len(holds))


def _running_balance(rows: list[Figures]) -> tuple[int, tuple[int, ...]]:
    """Finds a column that changes by the figure in one or two columns before it, and those."""
    columns = sorted({column for row in rows for column in row})[-_MAX_COLUMNS:]
    for count in (2, 1):
        for *moved, balance in combinations(columns, count + 1):
            for steps in _steps(rows, balance):
                sizes = [[abs(row[n]) for n in moved if row.get(n)] for _, row in steps]
                is_money = any(change % 1 or row[balance] > 99 for change, row in steps)
                holds = [[abs(x)] == size for (x, _), size in zip(steps, sizes, strict=True)]
                if is_money and _mostly(holds):
                    return balance, tuple(moved)
    return -1, ()


def _by_headings(columns: dict[int, Column]) -> tuple[int, int] | None:
    headings = {n: " ".join(x.headings) for n, x in columns.items() if x.has_numbers}
    outs, ins = ([n for n, x in headings.items() if side.search(x)] for side in (_OUT, _IN))
    is_pair = len(outs) == len(ins) == 1 and abs(outs[0] - ins[0]) == 1
    return (outs[0], ins[0]) if is_pair else None
