"""Who issued a bill, who is to pay it and who gets the goods: by labels, or by the letterhead."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.addresses import address_in, is_contact, starts_address
from mplug_docowl.answers.filling.concepts import label_meaning, side_of
from mplug_docowl.answers.filling.strips import Span, Strip, joined, next_in_line
from mplug_docowl.answers.filling.tags import DIRECTIONS, UNKNOWN, folded
from mplug_docowl.answers.filling.glossary import LEGAL_FORMS

_LEGAL_FORM = re.compile(rf"\w.* (?:{LEGAL_FORMS})$|\w(?:sdn ?bhd|gmbh)$")
_ONLY_LEGAL_FORM = re.compile(rf"(?:\w+ )?(?:{LEGAL_FORMS})")
_SEPARATOR = re.compile(r" [-\u2013|] | ?[·•●] ?|, ")
_REGISTRATION = re.compile(r" ?\((?=[^()]{0,20}\d{4})[^()]{0,40}\)?$| \d{5,12}-?\w?$")
_NOT_A_NAME = frozenset({"invoice", "greeting", "page", "date", "bank", "iban", "total", "contact"})
_MAX_LINES = 10
_MAX_NAME_WORDS = 9
_HEAD_STRIPS, _FOOT_STRIPS = 25, 8
_MIN_SCORE = 2.5


@dataclass(frozen=True)
class Party:
    name: Span
    address: Sequence[Span]
    lines: Sequence[Span]  # all of its block
    is_clear: bool = True


def parties_of(strips: Sequence[Strip], first_amount: int) -> dict[str, Party]:
    """By side. `strips` are the first page's; a letterhead ends before that of `first_amount`."""
    parties: dict[str, Party] = {}
    for side, party in _labelled(strips):
        parties.setdefault(side, party)
    ranked = _unlabelled(strips, first_amount, list(parties.values()))
    if ranked and "seller" not in parties:
        (score, seller), *others = ranked
        rivals = [(n, party) for n, party in others if not _is_same(party, seller)]
        twins = [party for _, party in ranked if _is_same(party, seller)]
        is_clear = score >= 5 and score - (rivals[0][0] if rivals else 0) >= 2
        address = next((party.address for party in twins if party.address), ())
        parties["seller"] = replace(seller, address=address, is_clear=is_clear)
    if "seller" in parties and "buyer" not in parties:
        own = {word for line in parties["seller"].address for word in line.words}
        for _, party in sorted(ranked, key=lambda found: found[1].name.rect.top):
            is_apart = party.address and own.isdisjoint(party.address[0].words)
            is_other = not any(_is_same(party, x) for x in parties.values())
            if is_apart and is_other and party.name.box[1] < 0.5:
                parties["buyer"] = replace(party, is_clear=False)
                break
    return parties


def _labelled(strips: Sequence[Strip]) -> Iterator[tuple[str, Party]]:
    for number, strip in enumerate(strips):
        for span, beside in zip(strip, (*strip[1:], None), strict=True):
            colon = span.text.find(":")
            label = span if colon < 0 else span.part(0, colon)
            if not (side := _side_named(label)):
                continue
            rest = span.part(len(label.text) + 1) if colon < 0 else span.part(colon + 1)
            under = _block(span, strips[number + 1 :])
            blocks = [[rest, *under[1:]]] if rest.text else [under[1:]]
            if beside and not rest.text and not _side_named(beside):
                is_near = beside.rect.left - span.rect.right < 8 * span.rect.height
                across = _block(beside, strips[number + 1 :])
                blocks += [across] if is_near else []
            if party := next(filter(None, map(_first_party, blocks)), None):
                yield side, party


def _side_named(label: Span) -> str | None:
    if any(map(str.isdigit, label.text)):
        return None
    if label.tags <= DIRECTIONS:
        return side_of(label.tags)
    meaning = label_meaning(label.tags, "party")
    return meaning.side if meaning and not meaning.is_loose else None


def _block(first: Span, strips: Sequence[Strip]) -> list[Span]:
    """It and the lines under it, up to the next party's label."""
    lines, start = [first], 0
    while len(lines) < _MAX_LINES:
        found = next_in_line(lines[-1], strips[start : start + 6], reach=2.2)
        if found is None or _side_named(found[1].part(0, len(found[1].text.partition(":")[0]))):
            break
        lines.append(_widened(found[1], strips[start + found[0]]))
        start += found[0] + 1
    return lines


def _widened(span: Span, strip: Strip) -> Span:
    """With its neighbours, where only a wide space parts them."""
    runs = [[strip[0]]]
    for other in strip[1:]:
        if other.rect.left - runs[-1][-1].rect.right < 2 * other.rect.height:
            runs[-1].append(other)
        else:
            runs.append([other])
    return joined(next(run for run in runs if span in run))


def _first_party(lines: list[Span]) -> Party | None:
    """A customer's number may come before the name."""
    return next(filter(None, (_party(lines[start:]) for start in range(min(len(lines), 2)))), None)


def _party(lines: list[Span]) -> Party | None:
    """If the first line is a name."""
    name, *rest = [*_pieces(lines[0]), *lines[1:]]
    if rest and _runs_on(name, rest[0]):
        name = joined([name, rest.pop(0)])
    if number := _REGISTRATION.search(name.text):
        name = name.part(0, number.start())
    if bare := re.search(r"\w.*[\w.)!]", name.text):
        name = name.part(*bare.span())
    return Party(name, address_in(rest), lines) if _could_be_name(name) else None


def _runs_on(name: Span, line: Span) -> bool:
    if name.text.endswith(("&", " and", " und")):
        return True
    is_alike = abs(name.rect.height - line.rect.height) < 0.2 * line.rect.height
    is_ending = _ONLY_LEGAL_FORM.fullmatch(folded(line.text))
    return bool(is_alike and is_ending and not _has_legal_form(name))


def _pieces(line: Span) -> list[Span]:
    """A name and its address may share a line."""
    cuts = list(_SEPARATOR.finditer(line.text[:300]))
    starts, ends = [0, *(x.end() for x in cuts)], [*(x.start() for x in cuts), len(line.text)]
    pieces = [line.part(start, end) for start, end in zip(starts, ends, strict=True)]
    if len(pieces) > 1 and _ONLY_LEGAL_FORM.fullmatch(folded(pieces[1].text)):  # "Acme, Inc."
        pieces[:2] = [line.part(0, ends[1])]
    is_several = any(starts_address(x) or is_contact(x) for x in pieces[1:])
    return pieces if is_several or _has_legal_form(pieces[0]) else [line]


def _has_legal_form(name: Span) -> bool:
    return bool(_LEGAL_FORM.search(folded(name.text)))


def _could_be_name(name: Span) -> bool:
    letters, digits = (sum(map(test, name.text)) for test in (str.isalpha, str.isdigit))
    if letters < 3 or digits > 3 or len(name.text.split()) > _MAX_NAME_WORDS or ":" in name.text:
        return False
    if _has_legal_form(name):
        return not name.tags & {"greeting", "bank"}
    is_label = UNKNOWN not in name.tags or name.tags & _NOT_A_NAME
    return not (is_label or is_contact(name) or starts_address(name) or any(shapes.amounts(name)))


def _unlabelled(
    strips: Sequence[Strip], first_amount: int, taken: list[Party]
) -> list[tuple[float, Party]]:
    """The names at the head and the foot of the page, the likeliest issuer first."""
    used = {word for party in taken for line in (party.name, *party.address) for word in line.words}
    head = range(min(first_amount, _HEAD_STRIPS, len(strips)))
    foot = range(max(len(strips) - _FOOT_STRIPS, len(head)), len(strips))
    found: list[Party] = []
    for number in (*head, *foot):
        for span in strips[number]:
            line = _widened(span, strips[number])
            if line.words[0] is not span.words[0] or not used.isdisjoint(span.words):
                continue
            party = _party([line, *_block(line, strips[number + 1 :])[1:]])
            if party is None or any(_is_same(party, other) for other in taken):
                continue
            if number in head or _has_legal_form(party.name):
                found.append(party)
                used.update(word for x in (party.name, *party.address) for word in x.words)
    scored = [(_score(party, found, strips, len(head)), party) for party in found]
    return sorted((x for x in scored if x[0] >= _MIN_SCORE), key=lambda x: -x[0])


def _score(party: Party, others: list[Party], strips: Sequence[Strip], head: int) -> float:
    """How much speaks for its being the issuer."""
    name = party.name
    spans = [span for strip in strips[:_HEAD_STRIPS] + strips[-_FOOT_STRIPS:] for span in strip]
    size = name.words[0].box[3] - name.words[0].box[1]
    usual = median(span.box[3] - span.box[1] for span in spans)
    is_at_foot = head < len(strips) and name.rect.top >= strips[head][0].rect.top
    sites = [
        x[0] for span in spans for kind in ("email", "website") for x in shapes.matches(kind, span)
    ]
    start = folded(name.text).replace(" ", "")[:6]
    signs = (
        (3.0, _has_legal_form(name)),
        (2.0, bool(party.address)),
        (1.0, bool(party.address) and _gap(name, party.address[0]) < 1.5),
        (1.5, any(map(is_contact, party.lines))),
        (1.5, size > 1.25 * usual),
        (1.5, party is others[0] and not is_at_foot),
        (2.0, is_at_foot),
        (1.5, bool(party.address) and party.address[0].words[0] in party.lines[0].words),
        (1.0, any(x is not party and _is_same(x, party) for x in others)),
        (1.0, any(start in folded(site).replace(" ", "") for site in sites)),
        (-1.5, name.text.islower()),  # as a note in handwriting is read
    )
    return sum(weight for weight, holds in signs if holds)


def _gap(above: Span, below: Span) -> float:
    """In lines."""
    return (below.rect.top - above.rect.bottom) / max(below.rect.height, 1)


def _is_same(a: Party, b: Party) -> bool:
    short, long = sorted((folded(a.name.text), folded(b.name.text)), key=len)
    return long.startswith(short)
