"""An array of objects from a table: columns are matched to properties once, and rows are copied."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.concepts import label_meaning
from mplug_docowl.answers.filling.filled import Filled, typed
from mplug_docowl.answers.filling.headed import Cells, Headed
from mplug_docowl.answers.filling.sums import CENT
from mplug_docowl.answers.filling.tags import DIRECTIONS, UNKNOWN, folded, tags_of
from mplug_docowl.answers.notation import Notation

Item = dict[str, Filled]

BAD_PRODUCT = "the quantity times the price is not this amount"
BAD_SUM = "the lines do not add up to the net amount"

_CLOSING = ("total", "net", "subtotal", "due")
_PERCENT = re.compile(r"(\d{1,3}(?:[.,]\d{1,3})?) ?%")
_MAX_LABEL_CHARS = 60


@dataclass
class Items:
    rows: list[Item]
    num_columns: int
    adds_up: bool | None = None  # None if there is nothing to add, or nothing to compare it with


def items_from(
    tables: Sequence[Headed], properties: Sequence[Field], totals: set[Decimal], notation: Notation
) -> Items | None:
    """From the table that matches best. `totals` are what a bill's lines may add up to."""
    found = []
    for table in tables:
        columns = table.match(properties)
        concepts = {table.concepts[column] for column in columns.values()}
        if 2 * len(columns) > len(properties) or concepts >= {"description", "amount"}:
            found.append(_Copier(table, columns, properties, notation).items(totals))
    return max(
        (items for items in found if items.rows),
        key=lambda x: (bool(x.adds_up), x.num_columns, len(x.rows)),
        default=None,
    )


def body_rows(table: Headed) -> Iterator[Cells]:
    """Without totals, sums carried forward and repeated headings."""
    usual = median(map(len, table.rows)) if table.rows else 0
    headings = {folded(text) for text in table.headings.values()}
    counts = table.columns_of("quantity") + table.columns_of("unit_price")
    has_rows = False
    for cells in table.rows:
        if len(cells) > 1 and all(folded(x.text) in headings for x in cells.values()):
            continue
        # A product may be called "Total care" or "Shipping", but then it is counted or priced.
        is_counted = any(x in cells and not _is_words(cells[x].text) for x in counts)
        is_full = is_counted or (not counts and len(cells) >= usual)
        concept = _sum_named(cells, table.is_ocr, is_full)
        if concept is None or (is_full and concept not in (*_CLOSING, "carried")):
            has_rows = True
            yield cells
        elif has_rows and concept in ("total", "net", "due") and counts:
            if _page_of(cells) == _page_of(table.rows[-1]):
                return  # what follows on the last page is tax and payment


def _sum_named(cells: Cells, is_ocr: bool, is_strict: bool) -> str | None:
    """The kind of sum that one of a row's cells names."""
    for place in cells.values():
        tags = tags_of(place.text, is_ocr) if len(place.text) < _MAX_LABEL_CHARS else frozenset()
        if tags == {"total", "quantity"} or tags == {"total", "item"}:
            return "total"
        if not tags <= DIRECTIONS | {UNKNOWN, "invoice", "credit", "amount"}:
            meaning = label_meaning(tags | {"amount"}, "amount")
            if meaning and not (meaning.is_loose and (is_strict or meaning.concept == "fee")):
                return meaning.concept
    return None


def _is_words(text: str) -> bool:
    return not re.match(r"\W{0,3}(?:[A-Za-z]{1,3} ?)?\d", text) or "%" in text[:5]


def _page_of(cells: Cells) -> int:
    return next(iter(cells.values())).page


class _Copier:
    def __init__(
        self,
        table: Headed,
        columns: dict[str, int],
        properties: Sequence[Field],
        notation: Notation,
    ) -> None:
        self._table, self._columns, self._notation = table, columns, notation
        self._fields = {x.path[-1]: x for x in properties if x.path[-1] in columns}

    def items(self, totals: set[Decimal]) -> Items:
        rows = [(x, item) for x in body_rows(self._table) if (item := self._item(x))]
        for cells, item in rows:
            self._check_product(cells, item)
        adds_up = None
        for column in self._table.columns_of("amount") if totals and rows else ():
            lines = sum(self._figure(cells, column) or 0 for cells, _ in rows)
            if adds_up := any(abs(lines - total) < 2 * CENT for total in totals):
                for filled in self._cells_of(column, [item for _, item in rows]):
                    filled.is_checked = True
                break
        return Items([item for _, item in rows], len(self._columns), adds_up)

    def _item(self, cells: Cells) -> Item | None:
        """None for a row that only continues or heads others."""
        item = {
            name: typed(cells[column], self._fields[name], self._notation)
            for name, column in self._columns.items()
            if column in cells
        }
        given = {name for name, filled in item.items() if filled.value is not None or filled.review}
        numeric = {name for name, x in self._fields.items() if x.kind in ("number", "integer")}
        is_line = {self._table.concepts[self._columns[x]] for x in given} >= {
            "description",
            "amount",
        }
        has_enough = is_line or 2 * len(given) > len(self._columns)
        return item if has_enough and (not numeric or given & numeric) else None

    def _figure(self, cells: Cells, column: int) -> Decimal | None:
        return shapes.figure(cells[column].text, self._notation) if column in cells else None

    def _figures(self, cells: Cells, concept: str) -> list[Decimal]:
        found = (self._figure(cells, column) for column in self._table.columns_of(concept))
        return [figure for figure in found if figure is not None]

    def _cells_of(self, column: int, items: list[Item]) -> list[Filled]:
        names = [name for name, own in self._columns.items() if own == column]
        return [item[name] for item in items for name in names if name in item]

    def _check_product(self, cells: Cells, item: Item) -> None:
        """A printed value is never changed to make the line add up."""
        concepts = ("quantity", "unit_price", "amount")
        quantities, prices, amounts = (self._figures(cells, concept) for concept in concepts)
        if not (quantities and prices and amounts):
            return
        holds = any(
            abs(abs(expected) - abs(amount))
            <= CENT + abs(quantity) * CENT / 2  # prices are rounded
            for quantity in quantities
            for price in prices
            for expected in self._adjusted(quantity * price, cells)
            for amount in amounts
        )
        for concept in concepts if holds else ("amount",):
            for column in self._table.columns_of(concept):
                for filled in self._cells_of(column, [item]):
                    filled.is_checked = holds
                    filled.review += [] if holds else [BAD_PRODUCT]

    def _adjusted(self, product: Decimal, cells: Cells) -> list[Decimal]:
        """As it is, and after a discount or a tax that the row shows."""
        percents = _PERCENT.findall(" ".join(place.text[:200] for place in cells.values()))
        rates = [Decimal(x.replace(",", ".")) for x in percents[:4]]
        discounts, taxes = self._figures(cells, "discount"), self._figures(cells, "tax")
        reduced = [product, *(product - abs(x) for x in discounts)]
        reduced += (product * (1 - abs(x) / 100) for x in rates + discounts)
        rates += taxes + self._figures(cells, "tax_rate")
        taxed = [x * (1 + rate / 100) for x in reduced for rate in rates]
        return reduced + taxed + [x + tax for x in reduced for tax in taxes]
