"""Defines what is sent to the text models' process, and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).parents[1] / "modeling" / "text" / "weights"
"""This folder holds what was trained for the reader."""


@dataclass(frozen=True)
class TextCheckpoint:
    folder: Path
    is_int8: bool
    cache_dir: Path  # The int8 weights are kept here.


class Passage(NamedTuple):
    """A possible answer, written out with its context. A phrase may lie from `start` to `end`."""

    text: str
    start: int = 0
    end: int = 0


class Bounds(NamedTuple):
    """The chances that an answer starts, and that it ends, at some offsets in a text."""

    starts: dict[int, float]
    ends: dict[int, float]


@dataclass(frozen=True)
class Judgement:
    """What the reranker makes of a passage."""

    fit: float  # These are the log-odds that the passage answers the question.
    yes: float  # This is the chance that it says yes, if the question asks for a yes or a no.
    several: float  # This is the chance that the answer is several of its phrases.
    bounds: Bounds  # The offsets count from the passage's `start`.
