"""A value that was copied from a page."""

from dataclasses import dataclass, field

from mplug_docowl.answers import values
from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.filling.shapes import with_its_point
from mplug_docowl.answers.filling.strips import Span
from mplug_docowl.answers.notation import Notation, Unclear
from mplug_docowl.structure import Box


@dataclass(frozen=True)
class Place:
    text: str
    page: int
    box: Box

    @classmethod
    def of(cls, span: Span) -> "Place":
        return cls(span.text, span.page.number, span.box)


@dataclass
class Filled:
    """With no text in any of its places, it says that the document has no such value."""

    value: object = None
    places: tuple[Place, ...] = ()  # several only for a sum
    is_clear: bool = True  # it is labelled, and nothing else on the page has as good a claim
    is_checked: bool = False  # a sum or a check digit bears it out
    review: list[str] = field(default_factory=list)


def typed(place: Place, wanted: Field, notation: Notation, is_clear: bool = True) -> Filled:
    """Its value is None if the text is no value of the field's type."""
    text = place.text if wanted.kind == "string" else with_its_point(place.text)
    try:
        return Filled(
            values.parse(text, wanted, notation), (place,), is_clear and text == place.text
        )
    except Unclear as doubt:
        return Filled(None, (place,), is_clear=False, review=[str(doubt)])
