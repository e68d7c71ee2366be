"""A table as rows and columns with the words that name them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from mplug_docowl.answers.lookup.wording import TOTAL, YEAR, words
from mplug_docowl.documents.lexicon import is_numeric
from mplug_docowl.structure import Cell, Table

_INDENT = 0.003  # of the page's width


@dataclass(eq=False)
class Name:
    """Of a row or a column. `asides` are in brackets, or are those of its section."""

    cell: Cell | None
    own: frozenset[str]
    asides: frozenset[str] = frozenset()
    order: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """Without a footnote's mark."""
        return re.sub(r"(?: ?\(\d\))+$|[⁰¹²³⁴-⁹:]+$", "", self.cell.text) if self.cell else ""

    @property
    def terms(self) -> frozenset[str]:
        return self.own | self.asides


@dataclass(eq=False)
class Entry(Name):
    """A row. One with no cells names a section."""

    cells: dict[int, Cell] = field(default_factory=dict)

    @property
    def is_total(self) -> bool:
        return self.cell is None or not TOTAL.isdisjoint(self.own)


@dataclass(eq=False)
class Facts:
    table: Table
    rows: list[Entry]
    columns: dict[int, Name]  # all but the one that names the rows
    corner: frozenset[str]  # that one's heading
    context: frozenset[str]


def _named(text: str) -> tuple[frozenset[str], frozenset[str], tuple[str, ...]]:
    own = words(re.sub(r"\([^)]*\)?", " ", text)) or words(text)
    return frozenset(own), frozenset(words(text)), tuple(own)


def facts_of(table: Table, context: str) -> Facts:
    by_row: dict[int, dict[int, Cell]] = defaultdict(dict)
    for cell in table.cells:
        for row in range(cell.row, cell.row + cell.row_span):
            by_row[row][cell.column] = cell
    body = {row: cells for row, cells in by_row.items() if row >= table.num_heading_rows}
    stub = _naming_column(list(body.values()))

    def column(number: int) -> Name:
        over = [
            cell
            for cell in table.cells[: table.num_heading_rows * table.num_columns]
            if cell.row < table.num_heading_rows and 0 <= number - cell.column < cell.column_span
        ]
        return Name(over[-1] if over else None, *_named(" ".join(cell.text for cell in over)))

    rows: list[Entry] = []
    sections: list[Cell] = []
    for number, cells in sorted(body.items()):
        is_section = number in table.section_rows
        label = cells.get(stub) or next(iter(cells.values()))
        if is_section:
            sections = [*_still_open(sections, label), label]
        has_label = is_section or label.column == stub or not is_numeric(label.text)
        own, asides, order = _named(label.text if has_label else "total")
        asides = asides.union(*(words(section.text) for section in sections))
        values = {n: cell for n, cell in cells.items() if cell is not label or not has_label}
        rows.append(Entry(label if has_label else None, own, asides, order, values))
    named: frozenset[str] = frozenset()
    for entry in reversed(rows):  # "Total revenue" says what the rows above it are
        named = entry.own - TOTAL if entry.is_total else named if entry.cells else frozenset()
        entry.asides |= named
    columns = {n: column(n) for n in range(table.num_columns) if n != stub}
    around = frozenset(words(f"{table.caption} {table.unit} {context}"))
    return Facts(table, rows, columns, column(stub).terms, around)


def _naming_column(rows: list[dict[int, Cell]]) -> int:
    """The first, unless that only counts the rows or their goods."""
    for number in range(3):
        texts = [row[number].text for row in rows if number in row]
        if sum(not is_numeric(text) for text in texts) > len(texts) / 2:
            return number
    return 0


def _still_open(sections: list[Cell], new: Cell) -> list[Cell]:
    """A section holds those that follow at once or further in, and a year holds all to the next."""
    kept: list[Cell] = []
    for section in reversed(sections):
        is_dated = YEAR.search(section.text) and not YEAR.search(new.text)
        is_adjacent = section.row == new.row - len(kept) - 1
        if is_dated or is_adjacent or section.box[0] < new.box[0] - _INDENT:
            kept.insert(0, section)
    return kept
