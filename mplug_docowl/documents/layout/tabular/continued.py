"""Tables that go on over pages."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mplug_docowl.documents.lexicon import CONTINUED, PERIOD
from mplug_docowl.structure import Block, Page, Table


def joined_tables(pages: Sequence[Page]) -> list[Table]:
    """Every table once. Headings that a later page repeats are left out."""
    parts: list[list[Table]] = []
    open_on = None  # the page that the last table ended, if nothing came after it
    for page in pages:
        body = [block for block in page.blocks if not _is_aside(block)]
        for above, block in pairwise([None, *body]):
            if block and block.table:
                may_go_on = block is body[0] and open_on == page.number - 1
                is_resumed = above is not None and _resumes(above, block.table)
                if not (is_resumed or (may_go_on and _goes_on(parts[-1], block.table))):
                    parts.append([])
                parts[-1].append(block.table)
        open_on = page.number if body and body[-1].table else None
    return list(map(_joined, parts))


def _is_aside(block: Block) -> bool:
    is_notice = not block.table and len(block.rows) <= 3 and CONTINUED.search(block.text)
    return block.kind in ("header", "footer") or bool(is_notice)


def _headings(table: Table) -> list[str]:
    return [cell.text for cell in table.cells if cell.row < table.num_heading_rows]


def _resumes(above: Block, table: Table) -> bool:
    """A screenshot may show a page's end, and then the same periods over the rest of the table."""
    headings = _headings(table)
    is_dated = bool(headings) and all(map(PERIOD.fullmatch, headings)) and not table.caption
    return is_dated and above.table is not None and _headings(above.table) == headings


def _goes_on(parts: list[Table], table: Table) -> bool:
    first, last = parts[0], parts[-1]
    if table.num_columns != first.num_columns:
        return False
    if table.num_heading_rows and _headings(table) == _headings(first):
        return True
    if table.num_heading_rows and not _is_like_body(table, last):
        return False
    spans = zip(_columns(last), _columns(table), strict=True)
    return all(max(a[0], b[0]) < min(a[1], b[1]) + 0.02 for a, b in spans if a and b)


def _is_like_body(table: Table, last: Table) -> bool:
    """With words alone, a framed table's first row is taken for headings, perhaps wrongly."""
    has_digits = any(char.isdigit() for cell in last.cells if cell.column for char in cell.text)
    return table.num_heading_rows == 1 and not has_digits


def _columns(table: Table) -> list[tuple[float, float] | None]:
    spans: list[tuple[float, float] | None] = [None] * table.num_columns
    for cell in (cell for cell in table.cells if cell.column_span == 1):
        left, right = spans[cell.column] or (1.0, 0.0)
        spans[cell.column] = min(left, cell.box[0]), max(right, cell.box[2])
    return spans


def _joined(parts: list[Table]) -> Table:
    first = parts[0]
    cells, sections, num_rows = list(first.cells), list(first.section_rows), first.num_rows
    for part in parts[1:]:
        skipped = part.num_heading_rows if _headings(part) == _headings(first) else 0
        shift = num_rows - skipped
        cells += (replace(cell, row=cell.row + shift) for cell in part.cells if cell.row >= skipped)
        sections += (row + shift for row in part.section_rows)
        num_rows += part.num_rows - skipped
    return replace(first, cells=tuple(cells), num_rows=num_rows, section_rows=tuple(sections))
