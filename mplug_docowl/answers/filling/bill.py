"""What an invoice or a receipt says, by concept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.addresses import as_one
from mplug_docowl.answers.filling.concepts import Meaning, label_meaning
from mplug_docowl.answers.filling.pairs import Pair, pairs_of
from mplug_docowl.answers.filling.parties import Party, parties_of
from mplug_docowl.answers.filling.strips import Span, strips_of
from mplug_docowl.answers.filling.sums import Sums
from mplug_docowl.answers.filling.tags import UNKNOWN, Tags, tags_of
from mplug_docowl.answers.notation import Notation
from mplug_docowl.structure import Page

# A bill that has such a thing names it with one of these tags.
_TELLTALES = {
    "due_date": {"due"},
    "delivery_date": {"ship"},
    "order_date": {"order"},
    "order": {"order"},
    "customer_number": {"buyer", "account"},
    "discount": {"discount"},
    "shipping": {"ship"},
    "tip": {"tip"},
    "fax": {"fax"},
    "tax": {"tax", "without", "with", "net", "sub"},
}
_SHAPED = ("iban", "email", "website", "phone", "time")  # told without a label
_DIALLING_CODE = re.compile(r"\+|\(\d{2,5}\)")
_MAX_STRIPS = 600  # searched at either end of a document for single values


@dataclass(frozen=True)
class Found:
    span: Span
    is_clear: bool = True


class Bill:
    def __init__(self, pages: Sequence[Page], notation: Notation) -> None:
        self._pages, self._notation = pages, notation
        self.strips = [strip for page in pages for strip in strips_of(page)]
        is_long = len(self.strips) > 2 * _MAX_STRIPS
        self._ends = (
            self.strips[:_MAX_STRIPS] + self.strips[-_MAX_STRIPS:] if is_long else self.strips
        )
        self.sums = Sums(self._ends, notation)

    @cached_property
    def is_one(self) -> bool:
        """A statement of accounts has totals too, but neither this title nor tax or payment."""
        first = [span for strip in self._ends[:40] for span in strip]
        has_title = any("invoice" in x.tags and len(x.text.split()) < 7 for x in first)
        total = self.sums.choice("total")
        has_cents = any(shapes.has_cents(pair.value.text) for pair in self.sums.pairs)
        is_till = self._pages[0].source == "ocr" and has_cents and total is not None
        return (has_title and bool(self.sums.pairs)) or is_till or bool(total and total.is_checked)

    def find(self, meaning: Meaning) -> Found | None:
        """Anything but an amount."""
        if meaning.kind == "party":
            return self._of_party(meaning)
        if meaning.kind == "date":
            return self._date(meaning.concept)
        if meaning.concept in ("number", "order", "customer_number"):
            return _only([x for x in self._codes if x.concept == meaning.concept])
        if meaning.concept == "currency":
            return self._currency()
        if meaning.concept in shapes.PATTERNS:
            return self._shaped(meaning)
        return self._text(meaning.concept)

    def has_shape(self, concept: str) -> bool:
        """Whether anything could be such a value, or is labelled as one."""
        spans = [span for strip in self.strips for span in strip]
        if any(concept in span.tags for span in spans):
            return True
        if concept not in _SHAPED:
            return True
        found = (match[0] for span in spans for match in shapes.matches(concept, span))
        return any(map(shapes.could_be_iban, found) if concept == "iban" else found)

    def is_silent_on(self, meaning: Meaning) -> bool:
        """Whether it labels its values in words that we know, and none could be this one."""
        telltales = _TELLTALES.get(meaning.concept)
        if meaning.side == "receiver" and meaning.kind == "party":
            return self._is_well_labelled and not self._mentions({"receiver", "ship"})
        if telltales is None or not self._is_well_labelled:
            return False
        if meaning.kind == "date":
            return all(x.concept or x.tags <= {"time"} for x in self._dates) and not any(
                x.concept == meaning.concept for x in self._dates
            )
        if meaning.concept == "order" and any({"your", "reference"} <= x.tags for x in self._codes):
            return False
        if meaning.concept == "customer_number":
            return not any(x.tags & telltales for x in self._codes)
        return not self._mentions(telltales)

    def _mentions(self, tags: set[str]) -> bool:
        return any(span.tags & tags for strip in self._ends for span in strip)

    @cached_property
    def _is_well_labelled(self) -> bool:
        total = self.sums.choice("total")
        return bool(total and (total.is_clear or total.is_checked) and self._date("date"))

    @cached_property
    def _dates(self) -> list[Pair]:
        return pairs_of(self._ends, "date", shapes.dates)

    @cached_property
    def _codes(self) -> list[Pair]:
        def codes(span: Span) -> list[re.Match[str]]:
            others = [*shapes.dates(span), *shapes.matches("time", span)]
            others += (x for x in shapes.amounts(span) if shapes.has_cents(x[0]))
            return [
                code
                for code in shapes.codes(span)
                if not any(x.start() <= code.start() < x.end() for x in others)
            ]

        pairs = pairs_of(self._ends, "code", codes)
        # A bare "No." also starts an address, and heads the numbers of the lines.
        return [
            pair
            for pair in pairs
            if not pair.is_shared
            and (pair.concept != "number" or "invoice" in pair.tags or _is_serial(pair))
        ]

    @cached_property
    def _parties(self) -> dict[str, Party]:
        first = [strip for strip in self._ends if strip[0].page is self._pages[0]]
        amounts = (
            x.strip for x in self.sums.pairs if shapes.has_cents(x.value.text) and x.strip > 4
        )
        return parties_of(first, next(amounts, len(first)))

    def _of_party(self, meaning: Meaning) -> Found | None:
        party = self._parties.get(meaning.side or "seller")
        if party and meaning.concept == "name":
            return Found(party.name, party.is_clear)
        return Found(as_one(party.address), party.is_clear) if party and party.address else None

    def _date(self, concept: str) -> Found | None:
        own = [x for x in self._dates if x.concept == concept]
        if concept != "date":
            return _only(own)
        # "Invoice date" says more than "Date", and that more than none.
        named = [x for x in own if x.tags & {"invoice", "issue"}]
        if found := _only(named) or _only([x for x in own if not x.is_loose]):
            return found
        free = own + [x for x in self._dates if not x.concept and "other" not in x.tags]
        if not free:
            return None
        return Found(free[0].value, len({x.value.text for x in free}) == 1)

    def _shaped(self, meaning: Meaning) -> Found | None:
        """The issuer's, unless the field names another party."""
        concept, side = meaning.concept, meaning.side or "seller"
        pairs = pairs_of(self._ends, meaning.kind, partial(shapes.matches, concept))
        pairs = [x for x in pairs if self._side_of(x) == side]
        found = [x for x in pairs if x.concept == concept]
        if concept == "iban":
            found = [x for x in pairs if shapes.has_iban_digits(x.value.text)] or found
        elif concept == "time":
            dated = {x.strip for x in self._dates}
            found = found or [x for x in pairs if x.strip in dated] or pairs
        elif concept == "phone":
            found = found or [
                x for x in pairs if _DIALLING_CODE.match(x.value.text) and not x.concept
            ]
        elif concept in _SHAPED:
            found = found or pairs
        if not found:
            return None
        return Found(found[0].value, len({x.value.text for x in found}) == 1)

    def _side_of(self, pair: Pair) -> str:
        if pair.meaning and pair.meaning.side:
            return pair.meaning.side
        word = pair.value.words[0]
        blocks = self._parties.items()
        return next((side for side, x in blocks if any(word in y.words for y in x.lines)), "seller")

    def _currency(self) -> Found | None:
        """That of the total, or else the only one that is printed."""
        total = self.sums.choice("total")
        near = self._ends[total.parts[0].pair.strip] if total else ()
        for spans in (near, [span for strip in self._ends for span in strip]):
            found = [x.part(*y.span()) for x in spans for y in shapes.matches("currency", x)]
            found = [x for x in found if x.text.isalpha()] or found
            if len({x.text for x in found}) == 1:
                return Found(found[0], found[0].text != "$")
        return None

    def _text(self, concept: str) -> Found | None:
        for page in self._pages:
            for pair in page.values:
                if pair.value and _is_label_of(tags_of(pair.label), concept):
                    return Found(Span.at(pair.value, pair.box, page))
        for strip in self._ends:
            for label, value in zip(strip, strip[1:2], strict=False):
                if _is_label_of(label.tags, concept) and label_meaning(value.tags) is None:
                    return Found(value)
        return None


def _is_label_of(tags: Tags, concept: str) -> bool:
    meaning = label_meaning(tags, "text")
    return meaning is not None and meaning.concept == concept and not meaning.is_loose


def _is_serial(pair: Pair) -> bool:
    return UNKNOWN not in pair.tags and sum(map(str.isdigit, pair.value.text)) >= 4


def _only(pairs: list[Pair]) -> Found | None:
    """The value that the plainest labels agree on."""
    for found in (
        [x for x in pairs if not x.is_loose and {"invoice", "number"} <= x.tags],
        [x for x in pairs if not x.is_loose and "invoice" in x.tags],
        [x for x in pairs if not x.is_loose],
        pairs,
    ):
        if found:
            is_alone = len({x.value.text for x in found}) == 1
            return Found(found[0].value, is_alone and not found[0].is_loose)
    return None
