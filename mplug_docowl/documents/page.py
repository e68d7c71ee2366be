"""What is known about a page without its pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Box

WHOLE_PAGE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Line:
    """A run of text with no wide gap in it: a line of prose, or a table's cell."""

    text: str
    box: Box

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2


Row = tuple[Line, ...]


@dataclass(frozen=True)
class Page:
    size: tuple[int, int]  # in pixels, as rendered
    content: Box  # what is left without the margins
    rows: tuple[Row, ...]  # in reading order

    @property
    def text(self) -> str:
        return "\n".join(map(row_text, self.rows))


@dataclass(frozen=True)
class Outline:
    num_pages: int
    is_pdf: bool


@dataclass(frozen=True)
class PageSummary:
    """Enough to rank a page."""

    text: str
    needs_ocr: bool
    label: str = ""  # the page number that the PDF declares


def row_text(row: Row) -> str:
    return " ".join(line.text for line in row)


def union(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def clamp(box: Sequence[float]) -> Box:
    left, top, right, bottom = (round(min(max(float(value), 0.0), 1.0), 5) for value in box)
    return left, top, right, bottom


def parse_box(text: str | None) -> Box | None:
    if not text:
        return None
    try:
        left, top, right, bottom = map(float, text.strip("[] ").split(","))
    except ValueError:
        raise DocOwlError("invalid_request", "region must be left,top,right,bottom") from None
    return left, top, right, bottom


def _follows(line: Line, before: Line) -> bool:
    is_level = abs(line.middle - before.middle) < 0.55 * min(line.height, before.height)
    return is_level and line.box[0] > (before.box[0] + before.box[2]) / 2


def rows_by_position(lines: Iterable[Line]) -> tuple[Row, ...]:
    """Each line joins its nearest left neighbour, so a row may follow a skewed scan."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.box[0]):
        if fitting := [row for row in rows if _follows(line, row[-1])]:
            min(fitting, key=lambda row: abs(row[-1].middle - line.middle)).append(line)
        else:
            rows.append([line])
    return tuple(map(tuple, sorted(rows, key=lambda row: row[0].middle)))


def rows_as_written(lines: Iterable[Line]) -> tuple[Row, ...]:
    """Keeps the author's order, in which columns of prose come one after the other."""
    rows: list[list[Line]] = []
    for line in lines:
        if rows and _follows(line, rows[-1][-1]):
            rows[-1].append(line)
        else:
            rows.append([line])
    return tuple(map(tuple, rows))
