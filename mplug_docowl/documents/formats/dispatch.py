"""What a decoder process is asked to do. A file is known by its content, never by its name."""

from pathlib import Path

from PIL.Image import Image, fromarray

from mplug_docowl.documents.marks import Marks, TextLayer
from mplug_docowl.documents.page import Outline, PageSummary
from mplug_docowl.errors import DocOwlError
from mplug_docowl.structure import Page


def _is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise DocOwlError("unreadable_file", "the file is empty")
    before, mark, _ = head.partition(b"%PDF-")
    return bool(mark) and b"\0" not in before  # a picture's comment may have the mark too


def outline(path: Path) -> Outline:
    from mplug_docowl.documents.formats import images
    from mplug_docowl.documents.formats.pdf import reading as pdf

    is_pdf = _is_pdf(path)
    return Outline((pdf if is_pdf else images).count_pages(path), is_pdf)


def render(
    path: Path, number: int, budget: int, max_pixels: int, drop_alpha: bool, rotation: float = 0
) -> Image:
    from mplug_docowl.documents.formats import images
    from mplug_docowl.documents.formats.pdf import reading as pdf

    if _is_pdf(path):
        image = pdf.render(path, number, budget)
    else:
        image = images.render(path, number, budget, max_pixels, drop_alpha)
        image.info.clear()
    if rotation:
        import numpy as np

        from mplug_docowl.documents.pixels.turning import turned

        return fromarray(turned(np.asarray(image), rotation))
    return image


def summarise(path: Path, numbers: list[int]) -> list[PageSummary]:
    from mplug_docowl.documents.formats.pdf import reading as pdf

    return pdf.summarise(path, numbers)


def read_text(path: Path, number: int, may_turn: bool) -> TextLayer:
    from mplug_docowl.documents.formats.pdf import reading as pdf

    return pdf.read_text(path, number, may_turn)


def structure(number: int, layer: TextLayer | None, seen: Marks | None, rotation: float) -> Page:
    """From a PDF's own text, from what OCR saw, or from both."""
    from mplug_docowl.documents.layout.assembly import lay_out

    if layer and seen:
        from mplug_docowl.documents.merging import merged

        return lay_out(merged(layer, seen, rotation), number)
    marks = layer.marks if layer else seen
    assert marks
    return lay_out(marks, number)
