"""What a decoder process is asked to do. A file is known by its content, never by its name."""

from pathlib import Path

from PIL.Image import Image

from mplug_docowl.documents.page import Outline, PageSummary, Row
from mplug_docowl.errors import DocOwlError

_PDF_PIXELS = 3_300_000  # a letter page at 2048 pixels high


def _is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise DocOwlError("unreadable_file", "the file is empty")
    before, mark, _ = head.partition(b"%PDF-")
    return bool(mark) and b"\0" not in before  # a picture's comment may have the mark too


def outline(path: Path) -> Outline:
    from mplug_docowl.documents.formats import images, pdf

    is_pdf = _is_pdf(path)
    return Outline((pdf if is_pdf else images).count_pages(path), is_pdf)


def render(path: Path, number: int, budget: int, max_pixels: int, drop_alpha: bool) -> Image:
    from mplug_docowl.documents.formats import images, pdf

    if _is_pdf(path):
        return pdf.render(path, number, min(budget, _PDF_PIXELS))
    image = images.render(path, number, budget, max_pixels, drop_alpha)
    image.info.clear()
    return image


def summarise(path: Path, numbers: list[int]) -> list[PageSummary]:
    from mplug_docowl.documents.formats import pdf

    return pdf.summarise(path, numbers)


def read_text(path: Path, number: int) -> tuple[tuple[Row, ...], bool]:
    from mplug_docowl.documents.formats import pdf

    return pdf.read_text(path, number)
