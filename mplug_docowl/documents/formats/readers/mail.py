"""An e-mail: its headers, its text, and then each attachment on pages of its own."""

import re
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage

from mplug_docowl.documents.formats.flow import GAP, Break, Item, Notice, Picture, Text, tidy
from mplug_docowl.documents.formats.readers import plain
from mplug_docowl.errors import DocOwlError

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_SIGNATURES = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature")
_ENCRYPTED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")


def read(content: bytes, read_attachment: Callable[[bytes], list[Item]]) -> list[Item]:
    """An attachment that cannot be read is named for review, and the rest is still read."""
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    if _ENCRYPTED.fullmatch(message.get_content_type()):
        reason = "the message is encrypted or sealed; save a plain copy from the mail program"
        raise DocOwlError("password_protected", reason)
    parts = list(_leaves(message))
    related = {
        f"cid:{str(part['Content-ID']).strip(' <>')}": _payload(part)
        for part in parts
        if part["Content-ID"] and part.get_content_maintype() == "image"
    }
    body = [item for part in parts if _is_body(part) for item in (*_body(part, related), GAP)]
    shown = {item.content for item in body if isinstance(item, Picture)}
    names, notices, enclosed = [], [], []
    for part in (part for part in parts if not _is_body(part)):
        if (attached := _payload(part)) in shown:
            continue
        names.append(name := tidy(part.get_filename() or part.get_content_type())[:200])
        try:
            enclosed += [Break(), *read_attachment(attached)]
        except DocOwlError as error:
            notices.append(Notice(f"the attachment {name!r} was left out: {error}"))
    fields = [(name, str(value)) for name in _HEADERS for value in message.get_all(name, [])]
    fields += [("Attachments", ", ".join(names))] * bool(names)
    head = [Text(tidy(f"{k}: {' '.join(v.split())}"), num_bold=len(k) + 1) for k, v in fields]
    return [*notices, *head, GAP, *body, *enclosed]


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    """Of alternatives, the HTML is taken, since it declares its tables."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield from [part] * (not _SIGNATURES.fullmatch(part.get_content_type()))
        return
    children = [child for child in part.iter_parts() if isinstance(child, EmailMessage)]
    if part.get_content_subtype() == "alternative":
        rich = [child for child in children if child.get_body(("html",)) is not None]
        children = rich[-1:] or children[:1]
    for child in children:
        yield from _leaves(child)


def _is_body(part: EmailMessage) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.is_attachment() and not part.get_filename()


def _payload(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a message, which is known for one by such a header
        return b"MIME-Version: 1.0\n" + b"\n".join(x.as_bytes() for x in part.iter_parts())
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _body(part: EmailMessage, pictures: dict[str, bytes]) -> list[Item]:
    try:
        text = _payload(part).decode(part.get_content_charset() or "")
    except (LookupError, UnicodeError):  # no charset is named, or a wrong one
        text = plain.decoded(_payload(part))
    if part.get_content_subtype() == "html":
        from mplug_docowl.documents.formats.readers import web

        return web.read(text, pictures)
    if str(part.get_param("format")).lower() == "flowed":
        is_padded = str(part.get_param("delsp")).lower() == "yes"
        text = re.sub(r"(?<!\n--) \r?\n(?=[^\r\n>])", "" if is_padded else " ", text)
    return plain.prose(text)
