"""Finds the dates, amounts, codes and other typed spans within a longer text."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.currencies import CURRENCY
from mplug_docowl.document.notation.dates import TIME, find_dates
from mplug_docowl.document.notation.numbers import SUFFIX
from mplug_docowl.document.notation.units import MEASURE, unit_of
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.retrieval.sentences import CharRange

_DIGITS = r"\d{1,3}(?: \d{3})+[.,]\d\d\b|\d+(?:[.,'\u2019]\d+)*"
_AMOUNT = (
    rf"(?:{CURRENCY} ?)?-?(?:{_DIGITS}){SUFFIX}(?: ?(?:{MEASURE}|{CURRENCY})(?![\w$.,]?\d|\w))?"
)
# Where two of these fit at one place, the earlier has it.
_TYPED = re.compile(
    "|".join(
        (
            r"[\w.+-]{1,60}@[\w-]+(?:\.[\w-]+)+",  # an email address
            r"(?:https?://|www\.)[^\s,;)]*[\w/]",  # a web address
            r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?\b",  # an IBAN
            r"(?:\+\d{1,3}[ .-]?)?\(\d{1,5}\)[ .-]?\d{2,4}(?:[ .-]?\d{2,4}){1,3}",  # a phone number
            r"(?<![\w.,])\+?\d{2,5}(?: \d{2,8}){1,5}\b(?![.,/:]\d)",  # digits in groups
            TIME,
            rf"\((?:{CURRENCY} ?)?\d+(?:[.,]\d+)+\)",  # a negative amount
            rf"(?:(?<![\w)])-)?(?<![\w/*]){_AMOUNT}(?![\w/]|-\w)",
            r"(?<![\w*])(?=[\w*/.-]{0,30}\d)[\w*]+(?:[/.-][\w*]+)*",  # a code
        )
    )
)
_CURRENCY = re.compile(rf"{CURRENCY}(?![A-Za-z])")
_PARTING = re.compile(r" [|·•/\u2013\u2014-] |(?<=\D): ?(?!/)| (?=\([^()]+\)$)")
_THEN_TIME = re.compile(rf",? (?:{TIME})")
_RANGE_GAP = re.compile(r" ?(?:[-\u2013\u2014]|[^\W\d]{1,7}) ?")
_WORDS_BEFORE, _WORDS_AFTER, _MAX_SPANS = 7, 5, 40


def typed_spans(whole: Candidate, notation: Notation) -> Iterator[Candidate]:
    """Yields each span with the words before it as its label, and those after it beside it."""
    text = whole.text
    if whole.kind in ("list", "lines") or (whole.number is not None and " " not in text):
        return
    spans = _spans(text) if any(map(str.isdigit, text)) or "@" in text else []
    if whole.kind != "sentence" and (cuts := [x.span() for x in _PARTING.finditer(text)]):
        edges = pairwise([(0, 0), *cuts, (len(text), 0)])
        spans += ((a[1], b[0]) for a, b in edges if a[1] < b[0])
    for start, end in list(dict.fromkeys(spans))[:_MAX_SPANS]:
        before = " ".join(text[:start].split()[-_WORDS_BEFORE:])
        after = " ".join(text[end:].split()[:_WORDS_AFTER])
        if not (before or after):
            continue
        span = whole.part(start, end).typed(notation)
        span.label, span.beside = (before,) * bool(before) + span.label, (after,) * bool(after)
        if whole.kind == "sentence":
            span.section = (text,)
        else:
            span.heading, span.section = whole.heading, whole.section
            span.beside += whole.beside if whole.kind == "cell" and not after else ()
        span.unit = unit_of(span.text) if span.number is not None else ""
        yield span


def currency_spans(wholes: Iterable[Candidate]) -> Iterator[Candidate]:
    """Yields each currency's sign or code once, from where it is first printed."""
    seen: set[str] = set()
    for whole in (whole for whole in wholes if whole.kind not in ("list", "lines")):
        if (match := _CURRENCY.search(whole.text)) and match[0] not in seen:
            seen.add(match[0])
            yield from [whole.part(*match.span())] * (match[0] != whole.text)


def _spans(text: str) -> list[CharRange]:
    days = [match.span() for match in find_dates(text, with_months=True)]
    periods = [(a[0], b[1]) for a, b in pairwise(days) if _RANGE_GAP.fullmatch(text, a[1], b[0])]
    moments = [(a, x.end()) for a, b in days if (x := _THEN_TIME.match(text, b))]
    for start, end in days:
        text = text[:start] + "\0" * (end - start) + text[end:]
    return sorted([*days, *periods, *moments, *(match.span() for match in _TYPED.finditer(text))])
