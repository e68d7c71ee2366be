"""An array of objects from a table: columns are matched to properties once, and rows are copied."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.concepts import Meaning, sum_named
from mplug_docowl.answers.filling.filled import Filled, typed
from mplug_docowl.answers.filling.headed import Cells, Headed
from mplug_docowl.answers.filling.sums import CENT
from mplug_docowl.answers.filling.tags import Tags, folded, tags_of
from mplug_docowl.answers.notation import Notation

Item = dict[str, Filled]

BAD_PRODUCT = "the quantity times the price is not this amount"
BAD_SUM = "the lines do not add up to the net amount"

_CLOSING = ("total", "net", "due")
_NO_PRODUCTS = (*_CLOSING, "subtotal", "carried", "tax")
_LINE = {"description", "amount"}  # these two make a line item
_COUNT = re.compile(r"\W{0,3}(?:[A-Za-z]{1,3} ?)?\d[\d.,]*+(?! ?%)")
_PERCENT = re.compile(r"(\d{1,3}(?:[.,]\d{1,3})?) ?%")
_MAX_LABEL_CHARS = 60


@dataclass
class Items:
    rows: list[Item]
    num_columns: int
    adds_up: bool | None = None  # None if there is nothing to add, or nothing to compare it with

    def merit(self) -> tuple[bool, int, int]:
        """Of two readings, that with more words has found more names, or more rows."""
        values = (filled.value for row in self.rows for filled in row.values())
        num_worded = sum(isinstance(x, str) and any(map(str.isalpha, x)) for x in values)
        return bool(self.adds_up), self.num_columns, num_worded + len(self.rows)


def items_from(
    tables: Sequence[Headed],
    properties: Sequence[Field],
    totals: set[Decimal],
    notation: Notation,
    may_guess: bool = False,
) -> Items | None:
    """From the table that matches best. `totals` are what a bill's lines may add up to."""
    found = []
    for table in tables:
        columns = table.match(properties)
        guessed = table.guesses(properties, columns) if may_guess else {}
        columns |= guessed
        concepts = {table.concepts[column] for column in columns.values()}
        if 2 * len(columns) > len(properties) or concepts >= _LINE:
            copier = _Copier(table, columns, properties, notation)
            found.append(copier.items(body_rows(table), totals))
            _mark_guesses(found[-1], table, guessed)
            if found[-1].adds_up is False:  # a row may only have looked like a sum
                wider = copier.items(body_rows(table, keeps_doubtful=True), totals)
                found += [wider] if wider.adds_up else []
    return max((items for items in found if items.rows), key=Items.merit, default=None)


def _mark_guesses(items: Items, table: Headed, guessed: dict[str, int]) -> None:
    for name, column in guessed.items():
        if column != min(table.headings) and len(table.headings) > items.num_columns:
            for filled in (row[name] for row in items.rows if name in row):
                filled.review.append(
                    f'no heading has its name, so "{table.headings[column]}" is taken'
                )


def body_rows(table: Headed, keeps_doubtful: bool = False) -> Iterator[Cells]:
    """Without totals, sums carried forward and repeated headings."""
    headings = {folded(text) for text in table.headings.values()}
    counts = table.columns_of("quantity") + table.columns_of("unit_price")
    has_rows = False
    for cells in table.rows:
        if len(cells) > 1 and all(folded(x.text) in headings for x in cells.values()):
            continue
        is_counted = any(x in cells and _COUNT.match(cells[x].text) for x in counts)
        is_described = len(cells) > 3 and len(_labels(cells, table.is_ocr)) > 1  # as no sum is
        if is_counted or (is_described and not table.columns_of("amount")) or keeps_doubtful:
            sums = _plain_sums(cells, table.is_ocr)
        else:
            sums = _possible_sums(cells, table.is_ocr, is_priced=bool(counts))
        is_last_page = _page_of(cells) == _page_of(table.rows[-1])
        if not sums:
            has_rows = True
            yield cells
        elif has_rows and counts and is_last_page and any(x.concept in _CLOSING for x in sums):
            return  # what follows is tax and payment


def _plain_sums(cells: Cells, is_ocr: bool) -> list[Meaning]:
    """A product may be called "Total care" or "Shipping", so its label must leave no doubt."""
    named = (sum_named(tags) for _, tags in _labels(cells, is_ocr)[:1])
    return [x for x in named if x and not x.is_loose and x.concept in _NO_PRODUCTS]


def _possible_sums(cells: Cells, is_ocr: bool, is_priced: bool) -> list[Meaning]:
    """Among priced lines, any label of a sum counts. Among payments, a fee is one more row."""
    found = []
    for column, tags in _labels(cells, is_ocr):
        if meaning := sum_named(tags):
            is_total = tags & {"total", "sub", "carried"}
            if is_priced or (is_total and (column == min(cells) or not meaning.is_loose)):
                found.append(meaning)
    return found


def _labels(cells: Cells, is_ocr: bool) -> list[tuple[int, Tags]]:
    return [
        (column, tags_of(place.text, is_ocr))
        for column, place in sorted(cells.items())
        if len(place.text) < _MAX_LABEL_CHARS and re.search(r"[^\W\d]{3}", place.text)
    ]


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
        self._numeric = {x for x in columns if self._fields[x].kind in ("number", "integer")}

    def items(self, body: Iterator[Cells], totals: set[Decimal]) -> Items:
        rows = [(cells, item) for cells in body if (item := self._item(cells))]
        for cells, item in rows:
            self._check_product(cells, item)
        items = [item for _, item in rows]
        amounts = self._table.columns_of("amount")
        if not (totals and amounts):
            return Items(items, len(self._columns))
        sums = (sum(self._figure(cells, column) or 0 for cells, _ in rows) for column in amounts)
        adds_up = any(abs(lines - total) <= 2 * CENT for lines in sums for total in totals)
        for filled in (x for column in amounts for x in self._cells_of(column, items)):
            filled.is_checked |= adds_up
            filled.is_clear &= filled.is_checked
        return Items(items, len(self._columns), adds_up)

    def _item(self, cells: Cells) -> Item | None:
        """None for a row that only continues or heads others."""
        item = {
            name: typed(cells[column], self._fields[name], self._notation)
            for name, column in self._columns.items()
            if column in cells
        }
        given = {name for name, filled in item.items() if filled.value is not None or filled.review}
        concepts = {self._table.concepts[self._columns[name]] for name in given}
        has_enough = concepts >= _LINE or 2 * len(given) > len(self._columns)
        return item if has_enough and (not self._numeric or given & self._numeric) else None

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
