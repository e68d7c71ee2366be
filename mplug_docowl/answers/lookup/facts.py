"""A table as rows and columns with the words that name them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from mplug_docowl.answers.lookup import phrasing, wording
from mplug_docowl.answers.lookup.spelling import (
    YEAR,
    YEARS,
    is_day,
    is_period,
    period,
    quarter_of,
    shape,
    terms_of,
)
from mplug_docowl.answers.notation import Notation
from mplug_docowl.documents.lexicon import CODE, NO_VALUE, is_numeric
from mplug_docowl.structure import Cell, Table

MAX_VALUE_CHARS = 60  # of a cell that a question may quote
_BRACKETED = re.compile(r"\([^()]*\)?")
_FOOTNOTE_MARKS = re.compile(r"(?: ?\(\d\)){1,4}$|[⁰¹²³⁴-⁹:®™*]{1,4}$")
_DETAILS = re.compile(r" \((?:Notes? \d|[^()]{8,200}[$€£]\d).*|[,;] [^,;(]{0,80}[$€£]\d.*")
_OPEN_ENDED = re.compile(r"\d ?\+")
_MONTHS = frozenset(wording.MONTHS)
_MAX_NAMING_COLUMN = 3


@dataclass(eq=False)
class Name:
    """A row or a column. A row with no cells names a section."""

    cell: Cell | None = None
    order: tuple[str, ...] = ()  # its own terms
    notes: frozenset[str] = frozenset()  # those in its brackets
    groups: frozenset[str] = frozenset()  # those of its sections, and of the total it is part of
    section: "Name | None" = None  # the innermost
    is_row: bool = False
    is_total: bool = False
    total: "Name | None" = field(default=None, repr=False)  # the row that closes a section
    headings: tuple[Cell, ...] = ()  # of a column, from the top
    cells: dict["Name", Cell] = field(default_factory=dict, repr=False)  # by what crosses it

    @classmethod
    def of(cls, cell: Cell | None, text: str, is_row: bool = False) -> "Name":
        every = terms_of(_FOOTNOTE_MARKS.sub("", text))
        own = terms_of(_BRACKETED.sub(" ", text)) or every
        spans = filter(None, map(YEARS.fullmatch, own))
        notes = {*every, *(str(int(span[1]) + step) for span in spans for step in (0, 1))}
        if _OPEN_ENDED.search(text) or not wording.UPWARD.isdisjoint(own):
            notes |= wording.OR_MORE
        if not wording.PER.isdisjoint(own):
            notes |= wording.RATIO | wording.RATE | wording.MEAN
        if not wording.QUARTERS.isdisjoint(own):
            notes |= wording.QUARTER
        if wording.NET.intersection(own[:1]) and (wording.RISE | wording.FALL) & set(own[1:2]):
            notes |= wording.CHANGE
        notes |= quarter_of(own)
        if not is_row and phrasing.SPENDING.match(text):
            notes |= wording.OUTGOING
        is_total = not wording.TOTAL.isdisjoint(own) or (
            bool(own) and own[0] in wording.ALL and "other" not in own
        )
        return cls(cell, tuple(own), frozenset(notes), is_row=is_row, is_total=is_total)

    @cached_property
    def own(self) -> frozenset[str]:
        return frozenset(self.order)

    @cached_property
    def head(self) -> frozenset[str]:
        """Its terms before any comma, after which a long label goes into details."""
        return self.own.intersection(terms_of(re.split("[,;] ", self.text)[0]))

    @cached_property
    def leaf(self) -> frozenset[str]:
        """The terms of a column's lowest heading, if it has others over it."""
        return frozenset(terms_of(self.text) if len(self.headings) > 1 else ())

    @cached_property
    def undated(self) -> frozenset[str]:
        """Its own terms, without its period. A day's number goes with its month."""
        days = {
            x for pair in pairwise(self.order) if set(pair) & _MONTHS for x in pair if x.isdigit()
        }
        return frozenset(term for term in self.own - days if not is_period(term))

    @property
    def terms(self) -> frozenset[str]:
        return self.own | self.notes | self.groups

    @property
    def period(self) -> tuple[str, ...]:
        return period(self.own) or period(self.groups)

    @property
    def text(self) -> str:
        """Without its footnote's mark, or the details that accounts put in a label."""
        text = self.cell.text if self.cell else ""
        return _FOOTNOTE_MARKS.sub("", _DETAILS.sub("", text)) or text


PERCENTAGE = Name(notes=wording.PERCENT)
"""Stands among a selection's names for the sign in its cells."""


@dataclass(eq=False)
class Facts:
    table: Table
    rows: list[Name]
    columns: list[Name]  # all but the one that names the rows
    corner: frozenset[str]  # that one's heading
    caption: frozenset[str]  # with the corner and the unit
    context: frozenset[str]  # the text around it
    notation: Notation

    @cached_property
    def words(self) -> set[str]:
        """The terms of its short cells that are not figures."""
        texts = {cell.text for row in self.rows for cell in row.cells.values()}
        short = (text for text in texts if len(text) <= MAX_VALUE_CHARS and not is_numeric(text))
        return {term for text in short for term in terms_of(text)}

    @cached_property
    def period_shapes(self) -> set[str]:
        """Whether its rows or columns go by years, quarters or months."""
        names = (*self.rows, *self.columns)
        return {shape(term) for name in names for term in name.terms if is_period(term)}


def is_percent(a: Name, b: Name) -> bool:
    """Whether the cell where they cross is, by its own sign or by a heading."""
    cell = a.cells.get(b)
    return "percent" in a.notes | b.notes or (cell is not None and "%" in cell.text)


def facts_of(table: Table, context: frozenset[str], notation: Notation) -> Facts:
    table = _with_headings(table)
    by_row: dict[int, dict[int, Cell]] = defaultdict(dict)
    for cell in table.cells:
        for row in range(max(cell.row, table.num_heading_rows), cell.row + cell.row_span):
            by_row[row][cell.column] = cell
    stub = _naming_column(list(by_row.values()))
    columns = _columns(table)
    corner = columns.pop(stub).terms
    # A second column of words with no heading, such as "Count" and "Percentage", names rows too.
    beside = [cells[stub + 1] for cells in by_row.values() if stub + 1 in cells]
    if table.num_heading_rows and _is_text(beside) and columns[stub + 1].terms <= corner:
        del columns[stub + 1]

    rows: list[Name] = []
    for number, cells in sorted(by_row.items()):
        label, sublabel = cells.get(stub), None if stub + 1 in columns else cells.get(stub + 1)
        if number in table.section_rows:
            label = next(iter(cells.values()))
        elif label is None and sublabel and rows:
            label = rows[-1].cell
        entry = Name.of(label, label.text if label else "total", is_row=True)
        entry.notes |= frozenset(terms_of(sublabel.text if sublabel else ""))
        for place, cell in cells.items():
            if place in columns and cell is not label:
                entry.cells[columns[place]] = columns[place].cells[entry] = cell
        rows.append(entry)
    for column in columns.values():
        _spread_percent_sign(column)
    caption = corner.union(terms_of(table.caption), terms_of(table.unit))
    return Facts(table, rows, list(columns.values()), corner, caption, context, notation)


def _with_headings(table: Table) -> Table:
    """A first row that has words over columns of figures is one, whatever else it has."""
    below: dict[int, list[Cell]] = defaultdict(list)
    for cell in table.cells:
        below[cell.column] += [cell] if cell.row else []
    worded = [cell for cell in table.cells if cell.row == 0 and _is_text([cell])]
    num_headed = sum(bool(below[x.column]) and not _is_text(below[x.column]) for x in worded)
    is_missed = not table.num_heading_rows and num_headed > 1
    return replace(table, num_heading_rows=1) if is_missed else table


def _columns(table: Table) -> dict[int, Name]:
    stacks: dict[int, list[Cell]] = {number: [] for number in range(table.num_columns)}
    for cell in table.cells:
        if cell.row < table.num_heading_rows:
            for number in range(cell.column, cell.column + cell.column_span):
                stacks[number].append(cell)
    # A heading over all the columns tells none from another, as a section's name does not.
    tops = {stack[0] if len(stack) > 1 else None for stack in list(stacks.values())[1:]}
    shared = tops.pop() if len(tops) == 1 and len(stacks) > 2 else None
    return {number: column_of(stack, shared) for number, stack in stacks.items()}


def column_of(stack: Sequence[Cell], shared: Cell | None = None) -> Name:
    own = tuple(cell for cell in stack if cell is not shared)
    name = Name.of(own[-1] if own else None, " ".join(cell.text for cell in own))
    name.headings = own
    if shared in stack and shared:
        over = Name.of(shared, shared.text)
        name.groups = over.terms
        name.notes |= over.terms & wording.PERCENT
    return name


def _is_text(cells: Sequence[Cell]) -> bool:
    texts = [cell.text for cell in cells]
    return sum(not is_numeric(x) and not NO_VALUE.fullmatch(x) for x in texts) > len(texts) / 2


def _is_code(text: str) -> bool:
    return text[0].isalpha() and CODE.fullmatch(text) is not None


def _naming_column(rows: list[dict[int, Cell]]) -> int:
    """The first, unless that only counts the rows or their goods, or gives their dates or codes."""
    for number in range(_MAX_NAMING_COLUMN):
        cells, after = ([row[n] for row in rows if n in row] for n in (number, number + 1))
        num_keys = sum(is_day(x.text) or _is_code(x.text) for x in cells)
        if 2 * num_keys > len(cells) and _is_text(after):
            continue
        if _is_text(cells) or (cells and all(YEAR.match(cell.text) for cell in cells[:-1])):
            return number
    return 0


def _spread_percent_sign(column: Name) -> None:
    """Accounts print it on the first row alone, and on totals."""
    signs = ["%" in cell.text for row, cell in column.cells.items() if not row.is_total]
    first = next(iter(column.cells.items()), None)
    if first and "%" in first[1].text and not any(signs[1:]) and "percent" not in first[0].notes:
        column.notes |= wording.PERCENT
