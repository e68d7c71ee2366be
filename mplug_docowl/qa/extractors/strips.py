"""Reads a page as it is printed, line by line across its whole width.

On invoices and receipts, layout analysis often cuts blocks and tables apart in the wrong places.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from mplug_docowl.document.geometry import Rect, union
from mplug_docowl.document.lexicon import is_numeric
from mplug_docowl.document.notation.currencies import CURRENCY
from mplug_docowl.document.structure import Box, Page, Word

_SPACE, _WIDE_GAP = 0.65, 1.0  # These are in heights of the text.
_PRICE = re.compile(rf"[-(]?(?:{CURRENCY} ?)?-?[\d.,'\u2019 ]*[.,]\d\d[-)]? ?[^\d%]{{0,4}}")
_TWO_FIGURES = re.compile(r"[.,]\d+ \d|\d \d{1,2}\b|\d \d{4}")


@dataclass(frozen=True, eq=False)
class WordGroup:
    """Words that belong together."""

    words: tuple[Word, ...]
    page: Page

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def box(self) -> Box:
        return union(word.box for word in self.words)

    @cached_property
    def rect(self) -> Rect:
        return _in_pixels(self.box, self.page)

    @cached_property
    def is_figure(self) -> bool:
        return is_price(self.text) or is_numeric(self.text)

    @cached_property
    def is_worded(self) -> bool:
        return bool(re.search(r"[^\W\d]{2}", self.text)) and not self.is_figure

    def cut(self, *positions: int) -> list["WordGroup"]:
        """Parts the group before the words at these positions."""
        edges = pairwise(sorted({0, *positions, len(self.words)}))
        return [WordGroup(self.words[start:end], self.page) for start, end in edges]


Strip = list[WordGroup]


def is_price(text: str) -> bool:
    """Tells whether a text is one amount with cents, perhaps with a currency or a tax code."""
    return bool(_PRICE.fullmatch(text)) and not _TWO_FIGURES.search(text)


def joined(groups: Sequence[WordGroup]) -> WordGroup:
    return WordGroup(tuple(word for group in groups for word in group.words), groups[0].page)


def gap_between(above: WordGroup, below: WordGroup) -> float:
    """Measures in heights of the lower one's first word. Two pages are infinitely far apart."""
    height = _in_pixels(below.words[0].box, below.page).height
    gap = (below.rect.top - above.rect.bottom) / max(height, 1)
    return gap if above.page is below.page else float("inf")


def strips_of(page: Page) -> list[Strip]:
    """Goes from the top down, and each strip from left to right."""
    levels: list[Strip] = []
    for group in sorted(_groups(page), key=lambda group: group.rect.y):
        if levels and _is_level(levels[-1][0].rect, group.rect):
            levels[-1].append(group)
        else:
            levels.append([group])
    return list(map(_in_order, levels))


def _in_order(level: Strip) -> Strip:
    """A fixed-width font's space may have parted what belongs together."""
    runs: list[Strip] = []
    for group in sorted(level, key=lambda group: group.rect.left):
        if runs and 0 <= group.rect.left - runs[-1][-1].rect.right < _SPACE * group.rect.height:
            runs[-1].append(group)
        else:
            runs.append([group])
    return list(map(joined, runs))


def _is_level(first: Rect, other: Rect) -> bool:
    return other.y - first.y < 0.55 * min(first.height, other.height)


def _in_pixels(box: Box, page: Page) -> Rect:
    width, height = page.size
    return Rect(box[0] * width, box[1] * height, box[2] * width, box[3] * height)


def _groups(page: Page) -> Iterator[WordGroup]:
    """Leaves out a note up the margin, and the tables that a file declares itself."""
    blocks = (x for x in page.blocks if not (x.table and page.is_typeset))
    for line in (line for block in blocks for row in block.rows for line in row if line.words):
        rects = [_in_pixels(word.box, page) for word in line.words]
        longest = max(rects, key=lambda rect: rect.area)
        if len(line.text) <= 4 or longest.height <= 2 * longest.width:
            cuts = (n for n in range(1, len(rects)) if _is_apart(rects[n - 1], rects[n]))
            yield from WordGroup(line.words, page).cut(*cuts)


def _is_apart(before: Rect, after: Rect) -> bool:
    height = max(before.height, after.height)
    return abs(after.y - before.y) > height / 2 or -after.overlap_x(before) > _WIDE_GAP * height
