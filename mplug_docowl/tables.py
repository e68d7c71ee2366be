"""Extracted values as spreadsheet cells."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any


def to_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")  # the mark tells Excel the encoding


def _cell(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return "'" + value if re.match(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", value) else value


def value_at(data: dict[str, Any], pointer: str) -> Any:
    for key in pointer_keys(pointer):
        data = data[key]
    return data


def pointer_keys(pointer: str) -> Iterator[str]:
    return (key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def column_name(pointer: str) -> str:
    return ".".join(pointer_keys(pointer))
