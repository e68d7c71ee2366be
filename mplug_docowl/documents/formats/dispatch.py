"""What a decoder process is asked to do. A file is known by its content, never by its name."""

from pathlib import Path

from PIL.Image import Image, fromarray

from mplug_docowl.documents.formats.booklet import Booklet
from mplug_docowl.documents.formats.recognising import Content, kind_of
from mplug_docowl.documents.marks import Marks, TextLayer
from mplug_docowl.documents.page import Outline, PageSummary
from mplug_docowl.structure import Page


def outline(path: Path) -> Outline | None:
    """None for a file that has no pages until it is converted."""
    from mplug_docowl.documents.formats import images
    from mplug_docowl.documents.formats.pdf import reading as pdf

    if (kind := kind_of(path)) not in ("pdf", "picture"):
        return None
    return Outline((pdf if kind == "pdf" else images).count_pages(path), kind == "pdf")


def convert(path: Path, max_pixels: int) -> Booklet:
    from mplug_docowl.documents.formats import converting

    return converting.convert(path, max_pixels)


def render(
    content: Content,
    number: int,
    budget: int,
    max_pixels: int,
    drop_alpha: bool,
    rotation: float = 0,
) -> Image:
    from mplug_docowl.documents.formats import images
    from mplug_docowl.documents.formats.pdf import reading as pdf

    if kind_of(content) == "pdf":
        image = pdf.render(content, number, budget)
    else:
        image = images.render(content, number, budget, max_pixels, drop_alpha)
        image.info.clear()
    if rotation:
        import numpy as np

        from mplug_docowl.documents.pixels.turning import turned

        return fromarray(turned(np.asarray(image), rotation))
    return image


def summarise(path: Path, numbers: list[int]) -> list[PageSummary]:
    from mplug_docowl.documents.formats.pdf import reading as pdf

    return pdf.summarise(path, numbers)


def read_text(content: Content, number: int, may_turn: bool) -> TextLayer:
    from mplug_docowl.documents.formats.pdf import reading as pdf

    return pdf.read_text(content, number, may_turn)


def structure(number: int, layer: TextLayer | None, seen: Marks | None, rotation: float) -> Page:
    """From a PDF's own text, from what OCR saw, or from both."""
    from mplug_docowl.documents.layout.assembly import lay_out

    if layer and seen:
        from mplug_docowl.documents.merging import merged

        return lay_out(merged(layer, seen, rotation), number)
    marks = layer.marks if layer else seen
    assert marks
    return lay_out(marks, number)


def render_typeset(content: bytes, budget: int, max_pixels: int) -> Image:
    from mplug_docowl.documents.formats.typeset import leaf, painting

    return painting.render(leaf.unpacked(content), budget, max_pixels)


def structure_typeset(content: bytes, number: int, seen: Marks | None) -> Page:
    from mplug_docowl.documents.formats.typeset import leaf, structuring

    return structuring.structure(leaf.unpacked(content), number, seen)
