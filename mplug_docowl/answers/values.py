"""A short answer as a typed value."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser
from price_parser import Price

from mplug_docowl.answers.fields import Field


def parse(text: str, field: Field) -> object:
    """None if the text does not plainly give a value of the field's type."""
    if "enum" in field.schema:
        return next((x for x in field.schema["enum"] if str(x).lower() == text.lower()), None)
    if field.kind in ("number", "integer"):
        return _number(text)
    if field.kind == "boolean":
        return {"yes": True, "true": True, "no": False, "false": False}.get(text.lower().strip("."))
    return _date(text) if field.schema.get("format") == "date" else text


def _number(text: str) -> int | float | None:
    amount = Price.fromstring(text).amount
    if amount is None:
        return None
    if re.match(r"[^\w]*[-\u2212(]\D{0,4}\d", text):  # accountants write a loss in brackets
        amount = -amount
    return int(amount) if amount == int(amount) else float(amount)


def _date(text: str) -> str | None:
    """01/02/2024 is two dates and "March 2024" is thirty-one, so neither gives one."""
    is_year_first = re.match(r"\d{4}\D", text) is not None
    with suppress(ValueError, OverflowError):
        readings = {
            parser.parse(text, default=default, dayfirst=day_first and not is_year_first).date()
            for day_first, default in ((True, datetime(2000, 1, 1)), (False, datetime(2004, 3, 3)))
        }
        if len(readings) == 1:
            return str(readings.pop())
    return None
