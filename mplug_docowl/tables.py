"""Extracted values and pages' tables as spreadsheet cells."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mplug_docowl.structure import Table

_MAX_COLUMN_WIDTH = 60


def to_csv(rows: Iterable[Iterable[object]], spares_numbers: bool = False) -> bytes:
    """With `spares_numbers`, a text such as "-72.00" is left for the spreadsheet to read."""
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, spares_numbers) for value in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")  # the mark tells Excel the encoding


def grids_to_csv(grids: Iterable[Iterable[Sequence[str]]]) -> bytes:
    """An empty row parts two tables."""
    rows = [row for grid in grids for row in (*grid, [])]
    return to_csv(rows[:-1], spares_numbers=True)


def _cell(value: object, spares_numbers: bool) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if spares_numbers and re.fullmatch(r"-?[$€£]?[\d.,]* ?[%€]?", value):
        return value
    return "'" + value if re.match(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", value) else value


def to_xlsx(tables: Sequence[Table]) -> bytes:
    """A sheet for each. Every cell is text, as printed, so none is a formula."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        plain, bold = (book.add_format({"num_format": "@", "bold": x}) for x in (False, True))
        for number, table in enumerate(tables, 1):
            sheet = book.add_worksheet(f"Table {number}, page {table.cells[0].page}")
            sections = set(table.section_rows)
            for cell in table.cells:
                style = bold if cell.row < table.num_heading_rows or cell.row in sections else plain
                last = cell.row + cell.row_span - 1, cell.column + cell.column_span - 1
                if last != (cell.row, cell.column):
                    sheet.merge_range(cell.row, cell.column, *last, "", style)
                sheet.write_string(cell.row, cell.column, cell.text, style)
            for column, texts in enumerate(zip(*table.grid(), strict=True)):
                sheet.set_column(column, column, min(max(map(len, texts)) + 2, _MAX_COLUMN_WIDTH))
    return file.getvalue()


def whole_fields(pointers: Iterable[str]) -> list[str]:
    """Without those of the cells within an array."""
    known = dict.fromkeys(pointers)
    return [x for x in known if not any(x.rsplit("/", up)[0] in known for up in (1, 2))]


def value_at(data: dict[str, Any], pointer: str) -> Any:
    for key in pointer_keys(pointer):
        data = data[key]
    return data


def put_at(data: dict[str, Any], pointer: str, value: object) -> None:
    """Makes the objects on the way."""
    *parents, name = pointer_keys(pointer)
    for key in parents:
        data = data.setdefault(key, {})
    data[name] = value


def pointer_keys(pointer: str) -> Iterator[str]:
    return (key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def column_name(pointer: str) -> str:
    return ".".join(pointer_keys(pointer))
