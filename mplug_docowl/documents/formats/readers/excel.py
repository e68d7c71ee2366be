"""XLSX, with each value as Excel shows it."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from xlfmt import format_value

from mplug_docowl.documents.formats.flow import Entry, Item, check_pieces, tidy
from mplug_docowl.documents.formats.readers import sheets
from mplug_docowl.documents.formats.readers.packages import Package, repacked

# openpyxl's streaming reader gives none of these.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*\bhidden="(?:1|true)"[^>]*)>')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)
_VALUE = re.compile(rb"<(?:\w+:)?(?:v|is)>")

# Excel shows these as the reader's own system would, so the form that none can misread is taken.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_LITERAL = r'"[^"]*"|\[[^\]]*\]|\\.'
_DATE_DOT = re.compile(rf"({_LITERAL})|\.(?!0)")
_BARE_CURRENCY = re.compile(rf"({_LITERAL})|\b[A-Z]{{3}}\b")


def read(package: Package) -> list[Item]:
    check_pieces(sum(len(_VALUE.findall(x)) for name, x in package.items() if "sheets/" in name))
    items: list[Item] = []
    with warnings.catch_warnings(action="ignore"):  # of parts that would be lost in saving
        file = repacked(package, "spreadsheetml.sheet")
        with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            is_1904 = book.epoch == CALENDAR_MAC_1904
            is_stale = b'fullCalcOnLoad="1"' in package.get("xl/workbook.xml", b"")
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    items += _sheet(sheet, package[sheet._worksheet_path], is_1904, is_stale)
                else:
                    items.append(sheets.hidden_sheet(sheet.title))
    return items


def _sheet(sheet: Any, xml: bytes, is_1904: bool, is_stale: bool) -> Iterator[Item]:
    spans = {}
    for merged in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(merged.decode())
        spans[top, left] = bottom - top + 1, right - left + 1
    hidden_rows, hidden_columns = _hidden(xml)
    uncalculated = _uncalculated(xml, is_stale)
    entries, has_hidden = [], False
    show = lru_cache(4096, typed=True)(shown)
    covered: dict[int, int] = {}  # the last row that a merged cell takes of each column
    sheet.reset_dimensions()  # programs often state them wrongly
    for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
        row, column = place = cell.row, cell.column
        if row in hidden_rows or column in hidden_columns:
            has_hidden = True
        elif place not in uncalculated and covered.get(column, 0) < row:
            down, across = spans.get(place, (1, 1))
            covered |= dict.fromkeys(range(column, column + across), row + down - 1)
            if text := tidy(show(cell.value, cell.number_format or "General", is_1904)):
                entries.append(Entry(text, row, column, down, across, bool(cell.font.b)))
    flow = sheets.sheet(entries, tidy(sheet.title))
    yield from flow[:1]
    yield from [sheets.UNCALCULATED] * bool(uncalculated) + [sheets.HIDDEN_CELLS] * has_hidden
    yield from flow[1:]


def _hidden(xml: bytes) -> tuple[set[int], set[int]]:
    rows: set[int] = set()
    columns: set[int] = set()
    for kind, attributes in _HIDDEN.findall(xml) if b"hidden=" in xml else ():
        numbers = [int(x) for x in re.findall(rb'\b(?:r|min|max)="(\d{1,7})"', attributes)]
        if numbers:
            (rows if kind == b"row" else columns).update(range(min(numbers), max(numbers) + 1))
    return rows, columns


def _uncalculated(xml: bytes, is_stale: bool) -> set[tuple[int, int]]:
    """A program that cannot calculate saves no value, or 0 for all and a request to recalculate."""
    formulas = _FORMULA.findall(xml)
    are_zeros = is_stale and all(value in (b"", b"0") for *_, value in formulas)
    return {
        (int(row), column_index_from_string(column.decode()))
        for column, row, attributes, value in formulas
        if (are_zeros or not value) and b't="str"' not in attributes
    }


def shown(value: object, code: str, is_1904: bool = False) -> str:
    """A whole number in the General format keeps all its digits, since it may be a code."""
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    elif isinstance(value, datetime.date | datetime.time):
        code = _DATE_DOT.sub(lambda match: match[1] or r"\.", _LOCAL_DATES.get(code, code))
    elif type(value) is int and code.lower() in ("general", "@"):
        return str(value)
    elif isinstance(value, str) and "@" not in code:
        return value
    else:
        code = _BARE_CURRENCY.sub(lambda match: match[1] or f'"{match[0]}"', code)
    try:
        text = str(format_value(value, code, date1904=is_1904))
    except (ValueError, TypeError, ArithmeticError):
        return str(value)
    return str(value) if text.startswith("###") else text
