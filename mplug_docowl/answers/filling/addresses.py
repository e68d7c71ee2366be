"""Postal addresses, told from the other lines of a letterhead."""

import re
from collections.abc import Sequence

from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.strips import Span, joined
from mplug_docowl.answers.filling.tags import UNKNOWN, folded
from mplug_docowl.answers.filling.glossary import STREET_ENDINGS, STREET_WORDS

_STREET = re.compile(rf"(?:\b|(?<=\d))(?:{STREET_WORDS})(?:\b|(?=\d))|(?:{STREET_ENDINGS}) ?\d")
_POSTCODE = re.compile(
    r"(?<![\w/])\d{4,6},? ?[^\W\d]{2}"  # before the town
    r"|[^\W\d][,. ]{1,2}\d{4,6}(?:-\d{4})?(?![\w-])"  # after it
    r"|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b"  # British, Canadian
    r"|\b\d{2,4}[ -]\d{2,3} [^\W\d]{3}"  # in two groups
)
_CONTACT = frozenset({"phone", "fax", "email", "web", "tax", "tax_id", "registration"})
_NOT_POSTAL = _CONTACT | {"invoice", "date", "iban", "bic", "order", "greeting", "cash", "buyer"}
_MAX_SKIPPED = 4  # between a name and its address
_MAX_LINES = 6


def is_contact(line: Span) -> bool:
    """A telephone, a web address, or a number that a firm is registered under."""
    if any(shapes.matches("email", line)) or any(shapes.matches("website", line)):
        return True
    is_labelled = bool(line.tags & _CONTACT) and sum(map(str.isdigit, line.text)) > 5
    return is_labelled or bool(re.match(r"\W{0,3}[+(]?\d(?:[ ()./-]{0,2}\d){7}[\d\W]*$", line.text))


def has_postcode(line: Span) -> bool:
    return bool(_POSTCODE.search(line.text[:200]))


def starts_address(line: Span) -> bool:
    """A street with its number, or a town with its postcode."""
    has_digits = any(map(str.isdigit, line.text))
    is_street = has_digits and bool(_STREET.search(folded(line.text)))
    return (is_street or has_postcode(line)) and _could_be_postal(line)


def address_in(lines: Sequence[Span]) -> list[Span]:
    """The lines of the address that follows a name."""
    lines = [_without_contact(line) for line in lines]
    start = next((n for n, x in enumerate(lines[: _MAX_SKIPPED + 2]) if starts_address(x)), None)
    if start is None:
        return []
    while start and _leads_address(lines[start - 1]):
        start -= 1
    found: list[Span] = []
    for line in lines[start : start + _MAX_LINES]:
        is_over = any(map(has_postcode, found[1:])) and not has_postcode(line)
        if not _could_be_postal(line) or (is_over and not _could_be_region(line)):
            break
        found.append(line)
    return found


def as_one(lines: Sequence[Span]) -> Span:
    whole = joined(lines, ", ")
    return Span(re.sub("([,.]),", r"\1", whole.text).strip(" ,"), whole.words, whole.page)


def _without_contact(line: Span) -> Span:
    """A telephone number may follow the town on its line."""
    for word in list(re.finditer(r"[^\W\d]+", line.text[:200]))[1:]:
        if line.part(*word.span()).tags & {"phone", "fax"} and starts_address(
            before := line.part(0, word.start())
        ):
            return before
    return line


def _could_be_postal(line: Span) -> bool:
    has_word = re.search(r"[^\W\d]{2}", line.text) or has_postcode(line)
    if not has_word or line.text.startswith("(") or is_contact(line):
        return False
    if any(shapes.dates(line)) or any(shapes.matches("time", line)):
        return False
    if _STREET.search(folded(line.text)) or _POSTCODE.match(line.text):
        return True
    is_labelled = ":" in line.text and not line.tags <= {"number", UNKNOWN}
    return not (is_labelled or line.tags & _NOT_POSTAL or re.search(r"\d{7}", line.text))


def _leads_address(line: Span) -> bool:
    """A building, or a street of a kind that is not listed."""
    is_numbered = re.search(r"^\d{1,4}\w?,? [^\W\d]{3}|[^\W\d]{3}\.?,? \d{1,4} ?\w?,?$", line.text)
    return bool(is_numbered or _STREET.search(folded(line.text))) and _could_be_postal(line)


def _could_be_region(line: Span) -> bool:
    words = line.text.split()
    return len(words) <= 4 and line.tags <= {UNKNOWN} and not re.search(r"[\d:]", line.text)
