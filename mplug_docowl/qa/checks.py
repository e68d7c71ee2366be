"""Marks the values that arithmetic or a check digit bears out, or fails. It alters none of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import combinations, product

from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.notation.identifiers import is_iban
from mplug_docowl.qa.candidate import CENTS, Candidate
from mplug_docowl.qa.grid import Column, Grid

BAD_PRODUCT = "the quantity times the price is not this amount"
BAD_TOTAL = "the net amount and the tax do not add up to the total"
BAD_IBAN = "the IBAN's check digits do not hold"

_CENT = Decimal("0.01")
_MAX_COLUMNS, _MAX_ROWS, _MAX_PARTS = 7, 400, 5
_IBAN = re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?")


def check_products(grid: Grid) -> None:
    """Finds two columns whose product is a third in most rows, and doubts the other rows."""
    columns = [x for x in grid.columns if x.has_numbers][-_MAX_COLUMNS:]
    amounts = [x for x in columns[2:] if any(CENTS.search(y.text) for y in x.cells.values())]
    for amount in amounts if len(grid.rows) <= _MAX_ROWS else ():
        for a, b in combinations(columns[: columns.index(amount)], 2):
            rows = [x for x in amount.numbers if x in a.numbers and x in b.numbers]
            exact = {x for x in rows if _is_product(x, a, b, amount, [])}
            if 2 * len(exact) >= len(rows) and any(amount.numbers[x] for x in exact):
                others = [x for x in grid.columns if x not in (a, b, amount)]
                count, price = sorted((a, b), key=lambda x: any(y % 1 for y in x.numbers.values()))
                count.role, price.role, amount.role = "Quantity", "Unit price", "Line total"
                for row in rows:
                    if row in exact or _is_product(row, a, b, amount, others):
                        for column in (a, b, amount):
                            column.cells[row].is_checked = True
                    else:
                        amount.cells[row].is_checked, amount.cells[row].doubt = False, BAD_PRODUCT
                break


def _is_product(row: int, a: Column, b: Column, amount: Column, others: list[Column]) -> bool:
    """Allows for a rounded price, and for a discount or a tax in one of the `others`."""
    first, second, wanted = (abs(x.numbers[row]) for x in (a, b, amount))
    whole, changes = first * second, [abs(x.numbers[row]) for x in others if row in x.numbers]
    changes = [Decimal(), *changes, *(whole * x / 100 for x in changes)]
    return any(abs(abs(wanted - whole) - x) <= _CENT * (1 + first / 2) for x in changes)


def check_total(net: Decimal, cells: Sequence[Candidate], is_total: Sequence[bool]) -> None:
    """Checks the amounts from a bill's `net` on. A total is an earlier one, with tax or less."""
    amounts, larger = [abs(net), *(abs(x.number or Decimal()) for x in cells[1:])], []
    for end in (n for n in range(2, len(cells)) if is_total[n] or amounts[n] > amounts[0]):
        for start in range(max(end - _MAX_PARTS - 1, 0), end - 1):
            if (start == 0 or cells[start].is_checked) and _leads_to(amounts[start : end + 1]):
                for cell in cells[start : end + 1]:
                    cell.is_checked = True
        larger += [cells[end]] * (is_total[end] and amounts[end] > amounts[0])
    if larger and not any(x.is_checked for x in larger):
        larger[0].doubt = BAD_TOTAL


def _leads_to(amounts: list[Decimal]) -> bool:
    """Tells whether the first becomes the last, when each between is added, taken off or passed."""
    first, *parts, last = amounts
    changes = (sum(x, Decimal()) for x in product(*((part * 0, part, -part) for part in parts)))
    return first != last and any(abs(first + change - last) <= _CENT for change in changes)


def check_values(candidates: Iterable[Candidate], cells: Iterable[Candidate]) -> None:
    """Checks IBANs, and gives each candidate the marks of a cell that is the same print."""
    marked: dict[Decimal | None, list[Candidate]] = defaultdict(list)
    for cell in (x for x in cells if x.is_checked or x.doubt):
        marked[cell.number].append(cell)
    for x in candidates:
        if _IBAN.fullmatch(x.text):
            x.is_checked = is_iban(x.text)
            x.doubt = BAD_IBAN * (not x.is_checked and x.text.count(" ") > 2)
        for cell in (cell for cell in marked.get(x.number, ()) if is_same_print(x, cell)):
            x.is_checked, x.doubt = x.is_checked or cell.is_checked, x.doubt or cell.doubt


def is_same_print(a: Candidate, b: Candidate) -> bool:
    (page, box, _), (other_page, other_box, _) = a.regions[0], b.regions[0]
    own, other = Rect(*box), Rect(*other_box)
    return page == other_page and (own.holds(other) or other.holds(own))
