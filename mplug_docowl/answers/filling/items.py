"""An array of objects from a table: columns are matched to properties once, and rows are copied."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.filling.concepts import HEADINGS, concept, concept_of
from mplug_docowl.answers.filling.filled import Filled, typed
from mplug_docowl.answers.notation import Notation
from mplug_docowl.documents.lexicon import CONTINUED
from mplug_docowl.retrieval.terms import terms
from mplug_docowl.structure import Cell, Table

Item = dict[str, Filled]


def items_from(
    tables: Sequence[Table], properties: Sequence[Field], notation: Notation
) -> list[Item]:
    """From the table whose headings match most of the properties, if over half do."""
    matched = [(table, _columns(table, properties)) for table in tables]
    most = max((len(columns) for _, columns in matched), default=0)
    if 2 * most <= len(properties):
        return []
    found = (_items(table, columns, notation) for table, columns in matched if len(columns) == most)
    return max(found, key=len)


def _columns(table: Table, properties: Sequence[Field]) -> list[tuple[Field, int]]:
    headings: dict[int, str] = defaultdict(str)
    for cell in (cell for cell in table.cells if cell.row < table.num_heading_rows):
        for column in range(cell.column, cell.column + cell.column_span):
            headings[column] += f" {cell.text}"

    def fit(field: Field, heading: str) -> float:
        own, name = set(terms(heading)), concept_of(field, HEADINGS)
        shared = max(
            len(own & x) / len(own | x or "-")
            for x in map(set, map(terms, (field.label, field.subject)))
        )
        return shared * (shared >= 0.5) + 0.6 * (
            name is not None and name == concept(heading, HEADINGS)
        )

    # Of two columns that fit alike, the later is the line's final amount.
    fits = [
        (fit(field, text), column, n)
        for n, field in enumerate(properties)
        for column, text in headings.items()
    ]
    taken: dict[int, int] = {}
    for score, column, n in sorted(fits, reverse=True):
        if score and n not in taken and column not in taken.values():
            taken[n] = column
    return [(properties[n], column) for n, column in sorted(taken.items())]


def _items(table: Table, columns: list[tuple[Field, int]], notation: Notation) -> list[Item]:
    rows: dict[int, dict[int, Cell]] = defaultdict(dict)
    for cell in (cell for cell in table.cells if cell.row >= table.num_heading_rows):
        rows[cell.row][cell.column] = cell
    numeric = [field.path[-1] for field, _ in columns if field.kind in ("number", "integer")]
    usual = median(map(len, rows.values())) if rows else 0
    items: list[Item] = []
    for number, cells in rows.items():
        item = {
            field.path[-1]: typed(x.text, x.page, x.box, field, notation)
            for field, column in columns
            if (x := cells.get(column))
        }
        given = {name for name, filled in item.items() if filled.value is not None or filled.review}
        labels = [x.text for x in cells.values() if len(x.text) < 40]
        names = [concept(label) for label in labels] or [None]
        # A product may be called "Total care", but then its row is as full as the others.
        is_full = len(cells) >= max(usual, 3)
        kinds = set(names[1:] if is_full and " " in "".join(labels[:1]) else names)
        if not kinds.isdisjoint(("total", "net")):
            if items and next(iter(cells.values())).page == table.cells[-1].page:
                break  # what follows on the last page is tax and payment
            continue
        is_aside = len(given) < len(columns) and (
            "tax" in names or CONTINUED.search(" ".join(labels))
        )
        has_figure = not numeric or not given.isdisjoint(numeric)
        if (
            2 * len(given) > len(columns)
            and has_figure
            and not is_aside
            and number not in table.section_rows
        ):
            items.append(_checked(item, columns))
    return items


def _checked(item: Item, columns: list[tuple[Field, int]]) -> Item:
    """A printed value is never changed to make the line add up."""
    by_concept = {concept_of(field, HEADINGS): item.get(field.path[-1]) for field, _ in columns}
    cells = [by_concept.get(name) for name in ("quantity", "unit_price", "amount")]
    numbers = [x.value for x in cells if x and isinstance(x.value, int | float)]
    if len(numbers) == 3 and cells[2]:
        quantity, price, amount = numbers
        if abs(quantity * price - amount) > 0.011 + 0.005 * abs(quantity):
            cells[2].review.append("the quantity times the price is not this amount")
    return item
