"""Turns a table into cells that know their row and column, and into grids."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from mplug_docowl.document.lexicon import CODE, NO_VALUE, is_numeric
from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.dates import PERIOD
from mplug_docowl.document.structure import Cell, Page, Table
from mplug_docowl.qa.candidate import Candidate, Region, read_day
from mplug_docowl.qa.checks import check_products
from mplug_docowl.qa.extractors.bills import bill_of
from mplug_docowl.qa.extractors.ledgers import Ledger
from mplug_docowl.qa.extractors.outline import RowOutline, link
from mplug_docowl.qa.grid import Column, Grid
from mplug_docowl.qa.table_values import Units, errors_in

_MAX_NAMING_COLUMN, _MAX_HEADING_ROWS, _ROWS_SAMPLED = 3, 4, 60
_MAX_TRANSPOSED_ROWS, _MAX_COLUMN_TEXTS = 60, 40
_MAX_INTRODUCTION_CHARS = 200
_NOTE_MARK = re.compile(r"(?<=[^\W\d])(?:[⁰¹²³⁴-⁹]+| ?\(\d\))$")


class TableCandidates:
    """`rows` and `headings` hold a table's candidates, and `grids` its one or two orientations."""

    def __init__(
        self, table: Table, number: int, page: Page, notation: Notation, is_price_list: bool = False
    ) -> None:
        self._table = table = table if is_price_list else _with_headings(table)
        self._number, self._notation = number, notation
        self._stacks: dict[int, list[Cell]] = defaultdict(list)  # The nearest heading is first.
        self._body: dict[int, dict[int, Cell]] = defaultdict(dict)
        for cell in table.cells:
            if cell.row < table.num_heading_rows:
                for column in range(cell.column, cell.column + cell.column_span):
                    self._stacks[column].insert(0, cell)
            else:
                span = 1 if is_numeric(cell.text) and cell.column else cell.row_span
                for row in range(cell.row, cell.row + span):
                    self._body[row][cell.column] = cell
        self._body = {row: dict(sorted(x.items())) for row, x in sorted(self._body.items())}
        self._stub = _naming_column(list(self._body.values())[:_ROWS_SAMPLED], notation)
        corner = _texts(self._stacks[self._stub])
        introduction = _introduction(page, table)
        self._title = tuple(filter(None, (table.caption, *corner, introduction, table.unit)))
        self._units = Units(table)
        self.rows = {row: self._row(row, cells) for row, cells in self._body.items()}
        self._outline = RowOutline(self.rows, self._stub, set(table.section_rows))
        self._headings = {x: self._heading(x) for stack in self._stacks.values() for x in stack}
        self.headings = list(self._headings.values())
        for row in range(table.num_heading_rows):
            own = sorted((x for x in self._headings if x.row == row), key=lambda x: x.column)
            link([self._headings[cell] for cell in own])
        self.grids = self._grids(is_price_list)

    def _row(self, row: int, cells: dict[int, Cell]) -> list[Candidate]:
        is_headed = bool(self._table.num_heading_rows)
        names = [cells[n] for n in (self._stub, self._stub + 1) if n in cells]
        names = names[:1] + [x for x in names[1:] if _is_worded(x) and not self._stacks[x.column]]
        beside, found, left = _texts(list(cells.values())), [], list[Cell]()
        for column, cell in cells.items():
            if is_headed:
                label = _texts([name for name in names[::-1] if name is not cell])
                heading = _texts(self._stacks[column])
            else:  # It may be a form, whose labels stand anywhere.
                label = _texts(list(dict.fromkeys(left[-1:] + left[:1])))
                over = (self._body.get(n, {}).get(column) for n in (row - 1, 0) if n < row)
                heading = _texts([x for x in dict.fromkeys(over) if x and not _is_figure(x)])
            candidate = self._candidate(cell, row)
            candidate.label, candidate.heading, candidate.beside = label, heading, beside
            candidate.unit = self._units.of(cell) if candidate.number is not None else ""
            found.append(candidate)
            left += [cell] * _is_worded(cell)
        return found

    def _candidate(self, cell: Cell, row: int) -> Candidate:
        return Candidate(
            "cell",
            _text(cell),
            (Region(cell.page, cell.box, cell.text),),
            title=self._title,
            stored=cell.stored,
            cell=(self._number, row, cell.column),
        ).typed(self._notation)

    def _heading(self, cell: Cell) -> Candidate:
        stack = self._stacks[cell.column]
        columns = range(cell.column, cell.column + cell.column_span)
        rows = list(self._body.values())[:_MAX_COLUMN_TEXTS]
        candidate = self._candidate(cell, cell.row)
        candidate.kind, candidate.heading = "heading", _texts(stack[stack.index(cell) + 1 :])
        candidate.beside = _texts([row[n] for row in rows for n in columns if n in row])
        return candidate

    def _grids(self, is_price_list: bool) -> list[Grid]:
        ledger, entries = Ledger(self.rows), self._outline.entries
        review = [*self._table.review, *self._outline.doubts, *errors_in(self._table.cells)]
        if bill := not ledger.has_balance and bill_of(self.rows, entries, is_price_list):
            entries, review = bill.entries, [*bill.review, *review]
            review = [x for x in review if not (bill.adds_up and x in self._outline.doubts)]
        entries = [row for row in entries if not ledger.is_balance_only(row)]
        cells: dict[int, dict[int, Candidate]] = defaultdict(dict)
        for row in entries:
            for candidate in self.rows[row]:
                cells[_column_of(candidate)][row] = candidate
        if len(entries) < 2 - bool(self._table.num_heading_rows):
            return []
        kept = set(entries)
        columns = {n: Column(_texts(self._stacks[n]), cells[n], n == self._stub) for n in cells}
        named = {row: x for row, x in self._outline.sections.items() if row in kept}
        sections = Column((), named, is_printed=False)
        listed = [columns[n] for n in sorted(columns)] + [sections] * bool(sections.cells)
        grids = [grid := Grid(listed, entries, self._title, review)]
        grid.adds_up, grid.movements = bool(bill and bill.adds_up), ledger.movements(columns)
        for row, name in named.items():
            if name.cell and name.cell[1] in self._table.section_rows:
                grid.sections.setdefault(name.text, []).append(row)
        check_products(grid)
        series = sorted(n for n, x in columns.items() if x.has_numbers and n != self._stub)
        series = [n for n in series if self._stacks[n]]
        if len(series) > 1 and len(self.rows) <= _MAX_TRANSPOSED_ROWS:
            grids.append(self._transposed(series))
        return grids

    def _transposed(self, series: list[int]) -> Grid:
        rows = [{_column_of(x): x for x in row} for row in self.rows.values()]
        series = self._outline.without_total_column(series, rows)
        depth = max(len(self._stacks[n]) for n in series)
        columns = []
        for level in range(depth):
            over = {n: self._stacks[n][level:] for n in series}
            names = {n: self._headings[stack[0]] for n, stack in over.items() if stack}
            columns.append(Column((), names, names_rows=not level))
        for row in rows:
            cells = {n: row[n] for n in series if n in row and row[n].number is not None}
            if len(cells) > 1:
                first = next(iter(cells.values()))
                columns.append(Column((*first.label, *first.section), cells))
        return Grid(columns, series, self._title, list(self._table.review), is_transposed=True)


def side_by_side(table: Table) -> list[Table]:
    """Parts two printed tables that stand level: figures, then names, then the same headings."""
    headings = {x.column: x.text for x in table.cells if x.row == table.num_heading_rows - 1}
    body = [x for x in table.cells if table.num_heading_rows <= x.row < _ROWS_SAMPLED]
    for start in (
        range(2, table.num_columns - 1) if len({*headings.values()}) < len(headings) else ()
    ):
        before, after = ({y for x, y in headings.items() if (x > start) == z} for z in (0, 1))
        left, own = ([x for x in body if x.column == n] for n in (start - 1, start))
        if after <= before and after and left and _are_worded(own) and not _are_worded(left):
            first = tuple(x for x in table.cells if x.column < start)
            second = (replace(x, column=x.column - start) for x in table.cells if x.column >= start)
            return [
                replace(table, cells=first, num_columns=start),
                replace(table, cells=tuple(second), num_columns=table.num_columns - start),
            ]
    return [table]


def _column_of(candidate: Candidate) -> int:
    assert candidate.cell
    return candidate.cell[2]


def _text(cell: Cell) -> str:
    text = " ".join(cell.text.split())
    return _NOTE_MARK.sub("", text) if len(text) > 6 and not text[0].isdigit() else text


def _texts(cells: list[Cell]) -> tuple[str, ...]:
    return tuple(map(_text, cells))


def _is_figure(cell: Cell) -> bool:
    return bool(cell.stored or is_numeric(cell.text)) and not PERIOD.fullmatch(cell.text)


def _is_worded(cell: Cell) -> bool:
    return not (cell.stored or is_numeric(cell.text) or NO_VALUE.fullmatch(cell.text))


def _are_worded(cells: list[Cell]) -> bool:
    return 2 * sum(map(_is_worded, cells)) > len(cells)


def _with_headings(table: Table) -> Table:
    """Takes the leading rows for headings as long as they have only words over the figures.

    Many files mark none of their heading rows, or only the first.
    """
    rows: dict[int, list[Cell]] = defaultdict(list)
    for cell in (cell for cell in table.cells if cell.row < _ROWS_SAMPLED and cell.column):
        rows[cell.row].append(cell)
    first = min((n for n, cells in rows.items() if any(map(_is_figure, cells))), default=0)
    count = max((n + 1 for n in rows if n < first), default=0)
    if not table.num_heading_rows < count <= _MAX_HEADING_ROWS:
        return table
    below = [cell for n, cells in rows.items() if n >= count for cell in cells]
    over = {cell.column for n in range(table.num_heading_rows, count) for cell in rows.get(n, ())}
    columns = ([cell for cell in below if cell.column == column] for column in over)
    num_headed = sum(bool(cells) and not _are_worded(cells) for cells in columns)
    if num_headed < 2 or any(NO_VALUE.fullmatch(x.text) for x in rows[count - 1]):
        return table
    sections = tuple(row for row in table.section_rows if row >= count)
    return replace(table, num_heading_rows=count, section_rows=sections)


def _naming_column(rows: list[dict[int, Cell]], notation: Notation) -> int:
    """Finds the first column of words or years, unless dates or codes stand before more words."""
    for number in range(_MAX_NAMING_COLUMN):
        cells, after = ([row[n] for row in rows if n in row] for n in (number, number + 1))
        keys = [x for x in cells if CODE.fullmatch(x.text) or read_day(x.text, x.stored, notation)]
        if 2 * len(keys) > len(cells) and _are_worded(after):
            continue
        if _are_worded(cells) or (cells and all(PERIOD.match(x.text) for x in cells[:-1])):
            return number
    return 0


def _introduction(page: Page, table: Table) -> str:
    """Gives the end of the text that stands just before a table."""
    for before, block in pairwise(page.blocks):
        if block.table and not before.table and table.cells[0].box == block.table.cells[0].box:
            return " ".join(before.text[-_MAX_INTRODUCTION_CHARS:].split())
    return ""
