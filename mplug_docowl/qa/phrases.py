"""Cuts the phrases that answer out of a text, from where a model says that they start and end."""

import re
from collections import Counter
from heapq import nlargest
from itertools import pairwise

from mplug_docowl.document.notation.dates import find_dates
from mplug_docowl.llm.text_messages import Bounds
from mplug_docowl.retrieval.sentences import CharRange

_EDGE = " \n,;:"
_UNBROKEN = re.compile(r"[$€£]?\d+(?:[.,]\d+)*%?|\w+|\([^()]{1,60}\)")
_ABBREVIATED = re.compile(r"(?i)\b(?:inc|corp|co|jr|sr|\w\.\w)\.$")
_NUM_SPANS = 8
_PEAK_SHARE = 0.2  # One of several phrases has at least this share of the likeliest one's chance.


def likeliest_phrases(text: str, bounds: Bounds) -> list[tuple[CharRange, float]]:
    """Returns rival phrases with their chances, best first."""
    spans = {
        (a, b): p * q for a, p in bounds.starts.items() for b, q in bounds.ends.items() if a < b
    }
    found, total = Counter[CharRange](), sum(spans.values())
    for span in nlargest(_NUM_SPANS, spans, spans.__getitem__):
        found[widened(text, span)] += spans[span] / total  # type: ignore[assignment]
    return list(found.most_common())


def all_phrases(text: str, bounds: Bounds) -> list[CharRange]:
    """Returns the phrases that answer together, such as the parties to an agreement."""
    starts, ends = (
        {n: p for n, p in x.items() if p >= _PEAK_SHARE * max(x.values())} for x in bounds
    )
    found, first = [], None
    for start, following in pairwise([*sorted(starts), len(text)]):
        first = start if first is None or starts[start] > starts[first] else first
        if own := [end for end in ends if start < end <= following]:
            found.append(widened(text, (first, max(own, key=ends.__getitem__))))
            first = None
    return list(dict.fromkeys(found))


def widened(text: str, span: CharRange) -> CharRange:
    """Widens a span until it cuts no word, date, amount or pair of brackets, and trims its ends."""
    start, end = span
    for match in (*_UNBROKEN.finditer(text), *find_dates(text)):
        first, past = match.span()
        is_within_brackets = text[first] == "(" and first < span[0] and span[1] < past
        if first < span[1] and span[0] < past and not is_within_brackets:
            start, end = min(start, first), max(end, past)
    part = text[start:end]
    start, kept = start + len(part) - len(part.lstrip(_EDGE)), part.strip(_EDGE)
    kept = kept if _ABBREVIATED.search(kept) else kept.removesuffix(".")
    return (start, start + len(kept)) if kept else span
