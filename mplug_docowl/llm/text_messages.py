"""Defines what is sent to the text models' process, and what it returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TextCheckpoint:
    folder: Path
    is_int8: bool
    cache_dir: Path  # The int8 weights are kept here.


@dataclass(frozen=True)
class SpanGuess:
    """A candidate answer span. `margin` is its log-odds over the text having no answer."""

    start: int
    end: int
    margin: float


@dataclass(frozen=True)
class PhraseGuess:
    """The first and last word of a text's likeliest phrase, and its chance of meaning yes."""

    first: int
    last: int
    probability: float
    yes: float
