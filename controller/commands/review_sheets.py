"""A journal's records laid out for a person to check: the files, then each array of objects."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from controller.commands.journal import Record
from mplug_docowl.answers.fields import Field, item_fields
from mplug_docowl.tables import column_name, value_at
from mplug_docowl.workbook import Entry, Sheet, Value, is_too_long

SURE = 0.9  # the confidence from which nobody is asked to check
_TOO_LONG = "too long for a cell; the journal (.xlsx.jsonl) has all of it"


@dataclass(frozen=True)
class _Reading:
    """A value, and its support as the journal has it, which in an old one has no `review`."""

    value: Value
    support: dict[str, Any]

    @property
    def doubts(self) -> list[str]:
        reasons = [*self.support.get("review", ()), *[_TOO_LONG] * is_too_long(self.value)]
        if reasons or (confidence := self.support["confidence"]) >= SURE:
            return reasons
        return ["not found" if self.value is None else f"confidence {confidence:g}"]


_Readings = dict[str, _Reading]  # by JSON Pointer, from the record or from the item


def sheets_of(
    records: list[Record], pointers: list[str], fields: list[Field], names_people: bool = False
) -> list[Sheet]:
    """The journal keeps no schema, so only `fields` can say which texts are dates.

    With `names_people`, two more columns list the values that a person corrected and confirmed.
    """
    marks = ("corrected", "confirmed") * names_people
    columns = {field.pointer: item_fields(field) for field in fields if field.kind == "array"}
    arrays = [x for x in pointers if columns.get(x) or any(_items(each, x) for each in records)]
    files = Sheet("Files", [*_headings(pointers, marks), "error"])
    dates = _dates(fields)
    for record in records:
        readings = {
            x: _Reading(_summary(record, x, x in dates), record["fields"][x])
            for x in pointers
            if x in record.get("fields", {})
        }
        error = record.get("error", {}).get("message")
        row = _row(record["file"], pointers, readings, marks, ["could not be read"] * bool(error))
        files.rows.append([*row, Entry(error, bool(error))])
    return [files, *(_item_sheet(records, x, columns.get(x, []), marks) for x in arrays)]


def _item_sheet(
    records: list[Record], array: str, properties: list[Field], marks: Sequence[str]
) -> Sheet:
    dates = _dates(properties)
    items = [(x["file"], item) for x in records for item in _item_readings(x, array, dates)]
    found = (pointer for _, item in items for pointer in item)
    pointers = list(dict.fromkeys([*(field.pointer for field in properties), *found]))
    rows = [_row(file, pointers, item, marks, []) for file, item in items]
    return Sheet(column_name(array), _headings(pointers, marks), rows)


def _headings(pointers: list[str], marks: Sequence[str]) -> list[str]:
    by_people = (f"{mark} by a person" for mark in marks)
    return ["file", *map(column_name, pointers), "confidence", "review", *by_people]


def _row(
    file: str, pointers: list[str], readings: _Readings, marks: Sequence[str], reasons: list[str]
) -> list[Entry]:
    """The file, its values, their lowest confidence, the reasons to look, and a person's marks."""
    doubts = {pointer: reading.doubts for pointer, reading in readings.items()}
    columns_by_doubt: dict[str, list[str]] = {}
    for pointer, own in doubts.items():
        for doubt in own:
            columns_by_doubt.setdefault(doubt, []).append(column_name(pointer))
    named = (f"{', '.join(names)}: {doubt}" for doubt, names in columns_by_doubt.items())
    review = "; ".join([*reasons, *named])
    values = (
        Entry(readings[x].value, bool(doubts[x])) if x in readings else Entry(None)
        for x in pointers
    )
    lowest = min((x.support["confidence"] for x in readings.values()), default=None)
    marked = (
        Entry(
            ", ".join(column_name(x) for x in readings if readings[x].support.get("person") == mark)
        )
        for mark in marks
    )
    return [Entry(file, bool(review)), *values, Entry(lowest), Entry(review, bool(review)), *marked]


def _summary(record: Record, pointer: str, is_date: bool) -> Value:
    """An array with a sheet of its own is only counted."""
    if items := _items(record, pointer):
        return f"{len(items)} row{'s' * (len(items) != 1)}"
    return _typed(value_at(record["data"], pointer), is_date)


def _items(record: Record, pointer: str) -> list[dict[str, Any]]:
    """Empty, unless the field is an array of objects."""
    value = value_at(record["data"], pointer) if pointer in record.get("fields", {}) else None
    return value if isinstance(value, list) and all(isinstance(x, dict) for x in value) else []


def _item_readings(record: Record, array: str, dates: set[str]) -> Iterator[_Readings]:
    """A cell with no support of its own, as when a model wrote the list, has the array's."""
    for number, item in enumerate(_items(record, array)):
        readings, supports = {}, record["fields"]
        for pointer, value in _leaves(item, Field((), {})):
            own = supports.get(f"{array}/{number}{pointer}")
            if own or value is not None:
                readings[pointer] = _Reading(
                    _typed(value, pointer in dates), own or supports[array]
                )
        yield readings


def _leaves(item: dict[str, Any], parent: Field) -> Iterator[tuple[str, object]]:
    for key, value in item.items():
        child = replace(parent, path=(*parent.path, key))
        if value and isinstance(value, dict):
            yield from _leaves(value, child)
        else:
            yield child.pointer, value


def _dates(fields: list[Field]) -> set[str]:
    return {field.pointer for field in fields if field.schema.get("format") == "date"}


def _typed(value: object, is_date: bool) -> Value:
    if is_date and isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list) and all(isinstance(x, str) and ";" not in x for x in value):
        return "; ".join(value)
    return json.dumps(value, ensure_ascii=False)
