"""PPTX: a page for each slide, with its notes."""

from collections.abc import Iterator
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape

from mplug_docowl.documents.formats import flow
from mplug_docowl.documents.formats.flow import Item, Picture, Text
from mplug_docowl.documents.formats.readers.drawings import graphics
from mplug_docowl.documents.formats.readers.numbering import Counter, spelt
from mplug_docowl.documents.formats.readers.packages import Package, repacked
from mplug_docowl.documents.formats.readers.slides import Shape, slide
from mplug_docowl.documents.formats.readers.tabulating import Box, arranged
from mplug_docowl.documents.geometry import around

_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_COUNTING = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter"}
_COUNTING |= {"romanLc": "lowerRoman", "romanUc": "upperRoman"}


def read(package: Package) -> list[Item]:
    deck = Presentation(repacked(package, "presentationml.presentation"))
    items: list[Item] = []
    for own in deck.slides:
        notes = own.notes_slide.notes_text_frame if own.has_notes_slide else None
        shapes = list(_shapes(own.shapes, deck.slide_width or 1))
        items += slide(shapes, list(_paragraphs(notes)) if notes else [])
    return items


def _shapes(shapes: Any, slide_width: int) -> Iterator[Shape]:
    for shape in shapes:
        role = shape.placeholder_format.type if shape.is_placeholder else None
        if role == PP_PLACEHOLDER.SLIDE_NUMBER or shape.element.xpath("*/p:cNvPr[@hidden='1']"):
            continue
        left, top, width, height = (
            x or 0 for x in (shape.left, shape.top, shape.width, shape.height)
        )
        if isinstance(shape, GroupShape):
            members = list(_shapes(shape.shapes, slide_width))
            yield from _fitted(members, left, top, width, height)
        else:
            items = _content(shape, role, width / slide_width)
            yield Shape(left, top, left + width, top + height, items, role in _TITLES)


def _fitted(members: list[Shape], left: int, top: int, width: int, height: int) -> list[Shape]:
    """A group's members are placed in units of its own."""
    if members and width and height and (area := around(members)).area:
        for x in members:
            x.left, x.right = (
                left + (n - area.left) * width / area.width for n in (x.left, x.right)
            )
            x.top, x.bottom = (
                top + (n - area.top) * height / area.height for n in (x.top, x.bottom)
            )
    return members


def _content(shape: Any, role: Any, width: float) -> list[Item]:
    if role in _TITLES and shape.has_text_frame:
        return [Text(" ".join(flow.tidy(shape.text_frame.text).split()), "heading", 1)]
    if shape.has_text_frame:
        is_list = role == PP_PLACEHOLDER.OBJECT and len(shape.text_frame.paragraphs) > 1
        return list(_paragraphs(shape.text_frame, is_list))
    if getattr(shape, "has_table", False):
        boxes = [
            Box(list(_paragraphs(cell.text_frame)), row, column, cell.span_height, cell.span_width)
            for row, cells in enumerate(shape.table.rows)
            for column, cell in enumerate(cells.cells)
            if not cell.is_spanned
        ]
        return arranged(boxes)
    names = shape.element.xpath("p:blipFill/a:blip/@r:embed")
    pictures = [Picture(shape.part.related_part(x).blob, 1.3 * width) for x in names if x]
    return [*pictures, *graphics(shape.element, shape.part)]


def _paragraphs(frame: Any, is_list: bool = False) -> Iterator[Item]:
    counter = Counter()
    for paragraph in frame.paragraphs:
        node, runs = paragraph._element, []
        for run in node.content_children:
            style = run.find(qn("a:rPr"))
            settings = {} if style is None else style.attrib
            is_raised = settings.get("baseline", "0")[0] not in "0-"
            runs.append(
                (flow.raised(run.text) if is_raised else run.text, settings.get("b") == "1")
            )
        if not (text := flow.paragraph(runs)).text:
            continue
        marker = "•" * bool(node.xpath("a:pPr/a:buChar") or is_list > len(node.xpath("*/a:buNone")))
        for number in node.xpath("a:pPr/a:buAutoNum"):
            counter.advance(paragraph.level, int(number.get("startAt", 1)))
            counting = _COUNTING.get(number.get("type", "")[:7], "decimal")
            marker = f"{spelt(counter.counts[paragraph.level], counting)}."
        yield Text(f"{marker} {text.text}", "list_item", paragraph.level) if marker else text
