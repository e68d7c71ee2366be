"""Finds all that could answer a question on some pages. The extractors know no question.

They are generous: their candidates may overlap, and may be wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.structure import Page
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.extractors.lines import line_candidates
from mplug_docowl.qa.extractors.prose import prose_candidates
from mplug_docowl.qa.extractors.spans import typed_spans
from mplug_docowl.qa.extractors.tables import TableCandidates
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
    is_mostly_prose: bool = False


def contents_of(pages: Sequence[Page], locale: str | None = None) -> Contents:
    notation = Notation.of("\n".join(page.text for page in pages), locale)
    contents = Contents([], [], [], notation)
    by_number, cells = {page.number: page for page in pages}, list[Candidate]()
    for number, table in enumerate(tables_of(pages, notation)):
        found = TableCandidates(table, number, by_number[table.cells[0].page], notation)
        contents.grids += found.grids
        cells += found.headings
        if len(found.rows) > _LONG_ROWS:
            contents.long_rows += found.rows.values()
        else:
            cells += (cell for row in found.rows.values() for cell in row)
    known = [*cells, *(cell for row in contents.long_rows for cell in row)]
    wholes = [*cells, *line_candidates(pages, known, notation), *prose_candidates(pages)]
    spans = [span for whole in wholes for span in typed_spans(whole, notation)]
    contents.candidates = [*wholes, *spans, *(x for page in pages for x in tick_candidates(page))]
    in_sentences = sum(len(x.text) for x in wholes if x.kind == "sentence")
    contents.is_mostly_prose = 2 * in_sentences > sum(len(page.text) for page in pages)
    return contents
