"""How likely an answer is to be right: a logistic model of a few signs.

`python -m benchmarks.calibration` fits the weights and cross-validates them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mplug_docowl.documents.geometry import Rect
from mplug_docowl.protocol import Evidence, Token
from mplug_docowl.structure import Page

WEIGHTS = {"bias": -1.27, "probability": 2.6, "found": 0.49, "searched": -1.43, "rank": -1.49}
# For a model that gives none: low enough that only an answer on the page ends a search.
_UNKNOWN_PROBABILITY = 1 / 3
_CLEAR, _LOOSE = 0.95, 0.75  # set, not fitted


@dataclass(frozen=True)
class Signs:
    probability: float  # the model's own, for the whole answer
    found: float = 0.0  # how nearly the page's text has it
    searched: float = 0.0  # 1 if its page was picked from several, and so may be the wrong one
    rank: float = 0.0  # of that page, from 0
    bias: float = 1.0

    @property
    def confidence(self) -> float:
        logit = sum(weight * getattr(self, name) for name, weight in WEIGHTS.items())
        return round(1 / (1 + math.exp(-logit)), 3)


def copied_confidence(is_clear: bool, pages: Sequence[Page], evidence: Sequence[Evidence]) -> float:
    """Of what came from the structure with no model: one of two levels, less OCR's own doubt."""
    weakest = 1.0
    for page in (page for page in pages if page.source == "ocr"):
        areas = [Rect(*place.box) for place in evidence if place.page == page.number]
        words = (word for row in page.rows for line in row for word in line.words)
        held = (
            x for x in words if x.confidence < weakest and any(a.holds(Rect(*x.box)) for a in areas)
        )
        weakest = min((word.confidence for word in held), default=weakest)
    return round((_CLEAR if is_clear else _LOOSE) * weakest, 3)


def probability(tokens: Sequence[Token], per_token: bool = False) -> float:
    """A final full stop is a matter of style, so doubt about it says nothing."""
    if tokens and not any(token.chosen for token in tokens):
        return _UNKNOWN_PROBABILITY
    logprobs = [t.chosen.logprob for t in tokens if t.chosen and (t.text.strip(". ") or not t.text)]
    return math.exp(sum(logprobs) / (len(logprobs) if per_token else 1)) if logprobs else 0.0
