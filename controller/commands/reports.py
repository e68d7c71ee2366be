"""A journal's records as a spreadsheet: a row for each file, and every run's columns."""

from pathlib import Path
from typing import Any

from controller.commands.journal import Record
from controller.commands.review_sheets import sheets_of
from mplug_docowl.answers.fields import Field
from mplug_docowl.tables import column_name, to_csv, value_at, whole_fields
from mplug_docowl.workbook import to_workbook


def render(fields: list[Field], output: Path, records: list[Record]) -> bytes:
    return (as_csv if output.suffix.lower() == ".csv" else as_xlsx)(records, fields)


def as_csv(records: list[Record], fields: list[Field]) -> bytes:
    pointers = _pointers(records, fields)
    columns = [column_name(p) + suffix for p in pointers for suffix in ("", " confidence", " page")]
    rows: list[list[Any]] = [["file", *columns, "error"]]
    for record in records:
        row = [record["file"]]
        for pointer in pointers:
            if support := record.get("fields", {}).get(pointer):
                page = next((place["page"] for place in support["evidence"]), None)
                row += [value_at(record["data"], pointer), support["confidence"], page]
            else:
                row += [None] * 3
        rows.append([*row, record.get("error", {}).get("message")])
    return to_csv(rows)


def as_xlsx(records: list[Record], fields: list[Field]) -> bytes:
    return to_workbook(sheets_of(records, _pointers(records, fields), fields))


def _pointers(records: list[Record], fields: list[Field]) -> list[str]:
    """This run's fields, and then those of runs with other schemas."""
    others = (x for record in records for x in whole_fields(record.get("fields", ())))
    return list(dict.fromkeys([*(field.pointer for field in fields), *others]))
