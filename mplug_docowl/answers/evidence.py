"""Finds the place on a page that holds an answer."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz import fuzz

from mplug_docowl.documents.page import Line, Page, PageRef, row_text, union
from mplug_docowl.protocol import Evidence
from mplug_docowl.retrieval.terms import gist, terms

_MIN_SIMILARITY = 85
_MIN_FUZZY_CHARS = 8
_MAX_CHARS_COMPARED = 1_000_000
_MAX_FUZZY_WORK = 10**10  # a tenth of a second, for which the GIL is held
_VERDICTS = ("yes", "no")  # a page that has these words does not thereby support them


@dataclass(frozen=True)
class Match:
    page: PageRef
    evidence: Evidence
    similarity: float  # 1 when the page has the very answer
    closeness: float  # how much of the question stands beside it, from 0 to 1
    spelling: str  # the page's own words for it


def relevance(page: Page, question: str) -> list[float]:
    """For each row, its share of the question's words, with rarer words counting for more."""
    rows = [set(terms(row_text(row))) for row in page.rows]
    counts = Counter(word for row in rows for word in row)
    asked = terms(gist(question))
    weights = {word: math.log(1 + len(rows) / (counts[word] or 1)) for word in asked}
    total = sum(weights.values()) or 1
    return [sum(weights[word] for word in row & weights.keys()) / total for row in rows]


def _squeezed(text: str) -> list[tuple[int, str]]:
    """Letters, digits and decimal points with their places: OCR is loose about the rest."""
    kept = re.finditer(r"[^\W_]|(?<=\d)\.(?=\d)", text)
    return [(match.start(), match[0].lower()[0]) for match in kept]


def find(answer: str, question: str, page: Page, ref: PageRef) -> Match | None:
    """Of several places with the answer, the one with most of the question around it."""
    wanted = "".join(char for _, char in _squeezed(answer))
    if not wanted or wanted in _VERDICTS:
        return None
    lines = [(index, line) for index, row in enumerate(page.rows) for line in row]
    text = "\n".join(line.text for _, line in lines)
    owners = [owner for owner, (_, line) in enumerate(lines) for _ in range(len(line.text) + 1)]
    chars = _squeezed(text)
    haystack = "".join(char for _, char in chars)

    is_number = wanted.replace(".", "").isdigit()
    is_date = re.search(r"\d[-/.]\w+[-/.]\d\d", answer)

    def stands_alone(start: int, end: int) -> bool:
        first, past = chars[start][0], chars[end - 1][0] + 1
        before, after = text[max(first - 2, 0) : first], text[past : past + 3]
        if wanted[0].isdigit() and re.search(r"\d[.,]?\Z", before):
            return False
        if (
            wanted[-1].isdigit()
            and re.match(r"[.,]?\d", after)
            and not re.match(r"\.00?(?!\d)", after)
            and not (is_date and re.match(r"\d\d:", after))  # OCR loses the space before a time
        ):
            return False
        is_short_word = len(wanted) < _MIN_FUZZY_CHARS and wanted.isascii() and wanted.isalpha()
        return not (is_short_word and (before[-1:].isalpha() or after[:1].isalpha()))

    def is_one_number(start: int, end: int) -> bool:  # not digits from neighbouring cells
        return not is_number or owners[chars[start][0]] == owners[chars[end - 1][0]]

    spans = [(start, start + len(wanted)) for start in _occurrences(wanted, haystack)]
    spans = [span for span in spans if stands_alone(*span) and is_one_number(*span)]
    similarity = 1.0
    if not spans:
        near = _nearly(wanted, haystack)
        if near is None:
            return None
        similarity, spans = near[0], [near[1]]

    scores = relevance(page, question)

    def closeness(row: int) -> float:  # a label may also stand above its value
        return min(1.0, scores[row] + 0.5 * (scores[row - 1] if row else 0))

    def lines_of(place: tuple[int, int]) -> list[tuple[int, Line]]:
        return lines[owners[place[0]] : owners[place[1] - 1] + 1]

    def merit(place: tuple[int, int]) -> float:
        return max(closeness(row) for row, _ in lines_of(place))

    best = max(((chars[first][0], chars[last - 1][0] + 1) for first, last in spans), key=merit)
    words = (w[0] for w in re.finditer(r"\S+", text) if w.start() < best[1] and w.end() > best[0])
    held = [line for _, line in lines_of(best)]
    evidence = ref.evidence(union(line.box for line in held), " ".join(x.text for x in held))
    return Match(ref, evidence, similarity, merit(best), " ".join(words).strip(",;:"))


def _occurrences(wanted: str, haystack: str) -> Iterator[int]:
    start = -1
    for _ in range(_MAX_CHARS_COMPARED // (len(wanted) + 100)):
        if (start := haystack.find(wanted, start + 1)) < 0:
            return
        yield start


def _nearly(wanted: str, haystack: str) -> tuple[float, tuple[int, int]] | None:
    """A misread letter is forgiven. A different digit is a different answer."""
    if not _MIN_FUZZY_CHARS <= len(wanted) <= len(haystack):
        return None
    if len(wanted) ** 2 * len(haystack) > _MAX_FUZZY_WORK:
        return None
    near = fuzz.partial_ratio_alignment(wanted, haystack, score_cutoff=_MIN_SIMILARITY)
    if near is None or near.score == 100:  # the very answer, but inside something longer
        return None
    stretch = haystack[near.dest_start : near.dest_end]
    if re.findall(r"\d", stretch) != re.findall(r"\d", wanted):
        return None
    return near.score / 100, (near.dest_start, near.dest_end)
