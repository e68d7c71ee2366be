"""Finds all that could answer a question on some pages. The extractors know no question.

They are generous: their candidates may overlap, and may be wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.currencies import sole_currency
from mplug_docowl.document.structure import Page
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.checks import check_values, is_same_print
from mplug_docowl.qa.extractors.lines import line_candidates
from mplug_docowl.qa.extractors.price_lists import price_lists
from mplug_docowl.qa.extractors.prose import prose_candidates
from mplug_docowl.qa.extractors.spans import currency_spans, typed_spans
from mplug_docowl.qa.extractors.tables import TableCandidates, side_by_side
from mplug_docowl.qa.extractors.ticks import tick_candidates
from mplug_docowl.qa.grid import Grid
from mplug_docowl.qa.table_values import tables_of

_LONG_ROWS = 120


@dataclass
class Contents:
    candidates: list[Candidate]
    grids: list[Grid]
    # The rows of long tables are kept apart, so that a question can pick those that it names.
    long_rows: list[list[Candidate]]
    notation: Notation
    currency: str = ""  # This is the ISO code of the pages' currency, if they have only one.


def contents_of(pages: Sequence[Page], locale: str | None = None) -> Contents:
    text = "\n".join(page.text for page in pages)
    contents = Contents([], [], [], notation := Notation.of(text, locale), sole_currency(text))
    by_number, cells = {page.number: page for page in pages}, list[Candidate]()
    tables = []
    for table in tables_of(pages, notation):
        tables += [table] if by_number[table.cells[0].page].is_typeset else side_by_side(table)
    for number, table in enumerate(tables):
        found = TableCandidates(table, number, by_number[table.cells[0].page], notation)
        contents.grids += found.grids
        cells += found.headings
        if len(found.rows) > _LONG_ROWS:
            contents.long_rows += found.rows.values()
        else:
            cells += (cell for row in found.rows.values() for cell in row)
    known, priced = (
        [*cells, *(cell for row in contents.long_rows for cell in row)],
        list[Candidate](),
    )
    for number, table in enumerate(price_lists(pages), len(tables)):
        found = TableCandidates(table, number, by_number[table.cells[0].page], notation, True)
        priced += (cell for row in found.rows.values() for cell in row)
        if found.grids and not any(_covers(x, found.grids[0]) for x in contents.grids):
            contents.grids.append(found.grids[0])
            cells += _new_cells(found, cells)
    wholes = [*cells, *line_candidates(pages, known, notation), *prose_candidates(pages)]
    spans = [span for whole in wholes for span in typed_spans(whole, notation)]
    ticks = (x for page in pages for x in tick_candidates(page))
    contents.candidates = [*wholes, *spans, *currency_spans(wholes), *ticks]
    check_values(contents.candidates, [*cells, *priced])
    return contents


def _covers(grid: Grid, price_list: Grid) -> bool:
    """Tells whether a table has the rows of a price list, in as many columns and as many words."""
    if grid.is_transposed or len(grid.rows) != len(price_list.rows):
        return False
    own, other = ([x for x in y.columns if x.is_printed] for y in (grid, price_list))
    sizes = [sum(len(x.text) for y in each for x in y.cells.values()) for each in (own, other)]
    amounts = [list(x.numbers.values()) for x in own]
    has_amounts = all(list(x.numbers.values()) in amounts for x in other if x.has_numbers)
    is_headed = any(x.headings for x in own) >= any(x.headings for x in other)
    return has_amounts and is_headed and sizes[0] > 0.9 * sizes[1]


def _new_cells(price_list: TableCandidates, cells: list[Candidate]) -> list[Candidate]:
    """Gives the cells of a price list that say more than a line or another table's cell does."""
    headed: dict[str, list[Candidate]] = {}
    for cell in (cell for cell in cells if cell.heading):
        headed.setdefault(cell.text, []).append(cell)
    rows = price_list.rows.values() if price_list.headings else ()
    own = (x for row in rows for x in row if len(price_list.rows) <= _LONG_ROWS)
    return [x for x in own if not any(is_same_print(x, y) for y in headed.get(x.text, ()))]
