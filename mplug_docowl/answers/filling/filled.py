"""A value that was copied from a page."""

from dataclasses import dataclass, field

from mplug_docowl.answers import values
from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.notation import Notation, Unclear
from mplug_docowl.structure import Box


@dataclass
class Filled:
    """`value` is None if the text is no value of the field's type."""

    value: object
    text: str
    page: int
    box: Box
    is_clear: bool = True  # nothing else on the page has as good a claim
    review: list[str] = field(default_factory=list)


def typed(text: str, page: int, box: Box, wanted: Field, notation: Notation) -> Filled:
    try:
        return Filled(values.parse(text, wanted, notation), text, page, box)
    except Unclear as doubt:
        return Filled(None, text, page, box, False, [str(doubt)])
