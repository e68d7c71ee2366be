"""Turns the signs of rival answers into the chance that each is right, for "not there" too.

The weights are a conditional logit, which `training/` fits to documents kept from the networks.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mplug_docowl.llm.text_messages import WEIGHTS


class ReaderSigns(NamedTuple):
    """A sign that does not apply to the way in which an answer was found is 0."""

    planned: float = 0.0  # This is the log of the planner's probability.
    fit: float = 0.0  # These are the reranker's log-odds.
    reading: float = 0.0  # This is the log-probability of the phrase or verdict in its text.
    pointed: float = 0.0  # This is the log of the planner's share, within a text, for this part.
    is_none: float = 0.0
    rival_fit: float = 0.0  # For "not there", this is the best fit that any answer has.
    none_planned: float = 0.0  # This and the next three give a kind of answer a slope of its own.
    prose_planned: float = 0.0
    prose_fit: float = 0.0
    computed_fit: float = 0.0
    is_prose: float = 0.0
    is_computed: float = 0.0
    is_over_rows: float = 0.0
    is_phrase: float = 0.0
    is_verdict: float = 0.0
    is_checked: float = 0.0  # A sum or a check digit bears it out.
    bias: float = 1.0


def chances(rivals: Sequence[ReaderSigns], is_reranked: bool) -> list[float]:
    """What the chances leave of 1 is that of an answer which is not among the rivals."""
    weights = _weights()["reranked" if is_reranked else "planned"]
    scores = [sum(weights[x] * y for x, y in signs._asdict().items()) for signs in rivals]
    odds = [math.exp(min(score, 50)) for score in scores]
    return [x / (1 + sum(odds)) for x in odds]


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads((WEIGHTS / "calibration.json").read_bytes())
