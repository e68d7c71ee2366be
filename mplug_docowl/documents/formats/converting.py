"""Any file that is not a PDF or a picture, as a booklet of pages."""

import os
from collections.abc import Iterator
from pathlib import Path

from mplug_docowl.documents.formats import images
from mplug_docowl.documents.formats.booklet import Booklet, BookletPage
from mplug_docowl.documents.formats.flow import Enclosure, Item, check_limit
from mplug_docowl.documents.formats.pdf import reading as pdf
from mplug_docowl.documents.formats.readers import packages
from mplug_docowl.documents.formats.recognising import kind_of
from mplug_docowl.documents.formats.typeset.paging import paged
from mplug_docowl.documents.page import PageSummary

_MAX_MAIL_DEPTH = 8


def convert(path: Path) -> Booklet:
    check_limit(os.path.getsize(path) >> 20, packages.MAX_UNPACKED_MB, "MB")
    content = path.read_bytes()
    booklet, num_bytes = Booklet([], [], kind_of(content) == "text"), 0
    for page in paged(_Reading().flow(content)):
        part = len(booklet.parts)
        if not isinstance(page, Enclosure):
            booklet.parts.append(page.packed())
            booklet.pages.append(BookletPage("typeset", part, 1, page.summary()))
        else:
            booklet.parts.append(page.content)
            booklet.pages.extend(_enclosed(page.content, part))
        num_bytes += len(booklet.parts[part])
        check_limit(num_bytes >> 20, packages.MAX_UNPACKED_MB, "MB of pictures and attachments")
    return booklet


def _enclosed(content: bytes, part: int) -> Iterator[BookletPage]:
    if kind_of(content) == "pdf":
        numbers = list(range(1, pdf.count_pages(content) + 1))
        for number, summary in zip(numbers, pdf.summarise(content, numbers), strict=True):
            yield BookletPage("pdf", part, number, summary)
    else:
        for index in range(images.count_pages(content)):
            yield BookletPage("picture", part, index + 1, PageSummary("", needs_ocr=True))


class _Reading:
    """A reader is imported when it is needed, so a broken library costs only its own formats."""

    def __init__(self) -> None:
        self._unpacker = packages.Unpacker()  # a message's attachments share one limit

    def flow(self, content: bytes, depth: int = 0) -> list[Item]:
        match kind_of(content):
            case "pdf":
                pdf.count_pages(content)
                return [Enclosure(content)]
            case "picture":
                images.check(content)
                return [Enclosure(content)]
            case "archive":
                return self._office(self._unpacker.unpack(content))
            case "compound":
                from mplug_docowl.documents.formats.readers import compound

                raise compound.refusal(content)
            case "mail":
                from mplug_docowl.documents.formats.readers import mail

                check_limit(depth, _MAX_MAIL_DEPTH, "messages one within another")
                return mail.read(content, lambda attached: self.flow(attached, depth + 1))
            case "text":
                from mplug_docowl.documents.formats.readers import plain

                return plain.read(content)

    def _office(self, package: packages.Package) -> list[Item]:
        match packages.application(package):
            case "word":
                from mplug_docowl.documents.formats.readers.word import read
            case "excel":
                from mplug_docowl.documents.formats.readers.excel import read
            case "powerpoint":
                from mplug_docowl.documents.formats.readers.powerpoint import read
            case "opendocument":
                from mplug_docowl.documents.formats.readers.opendocument import read
        with packages.blamed():
            return read(package)
