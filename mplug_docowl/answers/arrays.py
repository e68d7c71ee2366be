"""Fills an array from a table: its columns are matched to properties once, and rows are copied."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from mplug_docowl.answers.field_reading import FieldEntry, Supports, is_of_type, question_for, typed
from mplug_docowl.document.lexicon import NO_VALUE
from mplug_docowl.json_schema.fields import Field, item_fields
from mplug_docowl.protocol import FieldSupport
from mplug_docowl.qa import pipeline
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.columns import ColumnMatch, Property, best_match
from mplug_docowl.qa.executor import Result
from mplug_docowl.qa.field_values import SCHEMA_MISMATCH, fits_schema, with_review_reasons
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.pipeline import Excerpt

_LIKELY = 0.6  # A column that is less likely leaves an array of single values to the planner.


async def read_table(inquiry: Inquiry, excerpt: Excerpt, array: Field) -> FieldEntry | None:
    """Returns None if no table has the array."""
    item = array.item if array.item and not array.item.needs_grammar else None
    if not (fields := item_fields(array) or ([item] if item else [])):
        return None
    by_name = {x.path[-1]: x for x in fields}
    subject = array.label if item else question_for(array)
    properties = [
        Property(name, f"{subject}[].{question_for(x)}", partial(_accepts, x, excerpt))
        for name, x in by_name.items()
    ]
    grids = excerpt.table.contents.grids
    match = await best_match(pipeline.models_of(inquiry), grids, properties)
    if not match or (item and min(match.chances.values()) < _LIKELY):
        return None
    copy = _values if item else _objects
    value, supports = await asyncio.to_thread(copy, excerpt, array, by_name, match)
    if value and not await fits_schema(inquiry, _without_gaps(value), array):
        supports[array.pointer] = with_review_reasons(supports[array.pointer], [SCHEMA_MISMATCH])
    return (value, supports) if value else None


def _quoted(cell: Candidate) -> Result:
    return Result(cell.text, "quoted", [cell], "", cell.unit, [cell.doubt] * bool(cell.doubt))


def _accepts(field: Field, excerpt: Excerpt, cell: Candidate) -> bool:
    return is_of_type(field, excerpt.table.contents.notation, _quoted(cell))


def _objects(
    excerpt: Excerpt, array: Field, fields: dict[str, Field], match: ColumnMatch
) -> FieldEntry:
    rows: list[dict[str, object]] = []
    supports: Supports = {}
    for row in _rows(match):
        cells = {name: x.cells[row] for name, x in match.columns.items() if row in x.cells}
        own = {x: typed(excerpt, _quoted(y), match.chances[x], fields[x]) for x, y in cells.items()}
        if any(value is not None or support.review for value, support in own.values()):
            for name, (_, support) in own.items():
                supports[_pointer(array, len(rows), name)] = support
            rows.append({name: own[name][0] if name in own else None for name in fields})
    return rows, {array.pointer: _together(supports.values(), match)} | supports


def _values(
    excerpt: Excerpt, array: Field, fields: dict[str, Field], match: ColumnMatch
) -> FieldEntry:
    ((name, column),) = match.columns.items()
    cells = [x for x in column.cells.values() if not NO_VALUE.fullmatch(x.text)]
    read = {x: typed(excerpt, _quoted(x), match.chances[name], fields[name]) for x in cells}
    found = [each for each in read.values() if each[0] is not None]
    supports = {_pointer(array, n): support for n, (_, support) in enumerate(found)}
    whole = _together(supports.values(), match)
    if lost := [x.text for x, (value, _) in read.items() if value is None]:
        reason = f'{len(lost)} of the cells, such as "{lost[0][:60]}", gave no such value'
        whole = with_review_reasons(whole, [reason])
    return [value for value, _ in found], {array.pointer: whole} | supports


def _rows(match: ColumnMatch) -> list[int]:
    """If only one side of a statement is asked for, the other side's rows are not the array's."""
    rows, movements = match.listing.rows, match.listing.grid.movements
    chosen = {column.headings for column in match.columns.values()}
    if not movements or movements.signed.headings in chosen:
        return rows
    for own, other in (movements.sides, movements.sides[::-1]):
        if own.headings in chosen and other.headings not in chosen:
            return [row for row in rows if own.numbers.get(row) or not other.numbers.get(row)]
    return rows


def _pointer(array: Field, number: int, *names: str) -> str:
    return replace(array, path=(*array.path, str(number), *names)).pointer


def _together(cells: Iterable[FieldSupport], match: ColumnMatch) -> FieldSupport:
    parts, grid = list(cells), match.listing.grid
    evidence = [place for part in parts for place in part.evidence]
    confidence = min((x.confidence for x in parts if x.confidence or x.review), default=0)
    reasons = [*(reason for part in parts for reason in part.review), *grid.review]
    if grid.sections and grid.rows[0] not in next(iter(grid.sections.values())):
        name = next(iter(grid.sections))[:60]
        reasons.append(
            f'rows with only a name, such as "{name}", were taken for headings and left out'
        )
    return with_review_reasons(FieldSupport(confidence, evidence, "quoted"), reasons)


def _without_gaps(value: object) -> object:
    """A row's empty cell is null whatever its type is."""
    if isinstance(value, dict):
        return {name: cell for name, cell in value.items() if cell is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value
