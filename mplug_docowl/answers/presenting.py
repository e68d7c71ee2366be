"""Decides how a page is shown to a model: which pixels, how many tiles, and what text."""

import math
import os
import statistics
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from PIL.Image import Image

from mplug_docowl.answers.evidence import relevance
from mplug_docowl.documents.document import PIXEL_BUDGET, Document
from mplug_docowl.documents.margins import crop
from mplug_docowl.documents.page import WHOLE_PAGE, Page, clamp, row_text, union
from mplug_docowl.engine.messages import Picture, Traits
from mplug_docowl.protocol import Box
from mplug_docowl.storage import digest

TEXT_CHARS = 6000
_MIN_TEXT_CHARS = 24
_TILE_SIDE = 512
_REMINDER_ROWS = int(os.environ.get("X_FOCUS", 3))
_TILE_BUDGETS = {"low": 0, "auto": int(os.environ.get("X_TILES", 6)), "high": 12}
_LEGIBLE_PIXELS = float(os.environ.get("X_LEG", 1000))
_ILLEGIBLE_PIXELS = float(os.environ.get("X_ILLEG", 6))


@dataclass(frozen=True)
class Shown:
    picture: Picture
    render: Callable[[], Awaitable[Image]]
    reminder: str = ""  # the page's rows nearest to the question, to stand just before it


async def present(
    document: Document,
    number: int,
    traits: Traits,
    question: str,
    max_chars: int,
    region: Box | None = None,
) -> list[Shown]:
    """The page, and after it perhaps a close-up of the place that the question points to."""
    options, detail = document.shelf.options, document.file.detail

    def shown(box: Box, max_tiles: int | None, text: str = "", is_transient: bool = False) -> Shown:
        # The authors' tilings depend on the picture's own size, and DocOwl's drops its alpha.
        budget = options.max_pixels if max_tiles is None else PIXEL_BUDGET
        drop_alpha = options.exact and traits.is_docowl

        async def render() -> Image:
            return crop(await document.image(number, budget, drop_alpha), box)

        key = digest(document.file.sha256, number, box, max_tiles, drop_alpha)
        return Shown(Picture(key, max_tiles, text, is_transient), render)

    if region is not None:
        return [shown(region, None if options.exact else _TILE_BUDGETS["auto"])]
    if options.exact or detail == "original":
        return [shown(WHOLE_PAGE, None)]
    if not traits.is_tunable:
        wants_text = options.ocr == "always"
        text = _text(await document.page(number), question, max_chars) if wants_text else ""
        return [shown(WHOLE_PAGE, 1 if detail == "low" else None, text)]

    page = await document.page(number)
    text = _text(page, question, max_chars)
    if not text:
        return [shown(WHOLE_PAGE, _TILE_BUDGETS[detail])]
    max_tiles = _TILE_BUDGETS[detail]
    if detail == "auto":
        max_tiles = min(max_tiles, _tiles_for(page, _LEGIBLE_PIXELS))
    views = [replace(shown(page.content, max_tiles, text), reminder=_reminder(page, question))]
    is_illegible = _tiles_for(page, _ILLEGIBLE_PIXELS) > max(max_tiles, 1)
    if detail != "low" and is_illegible and (place := _place(page, question)):
        views.append(shown(place, 0, is_transient=True))
    return views


def _tiles_for(page: Page, line_pixels: float) -> int:
    """How many tiles show the page's smaller print with lines of this height."""
    heights = sorted(line.height for row in page.rows for line in row)
    scale = line_pixels / (statistics.median_low(heights[: len(heights) // 2 + 1]) * page.size[1])
    left, top, right, bottom = page.content
    sides = ((right - left) * page.size[0], (bottom - top) * page.size[1])
    return math.prod(math.ceil(side * scale / _TILE_SIDE) for side in sides)


def _place(page: Page, question: str) -> Box | None:
    """A square around the row that has most of the question."""
    scores = relevance(page, question)
    if not max(scores):
        return None
    left, top, right, bottom = union(line.box for line in page.rows[scores.index(max(scores))])
    width, height = page.size
    half = max((right - left) * width * 1.1, (bottom - top) * height * 24) / 2
    x, y = (left + right) / 2, (top + bottom) / 2
    return clamp((x - half / width, y - half / height, x + half / width, y + half / height))


def _reminder(page: Page, question: str) -> str:
    """A small model keeps to the right row of a table far better when that row is repeated."""
    scores = relevance(page, question)
    best = sorted(range(len(scores)), key=lambda i: -scores[i])[:_REMINDER_ROWS]
    kept = sorted(i for i in best if scores[i] > max(0.15, 0.5 * max(scores)))
    return "".join(row_text(page.rows[i])[:200] + "\n" for i in kept) + "\n" * bool(kept)


def _text(page: Page, question: str, max_chars: int) -> str:
    """The page's rows. If they are too many, those nearest to the question and to either end."""
    rows = [row_text(row) for row in page.rows]
    if sum(map(len, rows)) > max_chars:
        scores = relevance(page, question)

        def worth(i: int) -> tuple[float, int]:
            return max(scores[max(0, i - 2) : i + 3]), -min(i, len(rows) - 1 - i)

        kept = set()
        for i in sorted(range(len(rows)), key=worth, reverse=True):
            if len(rows[i]) <= max_chars:
                kept.add(i)
                max_chars -= len(rows[i])
        rows = [row for i, row in enumerate(rows) if i in kept]
    text = "\n".join(rows)
    return (
        os.environ.get("X_FMT", "Text on the page:\n{}\n\n").format(text)
        if len(text) >= _MIN_TEXT_CHARS
        else ""
    )
