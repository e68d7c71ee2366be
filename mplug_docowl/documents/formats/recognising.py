"""Tells a file's kind by its content."""

import io
import re
from pathlib import Path
from typing import IO, Literal

from mplug_docowl.errors import DocOwlError

Content = Path | bytes
Kind = Literal["pdf", "picture", "archive", "compound", "mail", "text"]

UNKNOWN = (
    "it is damaged, or is not a PDF or a PNG, JPEG, TIFF, WebP, AVIF, HEIC or GIF image, "
    "an office file, a web page, an e-mail or text"
)

_HEAD_BYTES = 1 << 16
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|\0...(?:ftyp|jP  )|\xffO\xffQ"
    rb"|BM....\0\0|P[1-6f]\s+(?:#.*?\n\s*)?\d+\s+\d+\s",
    re.DOTALL,
)
_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_SENDER = re.compile(rb"(?:^|\xbf)(?:From|Received|Subject):", re.IGNORECASE | re.MULTILINE)
# A memo may begin with From and Subject too, but only a program writes these.
_TRANSPORT = re.compile(
    rb"^(?:MIME-Version|Message-ID|Return-Path|Content-Type):", re.IGNORECASE | re.MULTILINE
)


def opened(content: Content) -> IO[bytes]:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def kind_of(content: Content) -> Kind:
    """What is nothing else is `text`, until decoding shows otherwise."""
    with opened(content) as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise DocOwlError("unreadable_file", "the file is empty")
    if (headers := _HEADERS.match(head)) and all(
        pattern.search(headers[0]) for pattern in (_SENDER, _TRANSPORT)
    ):
        return "mail"
    before, mark, _ = head[:1024].partition(b"%PDF-")
    # A picture's comment, or a note about PDFs, may have the mark too.
    if mark and b"\0" not in before and (not before.strip() or b" 0 obj" in head):
        return "pdf"
    if head.startswith(b"PK\3\4"):
        return "archive"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return "compound"
    return "picture" if _PICTURE.match(head) else "text"
