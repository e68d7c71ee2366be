"""Turns the signs of the reader's answer into the chance that it is right, for "not there" too.

The weights are a logistic model, which `training/` fits to documents kept from the networks.
"""

import json
import math
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class ReaderSigns:
    """A sign that does not apply to the way in which an answer was found is 0."""

    odds: float  # These are the planner's log-odds for all the plans that give this answer.
    is_none: float = 0.0
    none_odds: float = 0.0  # This repeats `odds` for "not there", which has a slope of its own.
    is_computed: float = 0.0
    is_over_rows: float = 0.0
    is_phrase: float = 0.0
    is_verdict: float = 0.0
    reading: float = 0.0  # This is the log-probability of the phrase or verdict in its text.
    margin: float = 0.0  # This and the next are those of a `SecondReading`, from -1 to 1.
    relevance: float = 0.0
    bias: float = 1.0


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def chance(signs: ReaderSigns, doubt: float = 0.0) -> float:
    """`doubt` is taken off the log-odds, for what the training documents cannot show."""
    logit = sum(_weights()[name] * value for name, value in asdict(signs).items()) - doubt
    return round(1 / (1 + math.exp(-logit)), 3)


@cache
def _weights() -> dict[str, float]:
    return json.loads(
        files("mplug_docowl.modeling.text").joinpath("weights/calibration.json").read_bytes()
    )
