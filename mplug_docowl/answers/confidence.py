"""How likely an answer is to be right: a logistic model of a few signs.

`python -m benchmarks.confidence` fits the weights and cross-validates them.
"""

import math
from collections.abc import Sequence

from mplug_docowl.answers.evidence import Match
from mplug_docowl.protocol import Token

WEIGHTS = {
    "bias": -1.5,
    "probability": 2.0,
    "found": 1.0,
    "closeness": 1.0,
    "lead": 1.0,
    "rank": -0.5,
}


def signs(tokens: Sequence[Token], match: Match | None, rank: int) -> dict[str, float]:
    """`rank` counts from 0, for the page that was ranked best."""
    # A final full stop is a matter of style, so doubt about it says nothing.
    telling = [token for token in tokens if token.text.strip(". ") or not token.text]
    logprob = sum(token.chosen.logprob for token in telling) if telling else -math.inf
    return {
        "bias": 1.0,
        "probability": math.exp(logprob),
        "found": match.similarity if match else 0.0,
        "closeness": match.closeness if match else 0.0,
        "lead": match.lead if match else 0.0,
        "rivals": math.log1p(match.num_rivals) if match else 0.0,
        "logprob": max(logprob, -8.0),
        "weakest": min((math.exp(t.chosen.logprob) for t in telling), default=0.0),
        "rank": float(rank),
    }


def confidence(values: dict[str, float]) -> float:
    return round(1 / (1 + math.exp(-sum(w * values[name] for name, w in WEIGHTS.items()))), 3)
