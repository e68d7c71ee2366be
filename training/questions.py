"""Defines a training document and its questions."""

from dataclasses import dataclass, field
from decimal import Decimal
from zlib import crc32

from mplug_docowl.document.structure import Page
from training.written import Label

_HELD_OUT_PERCENT, _MATCHED_PERCENT = 7, 70


@dataclass(frozen=True)
class Question:
    """A question, its answer, and whatever its source tells of the way to that answer."""

    text: str
    label: Label
    earlier: str = ""
    operations: frozenset[str] | None = None  # If this is set, no other operation is right.
    figures: frozenset[Decimal] | None = None  # These are the operands, without their signs.
    cell: tuple[int, int] | None = None  # These are the answer's row and column.
    rows: frozenset[int] | None = None  # A plan over a grid must take just these rows.
    is_generated: bool = False


@dataclass
class Document:
    source: str
    name: str
    pages: list[Page]
    questions: list[Question] = field(default_factory=list)
    arrays: list[Question] = field(default_factory=list)  # Each asks for a column.
    # A written paper knows its values by label or heading, which layout analysis may get wrong.
    values: frozenset[tuple[str, str]] | None = None


def is_held_out(name: str) -> bool:
    """Tells whether a document is kept from the networks, for fitting the confidence."""
    return _lot(name) < _HELD_OUT_PERCENT


def trains_matching(source: str, name: str) -> bool:
    """Tells whether the matcher learns a document's questions.

    The planner is told so, since those matches are better than a new paper's will be.
    """
    is_chosen = source == "labels" or (
        source in ("papers", "typed") and _lot(name) >= 100 - _MATCHED_PERCENT
    )
    return is_chosen and not is_held_out(name)


def _lot(name: str) -> int:
    return crc32(name.encode()) % 100
