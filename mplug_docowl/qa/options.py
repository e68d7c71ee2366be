"""Lists the answers that a contender offers, each with the signs that speak for it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mplug_docowl.document.notation import Notation
from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.document.notation.units import unit_of
from mplug_docowl.llm.text_messages import Judgement
from mplug_docowl.qa.calibration import ReaderSigns
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.contenders import Contender, PlanOutcome
from mplug_docowl.qa.executor import NOTHING, Result
from mplug_docowl.qa.phrases import all_phrases, likeliest_phrases
from mplug_docowl.qa.plan import Operation

_MAX_FIT = 8.0
_LEAST_PLANNED, _LEAST_READING, _LEAST_POINTED = 1e-5, 0.01, 0.05
_NUM_PHRASES = 3


@dataclass(frozen=True)
class Option:
    result: Result
    operation: Operation
    signs: ReaderSigns
    chance: float = 0.0


def not_there(probability: float, rivals: Sequence[Option]) -> Option:
    planned = math.log(probability + _LEAST_PLANNED)
    best = max((x.signs.fit for x in rivals), default=-_MAX_FIT)
    signs = ReaderSigns(planned, is_none=1, rival_fit=best, none_planned=planned)
    return Option(NOTHING, "none", signs)


def value_key(result: Result) -> object:
    """Is the same for two ways to print one value."""
    if (first := result.printed) and (first.day or first.number is not None):
        return first.day or re.sub(r"\.0+$", "", f"{first.number:f}")
    return re.sub(r"\.0+$|[^\w.-]|\.$", "", result.text.casefold()) or result.text


class ContenderOptions:
    """With no `judgement`, the reranker is off: no verdict is read, and a text is given whole."""

    def __init__(
        self, contender: Contender, judgement: Judgement | None, notation: Notation, is_list: bool
    ) -> None:
        self._contender, self._judgement, self._notation = contender, judgement, notation
        self._is_list = is_list

    def __iter__(self) -> Iterator[Option]:
        source, outcomes = self._contender.source, self._contender.outcomes
        verdicts = [x for x in outcomes if x.plan.operation == "verify"]
        others = [x for x in outcomes if x.plan.operation != "verify"]
        if source and verdicts and self._judgement:
            yield from self._verdicts(source, sum(x.probability for x in verdicts), self._judgement)
        if source and others and self._judgement and self._contender.has_phrases:
            yield from self._parts(source, others, self._judgement)
        else:
            yield from (
                self._option(self._doubted(x), x.plan.operation, x.probability) for x in others
            )

    def _verdicts(
        self, source: Candidate, planned: float, judgement: Judgement
    ) -> Iterator[Option]:
        for verdict, share in (("Yes", judgement.yes), ("No", 1 - judgement.yes)):
            result = Result(verdict, "computed", [source], f'"{source.statement}" = {verdict}')
            yield self._option(result, "verify", planned, reading=share, is_verdict=1)

    def _parts(
        self, source: Candidate, outcomes: list[PlanOutcome], judgement: Judgement
    ) -> Iterator[Option]:
        """Offers what the planner points at within a text, and what the reranker finds there."""
        planned = sum(x.probability for x in outcomes)
        vague = sum(x.probability for x in outcomes if x.plan.operation == "phrase") / planned
        parts = [self._quoted(source.part(*x)) for x in all_phrases(source.text, judgement.bounds)]
        several = max(judgement.several, self._is_list) if len(parts) > 1 else 0
        if several > _LEAST_READING:
            cited = [x.cited[0] for x in parts]
            joined = Result("; ".join(x.text for x in cited), "quoted", cited)
            yield self._option(joined, "join", planned, several, vague, is_phrase=1)
        phrases: dict[object, Result] = {}
        read: dict[object, float] = {}
        for span, chance in likeliest_phrases(source.text, judgement.bounds):
            result = self._quoted(source.part(*span))
            phrases.setdefault(key := value_key(result), result)
            read[key] = read.get(key, 0) + chance * (1 - several)
        for outcome in (x for x in outcomes if x.plan.operation == "select"):
            key, share = value_key(outcome.result), outcome.probability / planned
            phrases.pop(key, None)
            yield self._option(
                self._doubted(outcome), "select", planned, read.get(key, 0), share + vague
            )
        for key, result in list(phrases.items())[:_NUM_PHRASES]:
            yield self._option(result, "phrase", planned, read[key], vague, is_phrase=1)

    def _option(
        self,
        result: Result,
        operation: Operation,
        planned: float,
        reading: float = 1.0,
        pointed: float = 1.0,
        **kinds: float,
    ) -> Option:
        source, planned = self._contender.source, math.log(planned + _LEAST_PLANNED)
        fit = min(max(self._judgement.fit, -_MAX_FIT), _MAX_FIT) if self._judgement else 0.0
        is_prose = source is not None and source.kind == "sentence"
        signs = ReaderSigns(
            planned,
            fit,
            math.log(reading + _LEAST_READING),
            math.log(pointed + _LEAST_POINTED),
            prose_planned=planned * is_prose,
            prose_fit=fit * is_prose,
            computed_fit=fit * (source is None),
            is_prose=is_prose,
            is_computed=source is None,
            is_over_rows=bool(self._contender.outcomes[0].plan.conditions),
            is_checked=operation == "select" and result.cited[0].is_checked,
            **kinds,
        )
        return Option(result, operation, signs)

    def _quoted(self, phrase: Candidate) -> Result:
        is_figure = phrase.typed(self._notation).number is not None
        return Result(phrase.text, "quoted", [phrase], unit=unit_of(phrase.text) * is_figure)

    def _doubted(self, outcome: PlanOutcome) -> Result:
        """Adds the reasons for which a person should look at a plan's result."""
        plan, result = outcome.plan, outcome.result
        review = [*result.review, *(plan.conditions[0].grid.review if plan.conditions else ())]
        review += (x.doubt for x in result.cited if x.doubt)
        review += self._notation_doubts(result) if result.basis == "computed" else ()
        return replace(result, review=list(dict.fromkeys(review)))

    def _notation_doubts(self, result: Result) -> list[str]:
        """Names the first operand that could be read in two ways."""
        try:
            for value in (x for x in result.cited if x.regions and not x.stored):
                if value.day:
                    self._notation.date(value.text)
                elif value.number is not None and re.search(r"[.,]\d{3}|[CD][Rr]", value.text):
                    self._notation.number(value.text)
                    if reason := self._notation.sign_doubt(value.text):
                        return [reason]
        except NotationError as doubt:
            return [str(doubt)]
        return []
