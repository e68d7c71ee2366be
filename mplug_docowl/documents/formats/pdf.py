"""PDF pages as pixels, and their own text with its places."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL.Image import Image

from mplug_docowl.documents.layout.rows import rows_as_written, rows_by_position
from mplug_docowl.documents.page import (
    Line,
    PageSummary,
    Row,
    clamp,
    union,
)
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Box

_MAX_DPI = 300
_UNITS = 100_000  # pdfium maps to whole device pixels, so the device is made large
_FEW_CHARS, _SOME_CHARS, _MANY_CHARS = 16, 200, 600
_MAX_RANKED_CHARS, _MAX_CHARS = 100_000, 1_000_000  # of one page
_WRITTEN_ANNOTATIONS = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)


@contextmanager
def _opened(path: Path) -> Iterator[pdfium.PdfDocument]:
    try:
        with pdfium.PdfDocument(path) as document:
            document.init_forms()  # or filled-in fields are drawn blank
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            message = "the PDF is password-protected; save a copy without the password"
            raise DocOwlError("password_protected", message) from None
        raise DocOwlError("unreadable_file", f"the PDF is truncated or damaged ({error})") from None


def count_pages(path: Path) -> int:
    with _opened(path) as document:
        return len(document)


def render(path: Path, number: int, budget: int) -> Image:
    with _opened(path) as document:
        page = document[number - 1]
        width, height = page.get_size()
        scale = min(math.sqrt(budget / (width * height)), _MAX_DPI / 72, 20000 / max(width, height))
        image: Image = page.render(scale=scale).to_pil().convert("RGB")
        return image


def summarise(path: Path, numbers: list[int]) -> list[PageSummary]:
    summaries = []
    with _opened(path) as document:
        for number in numbers:
            page, _ = _with_fields_as_text(document, number)
            text = _clean(page.get_textpage().get_text_range()[:_MAX_RANKED_CHARS])
            num_chars = len("".join(text.split()))
            if is_garbled(text):
                text, num_chars = "", 0
            needs_ocr = (num_chars < _FEW_CHARS and raw.FPDFPage_CountObjects(page) > 0) or (
                num_chars < _SOME_CHARS and _picture_share(page) > 0.25
            )
            summaries.append(PageSummary(text, needs_ocr, document.get_page_label(number - 1)))
            page.close()
    return summaries


def read_text(path: Path, number: int) -> tuple[tuple[Row, ...], bool]:
    """The text layer's rows, and whether OCR could add to them."""
    with _opened(path) as document:
        page, has_fields = _with_fields_as_text(document, number)
        lines = list(_lines(page))
        text = " ".join(line.text for line in lines)
        if is_garbled(text):
            return (), True
        share = _picture_share(page)
        is_scan_with_text = share > 0.9 and len(text) > _MANY_CHARS
        needs_ocr = len(text) < _FEW_CHARS or (share > 0.1 and not is_scan_with_text)
        by_position, as_written = rows_by_position(lines), rows_as_written(lines)
        has_columns = sum(sum(len(x.text) > 30 for x in row) > 1 for row in by_position) >= 3
        return as_written if has_columns and not has_fields else by_position, needs_ocr


def is_garbled(text: str) -> bool:
    """Whether the fonts' character maps are missing or wrong."""
    chars = re.sub(r"[\s._\-]", "", text)[:2000]
    if len(chars) < _FEW_CHARS:
        return False
    num_broken = sum(c == "\ufffd" or unicodedata.category(c) in ("Cc", "Co", "Cn") for c in chars)
    num_letters = sum(unicodedata.category(c)[0] in "LMN" for c in chars)
    words = re.findall(r"\b[A-Za-z][a-z]{3,}\b", text)
    num_unsayable = sum(not re.search("[aeiouy]", word, re.IGNORECASE) for word in words)
    return (
        num_broken > 0.15 * len(chars)
        or num_letters < 0.45 * len(chars)
        or num_unsayable > max(4, 0.2 * len(words))
    )


def _clean(text: str) -> str:
    """pdfium marks a hyphen at a line's end with U+FFFE or U+0002."""
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return re.sub("[\ufffe\x02\ud800-\udfff]", "", text)


def _with_fields_as_text(document: pdfium.PdfDocument, number: int) -> tuple[pdfium.PdfPage, bool]:
    """Form fields and typed-on notes are no part of a page's text until it is flattened."""
    page, kinds = document[number - 1], set()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    if kinds.isdisjoint(_WRITTEN_ANNOTATIONS):
        return page, False
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[number - 1], True


def _picture_share(page: pdfium.PdfPage) -> float:
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / math.prod(page.get_size()))


def _lines(page: pdfium.PdfPage) -> Iterator[Line]:
    text_page = page.get_textpage()
    if text_page.count_chars() > _MAX_CHARS:
        raise DocOwlError("limit_exceeded", f"a page has over {_MAX_CHARS:,} characters")
    to_device = pdfium.PdfPosConv(page, (0, 0, _UNITS, _UNITS, 0)).to_bitmap
    aspect = page.get_height() / page.get_width()

    def box(index: int) -> Box:
        left, bottom, right, top = text_page.get_charbox(index, loose=True)
        (x0, y0), (x1, y1) = to_device(left, top), to_device(right, bottom)
        return clamp([v / _UNITS for v in (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))])

    def is_near(a: Box, b: Box) -> bool:
        height = max(a[3] - a[1], b[3] - b[1])
        is_level = abs(a[1] + a[3] - b[1] - b[3]) < height
        is_stacked = a[0] == b[0] and abs(a[1] - b[1]) < 2.5 * height  # text that runs sideways
        return is_stacked or (is_level and max(b[0] - a[2], a[0] - b[2]) < height * aspect)

    runs: list[tuple[list[str], list[Box]]] = []
    has_ended = True
    for index in range(text_page.count_chars()):
        char = chr(min(raw.FPDFText_GetUnicode(text_page, index), 0x10FFFF))
        if not char.isspace():
            place = box(index)
            if has_ended or not is_near(runs[-1][1][-1], place):
                runs.append(([], []))
            runs[-1][1].append(place)
            has_ended = False
        has_ended |= char in "\r\n"
        if runs:
            runs[-1][0].append(char)
    for chars, boxes in runs:
        line = Line(" ".join(_clean("".join(chars)).split()), union(boxes))
        if line.text and line.height > 0:  # not beyond the crop box
            yield line
