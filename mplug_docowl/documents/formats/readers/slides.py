"""A slide's shapes in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass

from mplug_docowl.documents.formats.flow import GAP, Break, Item, Text
from mplug_docowl.documents.formats.readers.tabulating import with_tabbed_tables
from mplug_docowl.documents.geometry import Rect

_MAX_SORTED = 300


@dataclass(slots=True, eq=False)
class Shape(Rect):
    items: list[Item]
    is_title: bool = False


def slide(shapes: list[Shape], notes: list[Item]) -> list[Item]:
    shapes = [shape for shape in shapes if any(item != GAP for item in shape.items)]
    items: list[Item] = [Break(is_slide=True)]
    items += (item for shape in shapes if shape.is_title for item in shape.items)
    items += _in_order([shape for shape in shapes if not shape.is_title])
    if any(item != GAP for item in notes):
        items += [Text("Speaker notes", "heading", 3), *notes]
    return with_tabbed_tables(items)


def _parted(shapes: list[Shape], is_down: bool) -> list[list[Shape]]:
    """At each gap that runs all the way across, or down. Frames may overlap a little."""
    groups: list[list[Shape]] = []
    reached = 0.0
    for shape in sorted(shapes, key=lambda x: x.top if is_down else x.left):
        start, size = (shape.top, shape.height) if is_down else (shape.left, shape.width)
        if not groups or start + 0.15 * size >= reached:
            groups.append([])
            reached = start
        groups[-1].append(shape)
        reached = max(reached, start + 0.85 * size)
    return groups


def _line(shape: Shape) -> str:
    first, *others = shape.items
    return first.text if isinstance(first, Text) and not others and "\n" not in first.text else ""


def _in_order(shapes: list[Shape]) -> Iterator[Item]:
    """Boxes of one line that stand side by side stay so: each may label the next, or one below."""
    bands = _parted(shapes, is_down=True) if len(shapes) < _MAX_SORTED else [[x] for x in shapes]
    for band in bands:
        columns = _parted(band, is_down=False)
        if len(columns) == len(band) > 1 and all(map(_line, band)):
            yield Text("\t".join(_line(column[0]) for column in columns))
        elif len(columns) > 1:
            yield from (item for column in columns for item in _in_order(column))
        else:
            yield from (item for shape in band for item in (GAP, *shape.items, GAP))
