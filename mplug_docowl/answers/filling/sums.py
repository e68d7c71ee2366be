"""A bill's net amount, tax and total. Amounts that add up are preferred to those that do not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise, product

from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.pairs import Pair, pairs_of
from mplug_docowl.answers.filling.strips import Strip
from mplug_docowl.answers.notation import Notation

CENT = Decimal("0.011")
MISMATCH = "the net amount and the tax do not add up to the total"

_MAX_TRIED = 8  # of each concept, counted from the end
_MAX_ROUNDING = 1
_MAX_TAX_RATE = Decimal("0.3")
_EXTRAS = ("shipping", "fee", "tip", "discount", "rounding")


@dataclass(frozen=True, eq=False)
class Amount:
    pair: Pair
    value: Decimal


@dataclass(frozen=True)
class Choice:
    parts: tuple[Amount, ...]  # several for taxes whose sum is not printed
    is_clear: bool
    is_checked: bool = False
    review: tuple[str, ...] = ()

    @property
    def value(self) -> Decimal:
        return sum((part.value for part in self.parts), Decimal())


@dataclass(frozen=True)
class _Split:
    net: Amount
    taxes: tuple[Amount, ...]


class Sums:
    def __init__(self, strips: Sequence[Strip], notation: Notation) -> None:
        self.pairs = pairs_of(strips, "amount", shapes.amounts)
        figures = [(pair, shapes.figure(pair.value.text, notation)) for pair in self.pairs]
        self._all = [Amount(pair, value) for pair, value in figures if value is not None]
        # Where money is printed with cents, a whole number is a count or a code.
        if sum(shapes.has_cents(x.pair.value.text) for x in self._all if x.pair.concept) > 1:
            self._all = [x for x in self._all if not x.pair.value.text.isdigit()]
        self._by_concept: dict[str | None, list[Amount]] = defaultdict(list)
        for amount in self._all:
            self._by_concept[amount.pair.concept].append(amount)
        self._printed = {amount.value: amount for amount in self._all}
        self._extras = self._sums_of_extras()
        self._chosen = self._settle()

    def choice(self, concept: str) -> Choice | None:
        if concept in self._chosen:
            return self._chosen[concept]
        own = self._by_label(concept)
        if concept == "paid" and self._labelled("change", "tendered", "card"):
            return self._chosen.get("total")  # at a till, what was handed over is more than that
        stand_in = {"due": "total", "subtotal": "net"}.get(concept, "")
        if own and stand_in in self._chosen and own.value == self._chosen[stand_in].value:
            return Choice(own.parts, True, self._chosen[stand_in].is_checked)
        if concept == "net":
            return own or self._by_label("subtotal")
        return own or self._chosen.get(stand_in)

    def line_totals(self) -> set[Decimal]:
        """What the line items may add up to."""
        chosen = (self._chosen[name].value for name in ("net", "total") if name in self._chosen)
        return {*chosen, *(x.value for x in self._labelled("subtotal", "net", "total", "due"))}

    def _labelled(self, *concepts: str) -> list[Amount]:
        """The latest first."""
        return [x for name in concepts for x in self._by_concept[name][: -_MAX_TRIED - 1 : -1]]

    def _by_label(self, concept: str) -> Choice | None:
        """With no sum to go by, rivals leave it open."""
        found = [x for x in self._labelled(concept) if not x.pair.is_loose]
        found = [x for x in found if "total" in x.pair.tags] or found
        return Choice((found[0],), True) if len({x.value for x in found}) == 1 else None

    def _settle(self) -> dict[str, Choice]:
        candidates = self._labelled("total", "due")
        # At a till, "Net total" is often what is left to pay.
        candidates += (x for x in self._labelled("net") if x.pair.tags >= {"net", "total"})
        candidates += (self._printed[x] for x in self._payments() if x in self._printed)
        scores = {total: self._score(total, candidates) for total in candidates}
        total = max(scores, key=lambda x: (scores[x], abs(x.value)), default=None)
        if total is None or scores[total] <= 0:
            return {}
        split = next(self._splits(total), None) or self._unlabelled_split(total)
        is_checked = bool(split) or total.value in self._payments() or self._is_rounded(total)
        rival = max((scores[x] for x in scores if x.value != total.value), default=0)
        is_clear = not total.pair.is_loose and scores[total] - rival >= (1 if is_checked else 2)
        chosen = {"total": Choice((total,), is_clear, is_checked)}
        if split:
            chosen["net"] = Choice((split.net,), not split.net.pair.is_loose, True)
            is_labelled = all(tax.pair.concept == "tax" for tax in split.taxes)
            return chosen | {"tax": Choice(split.taxes, is_labelled, True)}
        net, tax = self._by_label("net") or self._by_label("subtotal"), self._by_label("tax")
        if net and tax and net.value != total.value:
            chosen |= {"net": net, "tax": tax}
            return {name: Choice(x.parts, False, review=(MISMATCH,)) for name, x in chosen.items()}
        return chosen

    def _score(self, total: Amount, rivals: list[Amount]) -> float:
        """How good its claim is to be the total."""
        pair = total.pair
        score = 0.0
        if pair.concept in ("total", "due"):
            is_plain = not pair.tags & {"total", "final", "gross", "due", "invoice", "with"}
            score += 0.5 if pair.is_loose or is_plain else 2
            score += 0.5 * bool(pair.tags & {"final", "gross", "with", "rounding"})
            score += 0.25 * (pair.concept == "total")
        score += 2 * any(self._splits(total))
        score += 2.5 * (total.value in self._payments())
        score += 3 * self._is_rounded(total)
        taxes = [tax.value for tax in self._labelled("tax") if tax.value]
        is_net = any(_is_same(total.value + tax, x.value) for tax, x in product(taxes, rivals))
        return score - 2 * is_net - 3 * (not total.value)

    def _payments(self) -> set[Decimal]:
        """What a till took: the cash less the change, or the charge to a card."""
        given = self._labelled("tendered", "paid")
        paid = {abs(a.value) - abs(b.value) for a, b in product(given, self._labelled("change"))}
        return {x for x in paid | {abs(card.value) for card in self._labelled("card")} if x > 0}

    def _is_rounded(self, total: Amount) -> bool:
        """Whether it is an earlier amount, after a printed rounding. Tills often omit its sign."""
        steps = [x for x in self._labelled("rounding") if 0 < abs(x.value) < _MAX_ROUNDING]
        return any(
            step.pair.strip < total.pair.strip
            and before.pair.strip < step.pair.strip
            and abs(total.value - before.value) == abs(step.value)
            for step, before in product(steps, self._labelled("total", "due", "subtotal"))
        )

    def _sums_of_extras(self) -> list[Decimal]:
        """What may stand between the net amount and the total besides tax; nothing, first."""
        extras = [
            -abs(x.value) if name == "discount" else x.value
            for name in _EXTRAS
            for x in self._labelled(name)[:1]
            if x.value
        ]
        groups = (x for count in range(len(extras) + 1) for x in combinations(extras, count))
        return [sum(group, Decimal()) for group in groups]

    def _splits(self, total: Amount) -> Iterator[_Split]:
        """Labelled amounts that make this total, the plainest first."""
        taxes = sorted(self._labelled("tax"), key=lambda x: x.pair.is_loose)
        groups = [x for count in (1, 2, 3) for x in combinations(taxes, count)]
        nets = sorted(self._labelled("net", "subtotal"), key=lambda x: x.pair.is_loose)
        nets += self._labelled("total")
        for extra, group in product(self._extras, groups):
            tax = sum(x.value for x in group)
            is_nil = not all(x.value for x in group)
            for net in nets:
                is_real = not is_nil or (len(group) == 1 and net.pair.concept != "total")
                if is_real and net is not total and _is_same(net.value + tax + extra, total.value):
                    if len(group) > 1 and tax in self._printed:
                        group = (self._printed[tax],)
                    if abs(tax) < abs(net.value):
                        yield _Split(net, tuple(sorted(group, key=lambda x: x.pair.strip)))

    def _unlabelled_split(self, total: Amount) -> _Split | None:
        """One of the two is labelled, or both stand side by side as in a summary of taxes."""
        tried = [(self._printed.get(total.value - x.value), x) for x in self._labelled("tax")]
        tried += ((x, self._printed.get(total.value - x.value)) for x in self._labelled("net"))
        for a, b in pairwise(x for x in self._all if x.pair.strip > total.pair.strip):
            if a.pair.strip == b.pair.strip and a.value + b.value == total.value:
                tried += [(a, b), (b, a)]
        for net, tax in tried:
            if net and tax and 0 < abs(tax.value) <= _MAX_TAX_RATE * abs(net.value):
                return _Split(net, (tax,))
        return None


def _is_same(a: Decimal, b: Decimal) -> bool:
    return abs(a - b) < CENT
