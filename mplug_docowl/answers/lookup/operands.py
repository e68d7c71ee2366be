"""The cells that a calculation is about: two that are named, or a whole row or column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from mplug_docowl.answers.lookup import wording
from mplug_docowl.answers.lookup.asking import Asking
from mplug_docowl.answers.lookup.facts import Facts, Name
from mplug_docowl.answers.lookup.matching import Pick
from mplug_docowl.documents.lexicon import is_numeric
from mplug_docowl.structure import Cell

_MAX_PICKS, _MAX_SPLITS = 16, 8
_SPOKEN = wording.OPERATORS | wording.SHARE | wording.OVER | wording.UNDER | wording.CONNECTORS


@dataclass(frozen=True)
class Operands:
    """Each cell, with the name that tells it from the others."""

    cells: list[Cell]
    names: list[Name]
    left_over: set[str]
    options: tuple[str, ...] = ()  # as the question offers them


def two(asking: Asking, connectors: frozenset[str] = wording.CONNECTORS) -> Operands | None:
    """What tells the first from the second must stand before a word such as "to", and the rest
    after it."""
    matcher, best, best_score = asking.matcher, None, 0.0
    asked = _asked(asking)
    for common, *sides in islice(_splits(asking.text, connectors), _MAX_SPLITS):
        shared, *own = (
            [x for x in asking.terms_of(text) if x in asked] for text in (common, *sides)
        )
        firsts, seconds = (
            [
                x
                for x in matcher.picks(matcher.weights(a, b + shared), a)[:_MAX_PICKS]
                if _is_fit(asking, x)
            ]
            for a, b in (own, own[::-1])
        )
        for a, b in product(firsts, seconds):
            # "Liabilities and equity" is not the first of "liabilities or equity".
            astray = (a.row.own & set(own[1]) - set(own[0]), b.row.own & set(own[0]) - set(own[1]))
            cost = sum(map(matcher.weight, astray[0] | astray[1])) * (a.row.own != b.row.own)
            score = a.score + b.score - 1.2 * cost
            if _told_apart(a, b, set(own[0]), set(own[1])) and score > best_score + 0.01:
                best, best_score = (a, b), score
                options = tuple(side.strip(" ?.") for side in sides) if common else ()
    if best is None:
        return None
    a, b = best
    left_over = asking.left_over(a.facts, a.terms, b.terms, _SPOKEN)
    names: list[Name] = [a.column, b.column] if a.row is b.row else [a.row, b.row]
    return Operands([a.cell, b.cell], names, left_over, options)


def _splits(text: str, connectors: frozenset[str]) -> Iterator[tuple[str, str, str]]:
    """What is common to both, and each side. Options may be set off by a colon or a comma."""
    for word in re.finditer(r"\w+", text):
        if word[0].lower() in connectors:
            before = text[: word.start()]
            common, _, first = before.rpartition(
                ":" if ":" in before else ", " if word[0] == "or" else "\0"
            )
            yield common, first, text[word.end() :]


def _is_fit(asking: Asking, pick: Pick) -> bool:
    return asking.names(pick) and any(map(str.isdigit, pick.cell.text))


def _told_apart(a: Pick, b: Pick, first: set[str], second: set[str]) -> bool:
    if a.cell is b.cell:
        return False

    def is_said(x: Name, y: Name) -> bool:
        only_x, only_y = (p.own - q.own | p.terms - q.terms for p, q in ((x, y), (y, x)))
        return bool(only_x & first and only_y & second)

    def is_same(x: Name, y: Name) -> bool:
        return not any(not wording.PERIOD.fullmatch(term) for term in x.own ^ y.own)

    by_row, by_column = is_said(a.row, b.row), is_said(a.column, b.column)
    if a.facts is not b.facts:
        return (by_row or by_column) and is_same(a.row, b.row) and is_same(a.column, b.column)
    return (by_row or a.row is b.row) and (by_column or a.column is b.column)


def series(asking: Asking) -> Operands | None:
    """Down the column that is named, or along the row that is. Totals are left out."""
    found = [
        x
        for facts in asking.matcher.tables
        for x in (_down(asking, facts), _along(asking, facts))
        if x
    ]
    weight = asking.matcher.weight
    return min(found, key=lambda x: sum(map(weight, x.left_over)), default=None)


def _asked(asking: Asking) -> dict[str, float]:
    return asking.matcher.weights(set(asking.terms) - (_SPOKEN - wording.TOTAL))


def _down(asking: Asking, facts: Facts) -> Operands | None:
    matcher, asked = asking.matcher, _asked(asking)
    rows = [row for row in facts.rows if row.cells and not row.is_total]
    scores = {
        number: round(matcher.score(column, asked, asking.terms, 0.02), 1)
        for number, column in facts.columns.items()
        if sum(number in row.cells and is_numeric(row.cells[number].text) for row in rows) > 1
    }
    ranked = sorted(scores, key=lambda number: -scores[number])
    if not ranked or (len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]]):
        return None
    number, column = ranked[0], facts.columns[ranked[0]]
    rest = asked.keys() - column.terms
    named = [row for row in rows if row.own <= rest]
    shares = [len(row.asides & rest - wording.FILLER - wording.TOTAL) for row in rows]
    within = [row for row, share in zip(rows, shares, strict=True) if share == max(shares) > 0]
    if len(named) == 1 or (not named and not within and _has_subtotals(facts)):
        return None
    rows = [row for row in named or within or rows if number in row.cells]
    if not named and _has_subtotals(facts) and len(rows) < 3:
        return None
    known = [row.terms for row in rows] if named else [row.asides for row in rows]
    left_over = asking.left_over(facts, column.terms, _SPOKEN, *known)
    return (
        Operands([row.cells[number] for row in rows], [*rows], left_over) if len(rows) > 1 else None
    )


def _has_subtotals(facts: Facts) -> bool:
    """Then its rows are not of one kind, and cannot all be added or ranked."""
    return any(row.is_total for row in facts.rows[:-1])


def _along(asking: Asking, facts: Facts) -> Operands | None:
    matcher, asked = asking.matcher, _asked(asking)
    rows = [row for row in facts.rows if len(row.cells) > 1]
    row = max(rows, key=lambda row: matcher.score(row, asked, asking.terms), default=None)
    if row is None or matcher.share_named(row, asking.terms) < 0.6:
        return None
    columns = {
        n: x for n, x in facts.columns.items() if n in row.cells and not x.own & wording.TOTAL
    }
    counts = {
        n: len(x.terms & asked.keys() - row.terms - wording.FILLER) for n, x in columns.items()
    }
    kept = [n for n in columns if counts[n] == max(counts.values())]
    if len(kept) < 2 or not all(columns[n].cell for n in kept):
        return None
    left_over = asking.left_over(facts, row.terms, _SPOKEN, *(columns[n].terms for n in kept))
    return Operands([row.cells[n] for n in kept], [columns[n] for n in kept], left_over)
