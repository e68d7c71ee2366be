"""Defines an answer with its evidence, whichever way it was found."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mplug_docowl.protocol import Basis, Evidence
from mplug_docowl.qa.confidence import MOST_IF_FLAGGED


@dataclass(frozen=True)
class Reply:
    text: str
    basis: Basis
    evidence: list[Evidence]
    confidence: float  # With no text, this is the chance that the document really does not say.
    review: list[str] = field(default_factory=list)
    calculation: str = ""
    unit: str | None = None  # It is None if it has not been looked up.

    def doubted(self, reasons: Iterable[str]) -> "Reply":
        """Adds reasons for review. With any of them, the reply is not sure."""
        if not (review := list(dict.fromkeys([*self.review, *reasons]))):
            return self
        return replace(self, confidence=min(self.confidence, MOST_IF_FLAGGED), review=review)


NOT_THERE = Reply("", "none", [], 0.0)
"""This says that nothing was found, with no claim that the document does not have it."""
