"""Tells a bill's lines from the totals, taxes and payments under them, by what adds up."""

from dataclasses import dataclass
from decimal import Decimal

from mplug_docowl.document.lexicon import TOTAL
from mplug_docowl.qa.candidate import CENTS, Candidate
from mplug_docowl.qa.checks import check_total

BAD_SUM = "the lines do not add up to the amount under them"

_MAX_ROWS, _MAX_CLOSING_ROWS, _MAX_TAXES = 400, 12, 4
_SLACK = Decimal("0.02")
_INDENT = 0.15  # This is a share of the page's width.


@dataclass(frozen=True)
class Bill:
    entries: list[int]
    adds_up: bool
    review: list[str]


@dataclass(frozen=True, eq=False)
class _Row:
    number: int
    cell: Candidate
    amount: Decimal
    name: Candidate | None
    is_bare: bool  # It has no figure besides its amount.
    is_entry: bool  # The table's outline did not take it for a total.

    @property
    def is_called_total(self) -> bool:
        return bool(self.name and TOTAL.search(self.name.text))


def bill_of(
    cells: dict[int, list[Candidate]], entries: list[int], is_price_list: bool
) -> Bill | None:
    """Returns None for a table that is no bill. `entries` are those that its outline found."""
    if len(rows := _priced_rows(cells, set(entries))) < 2:
        return None
    lines, end = _lines(rows, is_price_list)
    is_plain, review = rows[0].is_bare, []
    if adds_up := bool(lines):
        for row in lines:
            row.cell.is_checked = True
    else:
        totals = (n for n, x in enumerate(rows) if n and x.is_bare and x.is_called_total)
        largest = (n for n in totals if rows[n].amount >= max(x.amount for x in rows[:n]))
        end = next((n + 1 for n in largest if is_price_list or not rows[n].is_entry), 0)
        if not end or (is_plain and not is_price_list):
            return None
        lines, review = rows[: end - 1], [BAD_SUM] * is_price_list
    rest, page = rows[end:], rows[end - 1].cell.regions[0].page
    if is_price_list:
        lines += (x for x in rest if not x.is_bare and x.cell.regions[0].page > page)
    elif len(rest) > _MAX_CLOSING_ROWS:
        return None
    else:
        lines += (x for x in rest if not x.is_bare and x.is_entry)
        left_out = [x.name.text for x in rest if is_plain and x.name and x.is_entry]
        review += (f'"{x[:60]}" stands under a total, and is left out' for x in left_out[:1])
    closing = rows[end - 1 : end + _MAX_CLOSING_ROWS]
    net = sum((x.amount for x in lines), Decimal()) if adds_up else closing[0].amount
    check_total(net, [x.cell for x in closing], [x.is_called_total for x in closing])
    adds_up = adds_up and lines[-1] not in rest
    while len(lines) > 1 and _is_set_apart(lines[-1], rows[0]):
        lines.pop()
    priced = {x.number for x in rows}
    unpriced = [
        n for n in entries if n not in priced and n < max(lines[-1].number, closing[0].number)
    ]
    return Bill(sorted([*(x.number for x in lines), *unpriced]), adds_up and not unpriced, review)


def _priced_rows(cells: dict[int, list[Candidate]], entries: set[int]) -> list[_Row]:
    """Takes the last column in which most rows have an amount with cents."""
    priced: dict[int, dict[int, Candidate]] = {}
    for number, row in cells.items() if len(cells) <= _MAX_ROWS else ():
        for x in (x for x in row if x.number is not None and x.unit != "%"):
            if x.cell and (CENTS.search(x.text) or CENTS.search(x.stored)):
                priced.setdefault(x.cell[2], {})[number] = x
    column = max((n for n, own in priced.items() if 2 * len(own) > len(cells)), default=-1)
    found = []
    for number, cell in priced.get(column, {}).items():
        others = [x for x in cells[number] if x is not cell and "%" not in x.text]
        figures = [x for x in others if x.number is not None or x.day]
        name = max((x for x in others if x not in figures), key=lambda x: len(x.text), default=None)
        found.append(
            _Row(number, cell, cell.number or Decimal(), name, not figures, number in entries)
        )
    return found


def _lines(rows: list[_Row], is_price_list: bool) -> tuple[list[_Row], int]:
    """Returns the rows that later ones are the sums of, and the position after the last such sum.

    Each section may have a sum of its own, or a sum may be carried from page to page.
    """
    lines: list[_Row] = []
    start = 0
    while True:
        carried = sum((x.amount for x in lines), Decimal())
        first = start + bool(lines and start < len(rows) and rows[start].amount == carried)
        if (end := _next_sum(rows, first, carried, is_price_list)) is None:
            return lines, start
        lines, start = lines + rows[first:end], end + 1
        rows[end].cell.is_checked = rows[end].cell.is_total = True


def _next_sum(rows: list[_Row], first: int, carried: Decimal, is_price_list: bool) -> int | None:
    """Two amounts may agree by chance, so a row with other signs of a sum is preferred."""
    total, possible, is_plain = Decimal(), None, rows[0].is_bare
    has_lines = not first
    for number, row in enumerate(rows[first:], first):
        count = number - first
        # Taxes add up with the amount before them as well, but they are few and bare.
        is_own = has_lines or (is_plain and not is_price_list)
        sums = [total] * is_own + [total + carried] * (has_lines or (is_own and count > _MAX_TAXES))
        if total and any(abs(row.amount - x) <= _SLACK * row.is_called_total for x in sums):
            is_named = row.is_called_total and (is_price_list or not row.is_entry)
            stands_out = row.is_bare and not is_plain
            if is_named or (stands_out and count > 1):
                return number
            if is_price_list and possible is None and (stands_out or (is_plain and count > 1)):
                possible = number
        total += row.amount
        has_lines = has_lines or not (row.is_bare or (is_price_list and is_plain))
    return possible


def _is_set_apart(row: _Row, first: _Row) -> bool:
    """Tells whether a row's name stands to the right, as that of a tax does, with no quantity."""
    if not (row.is_bare and row.name and first.name):
        return False
    return row.name.regions[0].box[0] > first.name.regions[0].box[0] + _INDENT
