"""Single values by their labels. Amounts that add up are preferred to those that do not."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, product

from mplug_docowl.answers.fields import Field
from mplug_docowl.answers.filling.concepts import concept, concept_of, folded
from mplug_docowl.answers.filling.filled import Filled, typed
from mplug_docowl.answers.notation import Notation, Unclear
from mplug_docowl.structure import LabelledValue, Page

CENT = Decimal("0.011")
_AMOUNTS = ("net", "tax", "total", "rounding", "tendered", "change")
_AMOUNT = re.compile(r"[^\w%]*(?:[A-Z]{1,3}\W*)?\d[\d.,' ]*[^\w%]*(?:[A-Z]{1,3})?")
_DATE = re.compile(r"\d{1,4}([./-])\d\d?\1\d{2,4}|\d\d?[ -][^\W\d]{3,}[ -]\d{2,4}")
_SHAPES: dict[str | None, str] = {
    **dict.fromkeys(("date", "due_date"), r"\d\d?\D.*\d\d"),
    **dict.fromkeys(("number", "order"), r"^\S*\d\S*$"),
}
_MAX_TRIED = 12


@dataclass(frozen=True, eq=False)
class _Found:
    page: int
    pair: LabelledValue
    amount: Decimal | None = None

    @property
    def size(self) -> Decimal:
        return abs(self.amount or Decimal())


class Labels:
    def __init__(self, pages: Sequence[Page], notation: Notation) -> None:
        self._notation = notation
        self._by_concept: dict[str | None, list[_Found]] = defaultdict(list)
        self._by_label: dict[str, list[_Found]] = defaultdict(list)
        self._amounts: list[_Found] = []
        for page in pages:
            for pair in page.values:
                self._by_label[folded(pair.label)].append(self._add(page.number, pair))
            # Any two neighbours may be a label and its value, if the label is one that we know.
            known = {pair.box for pair in page.values}
            for a, b in (pair for row in page.rows for pair in pairwise(row)):
                if b.box not in known:
                    self._add(page.number, LabelledValue(a.text, b.text, a.box, b.box))
        self._checked, self._adds_up = self._settle_amounts()

    def _add(self, page: int, pair: LabelledValue) -> _Found:
        name, amount = concept(pair.label), None
        with suppress(Unclear):
            amount = self._notation.number(pair.value) if _AMOUNT.fullmatch(pair.value) else None
        found = _Found(page, pair, amount)
        if amount is not None:
            self._amounts.append(found)
        if name in _AMOUNTS:
            is_fit = amount is not None
        else:
            is_fit = bool(re.search(_SHAPES.get(name, r"\d"), pair.value))
        if is_fit:
            self._by_concept[name].append(found)
        return found

    def _settle_amounts(self) -> tuple[dict[str, _Found], bool]:
        """Those that a sum bears out, and whether all three kinds are there and none does."""

        def last(name: str) -> list[tuple[_Found, Decimal]]:
            found = sorted(self._by_concept[name], key=lambda x: (x.page, x.pair.box[1]))
            return [(x, x.amount) for x in found[::-1][:_MAX_TRIED] if x.amount is not None]

        checked = {}
        triples = list(product(last("net"), last("tax"), last("total")))
        sums = [(n, t, s) for (n, a), (t, b), (s, c) in triples if abs(a + b - c) < CENT]
        if sums:
            best = max(sums, key=lambda found: found[2].size)
            checked = dict(zip(("net", "tax", "total"), best, strict=True))
        # The till's own sums come last: what was rounded, and what was paid less the change.
        due = [a + b for (_, a), (_, b) in product(last("total"), last("rounding")) if b]
        due += (abs(a) - abs(b) for (_, a), (_, b) in product(last("tendered"), last("change")))
        for found in self._amounts:
            if (
                found.amount
                and found.amount in due
                and concept(found.pair.label) in ("total", None)
            ):
                checked["total"] = found
        return checked, bool(sums) or not triples

    def fill(self, field: Field) -> Filled | None:
        """None leaves it to the model."""
        name = concept_of(field)
        if field.needs_grammar or (name in _AMOUNTS and field.kind == "string"):
            name = None
        own = self._by_label.get(folded(field.subject)) or self._by_label.get(folded(field.label))
        found = [self._checked[name]] if name in self._checked else name and self._by_concept[name]
        if field.needs_grammar or not (found := found or own):
            return None
        if name == "date":  # "Invoice date" says more than "Date"
            found = [x for x in found if len(folded(x.pair.label)) > 5] or found
        is_clear = len({x.pair.value if x.amount is None else x.amount for x in found}) == 1
        if not is_clear and name != "total":
            return None
        best = max(found, key=lambda x: x.size)
        text = best.pair.value
        if name in ("date", "due_date") and (day := _DATE.search(text)):
            text = day[0]
        filled = typed(text, best.page, best.pair.box, field, self._notation)
        if not text:  # the document has the field, and leaves it blank
            filled.value = None
        elif filled.value is None and not filled.review:
            return None
        filled.is_clear &= is_clear
        if name in ("net", "tax", "total") and not self._adds_up and name not in self._checked:
            filled.review.append("the net amount and the tax do not add up to the total")
        if name == "iban" and text and not _is_iban(text):
            filled.review.append("the IBAN's check digits do not hold")
        return filled


def _is_iban(text: str) -> bool:
    chars = re.sub("[^A-Z0-9]", "", text.upper())[:40]
    return bool(chars) and int("".join(str(int(c, 36)) for c in chars[4:] + chars[:4])) % 97 == 1
