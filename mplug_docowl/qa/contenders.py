"""Executes the planner's plans, and groups those that one passage lets the reranker judge."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mplug_docowl.llm.text_messages import Passage
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.checks import is_same_print
from mplug_docowl.qa.executor import Result, execute
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.plan import Plan

_MERGED_SHARE = 0.75


@dataclass(frozen=True)
class PlanOutcome:
    plan: Plan
    result: Result
    probability: float


@dataclass(eq=False)
class Contender:
    """The plans that point at one text, its `source`, or else one plan that works something out."""

    source: Candidate | None
    outcomes: list[PlanOutcome] = field(default_factory=list)

    @property
    def probability(self) -> float:
        return sum(x.probability for x in self.outcomes)

    @property
    def has_phrases(self) -> bool:
        """Tells whether a part of the source could be the answer."""
        if not (source := self.source) or source.kind in ("list", "lines", "tick"):
            return False
        is_wordy = " " in source.text and source.number is None and source.day is None
        return is_wordy or any(x.plan.operands[0] is not source for x in self.outcomes)

    def scaled(self, factor: float) -> "Contender":
        outcomes = [replace(x, probability=x.probability * factor) for x in self.outcomes]
        return Contender(self.source, outcomes)

    def passage(self, passages: Passages) -> Passage:
        if self.source:
            return passages.of_candidate(self.source)
        return passages.of_plan(self.outcomes[0].plan, self.outcomes[0].result.text)


def contenders_of(plans: Iterable[tuple[Plan, float]]) -> list[Contender]:
    """Returns the likeliest first. "Not there", and a plan with no result, are left out."""
    found: dict[object, Contender] = {}
    for plan, probability in plans:
        if plan.operation != "none" and (result := execute(plan)):
            source = source_of(plan)
            contender = found.setdefault(source or plan, Contender(source))
            contender.outcomes.append(PlanOutcome(plan, result, probability))
    return sorted(found.values(), key=lambda x: -x.probability)


def with_runs_merged(contenders: list[Contender], fits: list[float]) -> list[Contender]:
    """Gives a run of lines most of the probability of those that overlap it and fit less well.

    The planner finds where an address is, but the reranker sees better which lines belong to it.
    """
    runs = {n: x.source for n, x in enumerate(contenders) if x.source and x.source.kind == "lines"}
    shares, best = [x.probability for x in contenders], list[int]()
    for number in sorted(runs, key=lambda n: -fits[n]):
        if (owner := next((n for n in best if is_same_print(runs[n], runs[number])), None)) is None:
            best.append(number)
        else:
            shares[owner] += _MERGED_SHARE * shares[number]
            shares[number] *= 1 - _MERGED_SHARE
    return [x.scaled(share / x.probability) for x, share in zip(contenders, shares, strict=True)]


def source_of(plan: Plan) -> Candidate | None:
    is_pointer = plan.operation in ("select", "phrase", "verify")
    return (plan.operands[0].whole or plan.operands[0]) if is_pointer else None
