"""Estimates how likely the vision model's answer is to be right.

`python -m benchmarks.calibration` fits the weights and cross-validates them.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mplug_docowl.document.geometry import Rect
from mplug_docowl.document.structure import Page
from mplug_docowl.protocol import Evidence, Token

WEIGHTS = {
    "bias": -0.53,
    "probability": 2.07,
    "found": 0.38,
    "searched": -1.32,
    "rank": -0.34,
    "closeness": 1.5,
    "ocr_doubt": -2.13,
}
# This stands in when a model gives no probabilities. It is low enough that only an answer found on
# the page ends a search.
_UNKNOWN_PROBABILITY = 1 / 3
MOST_IF_FLAGGED = 0.85
_WEIGHT_OF_LETTERS, _MISREAD_THOUGH_SURE = 0.1, 0.002


@dataclass(frozen=True)
class Signs:
    """The features of an answer. Those that do not apply to the way it was found are 0."""

    probability: float = 0.0  # This is the vision model's probability for the whole answer.
    found: float = 0.0  # This says how nearly the page's text has that answer.
    searched: float = 0.0  # It is 1 if the page was picked from several, and so may be wrong.
    rank: float = 0.0  # This is that page's rank, from 0.
    closeness: float = 0.0  # This says how much of the question stands beside the answer there.
    ocr_doubt: float = 0.0  # This is the suspicion that OCR misread the evidence, from 0 to 1.
    bias: float = 1.0

    @property
    def confidence(self) -> float:
        logit = sum(weight * getattr(self, name) for name, weight in WEIGHTS.items())
        return round(1 / (1 + math.exp(-logit)), 3)


def ocr_doubt(pages: Iterable[Page], evidence: Sequence[Evidence]) -> float:
    """Returns the square root of the expected number of misread characters, at most 1.

    Only the words of the evidence count, and those with digits count the most.
    """
    misread = 0.0
    numbers = {place.page for place in evidence}
    for page in (page for page in pages if page.source == "ocr" and page.number in numbers):
        areas = [Rect(*place.box) for place in evidence if place.page == page.number]
        for word in (word for row in page.rows for line in row for word in line.words):
            if word.confidence < 1 and any(area.holds(Rect(*word.box)) for area in areas):
                weight = 1 if any(map(str.isdigit, word.text)) else _WEIGHT_OF_LETTERS
                misread += (weight * (1 - word.confidence) + _MISREAD_THOUGH_SURE) * len(word.text)
    return math.sqrt(min(misread, 1))


def probability(tokens: Sequence[Token], per_token: bool = False) -> float:
    """Returns the model's probability for an answer, or its geometric mean with `per_token`.

    Full stops and spaces are matters of style, so their tokens are left out.
    """
    if tokens and not any(token.chosen for token in tokens):
        return _UNKNOWN_PROBABILITY
    logprobs = [t.chosen.logprob for t in tokens if t.chosen and (t.text.strip(". ") or not t.text)]
    return math.exp(sum(logprobs) / (len(logprobs) if per_token else 1)) if logprobs else 0.0
