"""Finds the tables that layout analysis cuts apart, by following amounts down the page.

Such a price list may have notes between its items, no headings, or each name on a line of its own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mplug_docowl.document.structure import Cell, Page, Table
from mplug_docowl.qa.candidate import CENTS, LOST_POINT
from mplug_docowl.qa.extractors.list_columns import ListColumns
from mplug_docowl.qa.extractors.strips import (
    Strip,
    WordGroup,
    gap_between,
    is_price,
    joined,
    strips_of,
)

_MAX_PAGES, _MAX_NOTES, _MAX_NAME_LINES, _HEADING_REACH = 20, 8, 3, 6
_NEXT_LINE = 0.9  # This gap is in heights of the text.
_NO_HEADING = re.compile(r":|\d[/.-]\d")
_COUNT = re.compile(r"[1-9]\d?[xX\u00d7]?")
_LABELLED_FIGURE = re.compile(r"[^:]{1,30}: ?\d[\d.,]*")


@dataclass
class _Item:
    pieces: Strip
    notes: list[Strip]  # These stand between it and the item before.


def price_lists(pages: Sequence[Page]) -> Iterator[Table]:
    priced = (page for page in pages if len(pages) <= _MAX_PAGES and CENTS.search(page.text))
    strips = [
        [x for y in strip for x in _pieces(y)] for page in priced for strip in strips_of(page)
    ]
    taken: set[int] = set()
    for start in (n for n, strip in enumerate(strips) if n not in taken and _amount(strip)):
        first = _headings_over(strips, start)
        headings = _stacked(strips, first, start) if first is not None else []
        numbers = _follow(strips, start, strips[first] if first is not None else [])
        taken.update(numbers)
        items, last = [], max(first + 1 if first is not None else 0, start - 2) - 1
        for number in numbers:
            notes = strips[last + 1 : number]
            items.append(_Item(strips[number], [x for x in notes if x[0] not in headings]))
            last = number
        items.append(_Item([], strips[last + 1 : last + 1 + _MAX_NAME_LINES]))
        if headings or len(numbers) > 1:
            above = strips[first - 1] if first else []
            caption = above[0].text if len(above) == 1 and above[0] not in headings else ""
            yield replace(_table(items, headings), caption=caption)


def _pieces(group: WordGroup) -> Strip:
    """Parts the amounts at the end of a group from each other, and from the words before them."""
    texts, cuts = [word.text for word in group.words], list[int]()
    while (end := cuts[-1] if cuts else len(texts)) > 0:
        tails = (n for n in range(max(end - 3, 0), end) if is_price(" ".join(texts[n:end])))
        if (start := next(tails, None)) is None:
            break
        cuts.append(start)
    return group.cut(*cuts)


def _amount(strip: Strip) -> WordGroup | None:
    """Gives the amount at the end of a strip, after which there may be a tax code."""
    last = (x for x in strip[:-3:-1] if x is strip[-1] or len(strip[-1].text) < 5)
    return next((x for x in last if is_price(x.text) or LOST_POINT.fullmatch(x.text)), None)


def _heads(strip: Strip, amount: WordGroup) -> bool:
    """Tells whether a strip is a row of headings, one of which stands over an amount's column."""
    is_over = strip[-1].rect.right > amount.rect.left - amount.rect.height
    is_plain = not any(x.is_figure or _NO_HEADING.search(x.text) or len(x.words) > 7 for x in strip)
    return len(strip) > 1 and is_over and is_plain and strip[-1].is_worded


def _headings_over(strips: list[Strip], start: int) -> int | None:
    amount = _amount(strips[start])
    assert amount
    found = []
    for number in range(start - 1, max(start - 1 - _HEADING_REACH, -1), -1):
        if strips[number][0].page is not amount.page or _amount(strips[number]):
            break
        found += [number] * _heads(strips[number], amount)
    return max(found, key=lambda n: len(strips[n]), default=None)


def _stacked(strips: list[Strip], first: int, start: int) -> Strip:
    """Adds to a row of headings their other lines. A strip with only a name is no such line."""
    found, whole = list(strips[first]), joined(strips[first])
    for number in range(max(first - 1, 0), min(first + 3, start)):
        own = joined(strips[number])
        is_close = max(gap_between(whole, own), gap_between(own, whole)) < 0.7
        is_wide = own.rect.right > strips[first][1].rect.right
        if number != first and is_close and is_wide and not re.search(r"\d{3}|:", own.text):
            found = strips[number] + found if number < first else found + strips[number]
            whole = joined([whole, own])
    return found


def _follow(strips: list[Strip], start: int, headings: Strip) -> list[int]:
    """Finds the strips whose amounts stand under the first one's, up to another table."""
    last, found = _amount(strips[start]), [start]
    assert last
    texts = [x.text for x in headings]
    resumed = {x[0].page.number: n for n, x in enumerate(strips) if [y.text for y in x] == texts}
    for number, strip in enumerate(strips[start + 1 :], start + 1):
        page, amount = strip[0].page, _amount(strip)
        if page is not last.page and number <= resumed.get(page.number, -1):
            continue
        if amount and amount.rect.overlap_x(last.rect) > -last.rect.height:
            found.append(number)
            last = amount
        elif page is last.page and max(resumed, default=0) > page.number:
            if _heads(strip, last) and [x.text for x in strip] != texts and not amount:
                return found
        elif _heads(strip, last) or number - found[-1] > _MAX_NOTES:
            return found
    return found


def _table(items: list[_Item], headings: Strip) -> Table:
    for item in items if _has_count(items[0].pieces) else ():
        item.pieces[:1] = item.pieces[0].cut(1) if _has_count(item.pieces) else item.pieces[:1]
    columns = ListColumns([x.pieces for x in items], items[0].notes)
    rows = [columns.of_headings(headings)] * bool(headings)
    for item in items:
        row, notes = columns.of_pieces(item.pieces), columns.names_in(item.notes)
        if item.pieces and notes and not any(x.is_worded for x in row[columns.naming]):
            row[columns.naming] = _adjoining(item.pieces[-1], notes[::-1])[_MAX_NAME_LINES::-1]
        elif len(rows) > bool(headings) and (name := rows[-1][columns.naming]):
            name += _adjoining(name[-1], notes) if not columns.is_name_first else ()
        rows += [row] * bool(item.pieces)
    cells = tuple(
        _cell(joined(groups), number, column)
        for number, row in enumerate(rows)
        for column, groups in sorted(row.items())
        if groups
    )
    return Table(cells, len(rows), len(columns.rects), bool(headings))


def _has_count(pieces: Strip) -> bool:
    return bool(pieces and _COUNT.fullmatch(pieces[0].words[0].text) and pieces[0].is_worded)


def _adjoining(last: WordGroup, notes: Strip) -> Strip:
    """Takes the notes for as long as each stands right beside the one before."""
    found: Strip = []
    for note in notes:
        is_next = max(gap_between(last, note), gap_between(note, last)) < _NEXT_LINE
        if not is_next or _LABELLED_FIGURE.fullmatch(note.text):
            break
        found.append(last := note)
    return found


def _cell(group: WordGroup, row: int, column: int) -> Cell:
    """A word that was broken at its hyphen is made whole."""
    text = re.sub(r"(?<=[^\W\d]-) (?=\w)", "", group.text)
    return Cell(text, group.page.number, group.box, row, column)
