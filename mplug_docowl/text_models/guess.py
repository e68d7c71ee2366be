"""What the span model gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guess:
    """A stretch of a text. `margin` is its log-odds over the text having no answer."""

    start: int
    end: int
    margin: float
