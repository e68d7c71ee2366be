"""What is known about a page without its pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Box, Evidence, FileRef

WHOLE_PAGE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class PageRef:
    file: FileRef
    number: int  # its position in the file, from 1

    def evidence(self, box: Box, text: str) -> Evidence:
        return Evidence(self.number, box, text, self.file.id, self.file.name)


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
