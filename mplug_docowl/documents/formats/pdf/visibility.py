"""Which text a reader can see: that whose drawing changes the page's pixels.

One test thus finds white, covered, clipped and transparent text, and hidden layers.
"""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mplug_docowl.documents.formats.pdf.characters import Char, Frame, Run
from mplug_docowl.documents.formats.pdf.words import split_words
from mplug_docowl.documents.geometry import around

_MIN_CONTRAST = 12  # grey levels
_MIN_HEIGHT = 2.5  # pixels
_MAX_LAYERS = 5


def draw(page: pdfium.PdfPage, frame: Frame) -> np.ndarray:
    width, height = frame.size
    bitmap = pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGRx)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
    raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, frame.quarters, raw.FPDF_ANNOT)
    return bitmap.to_numpy()


def _show(handles: Iterable[Any], is_shown: bool) -> None:
    for handle in handles:
        raw.FPDFPageObj_SetIsActive(handle, is_shown)


def sort_by_visibility(
    page: pdfium.PdfPage, frame: Frame, chars: list[Char], text_objects: list[Any]
) -> tuple[list[list[Char]], list[list[Char]], np.ndarray]:
    """The words that show, those that do not, and the page in grey without any of its text."""
    _show(text_objects, False)
    bare = draw(page, frame)
    words = split_words(chars)
    seen: set[Char] = set()
    for layer in _layers(words, frame):
        _show((run.handle for run in layer), True)
        change = cv2.cvtColor(cv2.absdiff(draw(page, frame), bare), cv2.COLOR_BGRA2GRAY)
        _show((run.handle for run in layer), False)
        own = [char for char in chars if char.run in layer]
        shows = _any_within(change > _MIN_CONTRAST, [char.glyph for char in own])
        seen.update(char for char, does in zip(own, shows, strict=True) if does)
    visible, hidden = [], []
    for word in words:
        if seen.isdisjoint(word) or around(word).height < _MIN_HEIGHT:
            hidden.append(word)
        elif seen.issuperset(word):
            visible.append(word)
        else:  # a thin stop may be too faint to find
            runs = {char.run for char in word if char in seen}
            visible.append([c for c in word if c in seen or (c.run in runs and c.text in ".,:'-")])
    return visible, hidden, cv2.cvtColor(bare, cv2.COLOR_BGRA2GRAY)


def _layers(words: list[list[Char]], frame: Frame) -> list[set[Run]]:
    """Text that overlaps is drawn apart, or what covers a word would vouch for it."""
    depth = np.zeros(frame.size[::-1], np.uint8)
    layer_of: dict[Run, int] = {}
    places: dict[Run, list[tuple[slice, slice]]] = {}
    for word in words:
        for run, piece in groupby(word, attrgetter("run")):
            rect = around(piece)
            core = rect.grown(-0.25 * min(rect.width, rect.height), -0.25 * rect.height)
            places.setdefault(run, []).append(core.pixels())
    for run, parts in places.items():
        layer_of[run] = min(max(max(depth[p].tobytes(), default=0) for p in parts), _MAX_LAYERS - 1)
        for part in parts:
            depth[part] = layer_of[run] + 1
    return [{run for run in places if layer_of[run] == n} for n in set(layer_of.values())]


def _any_within(mask: np.ndarray, rects: list[list[float]]) -> list[bool]:
    sums = cv2.integral(mask.view(np.uint8))
    edges = np.array(rects)
    limits = mask.shape[::-1]
    left, top = np.floor(edges[:, :2]).clip(0, limits).astype(int).T
    right, bottom = np.ceil(edges[:, 2:]).clip(0, limits).astype(int).T
    counts = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return list((counts > 0).tolist())
