"""Finds the columns of a price list, and sorts the words of its strips into them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mplug_docowl.document.geometry import Rect, bounding_rect
from mplug_docowl.qa.extractors.strips import Strip, WordGroup, joined


class ListColumns:
    """The stretches of the page that a list's fuller rows fill, with words or with figures."""

    def __init__(self, rows: list[Strip], above: list[Strip]) -> None:
        full = [row for row in rows if len(row) >= max(min(len(rows[0]), 3), 0.7 * len(rows[0]))]
        found = [
            (rect, is_worded)
            for is_worded in (True, False)
            for rect in _merged([x.rect for row in full for x in row if x.is_worded == is_worded])
        ]
        notes = [x.rect for strip in above[-1:] for x in strip[:1] if x.is_worded]
        self.is_name_first = bool(notes) and not any(x.is_worded for x in rows[0])
        if self.is_name_first and not any(is_worded for _, is_worded in found):
            found.append((replace(notes[0], right=notes[0].left + 3 * notes[0].height), True))
        found.sort(key=lambda pair: pair[0].left)
        self.rects = [rect for rect, _ in found]
        self._worded = [n for n, (_, is_worded) in enumerate(found) if is_worded]
        self.naming = max(self._worded, key=lambda n: self.rects[n].width, default=-1)

    def of_pieces(self, pieces: Strip) -> dict[int, Strip]:
        row: dict[int, Strip] = defaultdict(list)
        for piece in pieces:
            alike = [n for n in range(len(self.rects)) if (n in self._worded) == piece.is_worded]
            row[self._nearest(piece, alike or range(len(self.rects)))].append(piece)
        return row

    def of_headings(self, headings: Strip) -> dict[int, Strip]:
        """Parts headings that stand close together, and drops one that has nothing under it."""
        row: dict[int, Strip] = defaultdict(list)
        for group in sorted(headings, key=lambda x: -max(map(x.rect.overlap_x, self.rects))):
            is_wide = sum(group.rect.overlap_x(rect) > 0 for rect in self.rects) > 1
            for part in group.cut(*range(len(group.words) * is_wide)):
                column = self._nearest(part, range(len(self.rects)))
                near = (self.rects[column], *(x.rect for x in row[column]))
                if is_wide or not row[column] or max(map(part.rect.overlap_x, near)) > 0:
                    row[column].append(part)
        order = [word for group in headings for word in group.words]
        return {n: sorted(x, key=lambda y: order.index(y.words[0])) for n, x in row.items()}

    def names_in(self, notes: list[Strip]) -> Strip:
        """Gives what each strip has in the column of names."""
        if self.naming < 0:
            return []
        rect = self.rects[self.naming]
        parts = ([x for x in y if x.is_worded and x.rect.overlap_x(rect) > 0] for y in notes)
        return [joined(part) for part in parts if part]

    def _nearest(self, group: WordGroup, columns: Sequence[int]) -> int:
        """Of two columns that it overlaps alike, the narrower has it."""
        return max(
            columns, key=lambda n: group.rect.overlap_x(self.rects[n]) - self.rects[n].width / 50
        )


def _merged(rects: list[Rect]) -> list[Rect]:
    found: list[Rect] = []
    for rect in sorted(rects, key=lambda rect: rect.left):
        if found and rect.left < found[-1].right:
            found[-1] = bounding_rect([found[-1], rect])
        else:
            found.append(rect)
    return found
