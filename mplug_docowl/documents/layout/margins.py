"""Finds a page's content, so that no tile is spent on its margins."""

from collections.abc import Sequence

import numpy as np
from PIL.Image import Image

from mplug_docowl.documents.page import WHOLE_PAGE, Row, clamp, union
from mplug_docowl.protocol import Box

_CELLS = 256
_EDGE_CELLS = 5  # where a scanner leaves its shadow
_PADDING = 0.012


def content_box(image: Image, rows: Sequence[Row]) -> Box:
    """A picture with no text is kept whole: its empty parts may be its subject."""
    if not rows:
        return WHOLE_PAGE
    small = image.reduce(max(1, min(image.size) // _CELLS)).convert("L").resize((_CELLS, _CELLS))
    grey = np.asarray(small, np.int16)
    is_ink = np.abs(grey - np.median(grey)) > 24
    inner = is_ink[_EDGE_CELLS:-_EDGE_CELLS, _EDGE_CELLS:-_EDGE_CELLS]
    ys, xs = (np.flatnonzero(inner.sum(axis) > 2) + _EDGE_CELLS for axis in (1, 0))  # not specks
    boxes = [line.box for row in rows for line in row]
    if len(xs) and len(ys):
        boxes.append(clamp([edge / _CELLS for edge in (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1)]))
    left, top, right, bottom = union(boxes)
    return clamp((left - _PADDING, top - _PADDING, right + _PADDING, bottom + _PADDING))


def crop(image: Image, box: Box) -> Image:
    left = min(int(box[0] * image.width), image.width - 1)
    top = min(int(box[1] * image.height), image.height - 1)
    right, bottom = round(box[2] * image.width), round(box[3] * image.height)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
