"""An answer with its grounds, whichever way it was found."""

from dataclasses import dataclass, field

from mplug_docowl.answers.confidence import Signs
from mplug_docowl.protocol import Basis, Evidence


@dataclass(frozen=True)
class Reply:
    text: str
    basis: Basis
    evidence: list[Evidence]
    signs: Signs
    review: list[str] = field(default_factory=list)
    calculation: str = ""

    @property
    def confidence(self) -> float:
        """With no answer there is nothing to be sure of."""
        return 0.0 if self.basis == "none" else self.signs.confidence


NOT_THERE = Reply("", "none", [], Signs())
