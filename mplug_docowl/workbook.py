"""Typed rows as an XLSX workbook, within Excel's limits."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import count

from xlsxwriter import Workbook
from xlsxwriter.format import Format

from mplug_docowl.errors import DocOwlError

Value = str | int | float | bool | date | None

_MAX_TEXT_CHARS = 32_767
_MAX_ROWS, _MAX_COLUMNS = 1_048_575, 16_384  # the rows below the headings
_MAX_NAME_CHARS = 31
_MAX_NUMBER = 10**15  # Excel keeps 15 digits
_FIRST_DAY = date(1900, 3, 1)  # Excel has none before 1900, and takes that for a leap year
_MAX_WIDTH_CHARS = 60
_CUT = " [cut]"
_MARK_COLOUR = "#FFEB9C"


@dataclass(frozen=True)
class Entry:
    value: Value
    is_marked: bool = False


@dataclass
class Sheet:
    name: str
    headings: list[str]
    rows: list[list[Entry]] = field(default_factory=list)


def is_too_long(value: Value) -> bool:
    """Such a text is cut, and ends by saying so."""
    return isinstance(value, str) and _start(value, _MAX_TEXT_CHARS) != _encodable(value)


def to_workbook(sheets: Sequence[Sheet]) -> bytes:
    """A sheet with too many rows goes on in another. No text becomes a formula or a link."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        for sheet in sheets:
            if len(sheet.headings) > _MAX_COLUMNS:
                message = f"Excel takes {_MAX_COLUMNS:,} columns, too few for {sheet.name}"
                raise DocOwlError("limit_exceeded", f"{message}; write .jsonl or .csv")
            for first in range(0, len(sheet.rows) or 1, _MAX_ROWS):
                _add(book, Sheet(sheet.name, sheet.headings, sheet.rows[first : first + _MAX_ROWS]))
    return file.getvalue()


def _add(book: Workbook, sheet: Sheet) -> None:
    @cache
    def style(number_format: str, is_marked: bool) -> Format:
        fill = {"bg_color": _MARK_COLOUR} if is_marked else {}
        return book.add_format({"num_format": number_format} | fill)

    page = book.add_worksheet(_free_name(sheet.name, list(book.sheetnames)))
    bold = book.add_format({"bold": True, "bottom": 1})
    for column, heading in enumerate(sheet.headings):
        page.write_string(0, column, _as_text(heading), bold)
        entries = [row[column] for row in sheet.rows]
        has_fractions = any(isinstance(entry.value, float) for entry in entries)
        number_format = "#,##0.00########" if has_fractions else "0"
        # A number shows as #### unless there is room for its separators and its cents too.
        longest = max(len(str(x)) for x in (heading, *(entry.value for entry in entries)))
        page.set_column(
            column, column, min(longest + (8 if has_fractions else 3), _MAX_WIDTH_CHARS)
        )
        for row, entry in enumerate(entries, 1):
            match entry.value:
                case None | "":
                    page.write_blank(row, column, None, style("General", entry.is_marked))
                case bool(flag):
                    page.write_boolean(row, column, flag, style("General", entry.is_marked))
                case int(number) | float(number) if abs(number) < _MAX_NUMBER:
                    page.write_number(row, column, number, style(number_format, entry.is_marked))
                case date() as day if day >= _FIRST_DAY:
                    page.write_datetime(row, column, day, style("yyyy-mm-dd", entry.is_marked))
                case other:
                    page.write_string(row, column, _as_text(other), style("@", entry.is_marked))
    page.freeze_panes(1, 1)
    page.autofilter(0, 0, len(sheet.rows), len(sheet.headings) - 1)


def _free_name(wanted: str, taken: list[str]) -> str:
    """Excel ignores case, and keeps the name History for itself."""
    legal = re.sub(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]", "_", wanted)
    refused = {"", "history", *(name.casefold() for name in taken)}
    suffixes = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (_start(legal, _MAX_NAME_CHARS - len(end)).strip("'") + end for end in suffixes)
    return next(name for name in names if name.casefold() not in refused)


def _as_text(value: Value) -> str:
    text = _encodable(str(value))
    return _start(text, _MAX_TEXT_CHARS - len(_CUT)) + _CUT if is_too_long(text) else text


def _encodable(text: str) -> str:
    """A file's name need not be Unicode."""
    return text.encode(errors="backslashreplace").decode()


def _start(text: str, num_chars: int) -> str:
    """As Excel counts, for which an emoji is two."""
    return _encodable(text).encode("utf-16-le")[: 2 * num_chars].decode("utf-16-le", "ignore")
