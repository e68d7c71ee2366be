"""The text of a file's pages, for a collection's index. It needs no model."""

from mplug_docowl.answers.inquiry import Inquiry, by_file
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Done, Usage


async def page_texts(inquiry: Inquiry) -> Done:
    """A scan that cannot be read is refused, or it would pass for a file that says nothing."""
    texts: list[str] = []
    for file, numbers in by_file(inquiry.selected).items():
        pages = (await inquiry.documents[file].summaries(numbers, inquiry.emit)).values()
        is_unread = all(page.needs_ocr and not page.text.strip() for page in pages)
        if is_unread and not inquiry.resources.ocr.variant.is_working:
            message = f"{file.name}: it needs OCR, which is turned off or has failed"
            raise DocOwlError("unsupported_option", message)
        texts += (page.text.replace("\f", "\n") for page in pages)
    return Done("\f".join(texts), "stop", Usage())
