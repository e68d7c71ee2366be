"""Cells as numbers, and numbers as they are written in an answer."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal

from mplug_docowl.answers.lookup.wording import SCALES
from mplug_docowl.answers.notation import Notation, Unclear
from mplug_docowl.documents.lexicon import is_numeric
from mplug_docowl.structure import Cell

_DATE_OR_RANGE = re.compile(r"\d ?[-/:\u2013] ?\d")
_WIDE = Context(prec=100, rounding=ROUND_HALF_UP)  # rounding fails where digits do not fit


def figure(cell: Cell, notation: Notation) -> Decimal | None:
    """Where nothing settles 1.234 it is taken for thousands, and `doubts` says so."""
    text, _, word = cell.text.rpartition(" ")
    if word not in SCALES:
        text = cell.text
    if not is_numeric(text) or _DATE_OR_RANGE.search(text):
        return None
    try:
        value = notation.number(text)
    except Unclear:
        value = replace(notation, decimal_mark="," if "." in text else ".").number(text)
    return value and value * SCALES.get(word, 1)


def doubts(cells: Iterable[Cell], notation: Notation) -> list[str]:
    try:
        for cell in cells:
            if is_numeric(cell.text):
                notation.number(cell.text)
    except Unclear as doubt:
        return [str(doubt)]
    return []


def written(value: Decimal, places: int | None = None) -> str:
    if places is not None:
        value = value.quantize(Decimal(10) ** -places, context=_WIDE).normalize()
    return f"{value + 0:,f}"  # adding 0 takes the sign off a zero


def operand(value: Decimal) -> str:
    return f"({written(value)})" if value < 0 else written(value)
