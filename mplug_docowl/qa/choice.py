"""Executes the planner's likeliest plans, and pools those that give the same answer."""

import asyncio
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from mplug_docowl.document.notation.text import NotationError
from mplug_docowl.document.notation.units import unit_of
from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.llm.text_models import TextModels
from mplug_docowl.qa.calibration import ReaderSigns, log_odds
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.executor import NOTHING, Result, execute
from mplug_docowl.qa.languages import is_english
from mplug_docowl.qa.phrases import chances_of_yes, phrases_of
from mplug_docowl.qa.plan import Plan
from mplug_docowl.qa.planners.forms import Proposal
from mplug_docowl.qa.planners.nodes import NodeArrays, NodeTable
from mplug_docowl.qa.planners.query import Query
from mplug_docowl.qa.second_reading import second_readings

Accepts = Callable[[Result], bool]

_MIN_READ_SHARE, _MAX_READ = 0.02, 4  # A text is read if it has this share of the best plan's odds.
_LOG_ODDS_SCALE = 10
# The second reading gets this much of the probability that the planner gave to prose.
_SECOND_SHARE, _MIN_PROSE_PROBABILITY = 0.65, 0.25
# These weigh its margin and its relevance as the log-odds that a phrase is the answer.
_MARGIN_WEIGHT, _RELEVANCE_WEIGHT, _SECOND_BIAS = 0.35, 0.45, 0.5


@dataclass(frozen=True)
class Option:
    """An answer, the likeliest plan that gives it, and the probability of all that do."""

    result: Result
    plan: Plan
    probability: float
    signs: ReaderSigns


def _propose(checkpoint: TextCheckpoint, query: Query, nodes: NodeArrays) -> list[Proposal]:
    """Runs in the text models' process."""
    from mplug_docowl.qa.planners.learned import propose

    return propose(checkpoint, query, nodes)


async def options_for(
    models: TextModels,
    table: NodeTable,
    query: Query,
    accepts: Accepts = lambda _: True,
    in_full: str = "",
) -> list[Option]:
    """Returns the answers from the likeliest down. "Not there" is always among them.

    An answer that is not of the type that the caller `accepts` is left out. If the query is a
    field's name, `in_full` is the same as a question.
    """
    asked = await asyncio.to_thread(table.asked, query)
    proposals = await models.read(_propose, query, asked.arrays())
    plans = [(asked.narrowed(asked.plan(x.form, x.nodes), query), x.probability) for x in proposals]
    direct = [x for x in plans if x[0].operation not in ("phrase", "verify")]
    found = await asyncio.to_thread(_executed, direct, table)
    found += await _verdicts(models, query, _worth_reading(plans, "verify"))
    found += await _phrases(models, query, _worth_reading(plans, "phrase"), table)
    found = await _with_second_reading(models, table, in_full or query.text, found, accepts)
    kept = [x for x in found if not x.result.text or accepts(x.result)]
    # A little of what was left out stays unassigned, so that a poor survivor is not made sure.
    total = sum(x.probability for x in kept)
    return _pooled(kept, total + 0.25 * max(1 - total, 0) + 1e-9)


def _executed(plans: Sequence[tuple[Plan, float]], table: NodeTable) -> list[Option]:
    found = []
    for plan, probability in plans:
        if result := execute(plan):
            is_over_rows, is_computed = bool(plan.conditions), result.basis == "computed"
            review = list(plan.conditions[0].grid.review) if plan.conditions else []
            review += _notation_doubts(result, table) if is_computed else ()
            signs = ReaderSigns(0, is_computed=is_computed, is_over_rows=is_over_rows)
            result = replace(result, review=result.review + review)
            found.append(Option(result, plan, probability, signs))
    return found


def _notation_doubts(result: Result, table: NodeTable) -> list[str]:
    """Names the first operand that could be read in two ways."""
    notation = table.contents.notation
    try:
        for value in (x for x in result.cited if x.regions and not x.stored):
            if value.day:
                notation.date(value.text)
            elif value.number is not None and re.search(r"[.,]\d{3}|[CD][Rr]", value.text):
                notation.number(value.text)
                if reason := notation.sign_doubt(value.text):
                    return [reason]
    except NotationError as doubt:
        return [str(doubt)]
    return []


def _worth_reading(plans: list[tuple[Plan, float]], operation: str) -> list[tuple[Plan, float]]:
    least = _MIN_READ_SHARE * max((probability for _, probability in plans), default=0)
    return [x for x in plans if x[0].operation == operation and x[1] >= least][:_MAX_READ]


async def _verdicts(
    models: TextModels, query: Query, plans: list[tuple[Plan, float]]
) -> list[Option]:
    chances = await chances_of_yes(models, query, [plan.operands[0] for plan, _ in plans])
    return [
        Option(
            Result(
                verdict, "computed", plan.operands, f'"{plan.operands[0].statement}" = {verdict}'
            ),
            plan,
            probability * share,
            ReaderSigns(0, is_verdict=1, reading=math.log(share + 1e-6)),
        )
        for (plan, probability), yes in zip(plans, chances, strict=True)
        for verdict, share in (("Yes", yes), ("No", 1 - yes))
    ]


async def _phrases(
    models: TextModels, query: Query, plans: list[tuple[Plan, float]], table: NodeTable
) -> list[Option]:
    """Shares the plans' probability out again, by how clearly each text turned out to answer."""
    phrases = await phrases_of(models, query, [plan.operands[0] for plan, _ in plans])
    shares = [p * math.sqrt(own) for (_, p), (_, own) in zip(plans, phrases, strict=True)]
    scale = sum(p for _, p in plans) / (sum(shares) or 1)
    return [
        Option(
            _quoted(phrase, table),
            plan,
            share * scale,
            ReaderSigns(0, is_phrase=1, reading=math.log(own)),
        )
        for (plan, _), (phrase, own), share in zip(plans, phrases, shares, strict=True)
    ]


def _quoted(phrase: Candidate, table: NodeTable) -> Result:
    is_figure = phrase.typed(table.contents.notation).number is not None
    return Result(phrase.text, "quoted", [phrase], unit=unit_of(phrase.text) * is_figure)


async def _with_second_reading(
    models: TextModels, table: NodeTable, question: str, options: list[Option], accepts: Accepts
) -> list[Option]:
    """Lets the English text models share out a part of what was given to prose.

    In a document that is mostly prose, they have a say in "not there" too.
    """
    sentences = {x.text: x for x in table.contents.candidates if x.kind == "sentence"}

    def stake(option: Option) -> float:
        cited = option.result.cited
        if option.plan.operation in ("select", "phrase"):
            return float(cited[0].regions[0].text in sentences)
        return float(option.plan.operation == "none" and table.contents.is_mostly_prose)

    total = sum(option.probability * stake(option) for option in options)
    is_verdict = any(x.plan.operation == "verify" and x.probability > 0.05 for x in options)
    if (
        total < _MIN_PROSE_PROBABILITY
        or is_verdict
        or not (is_english(question) and is_english(" ".join(sentences)))
    ):
        return options
    staked = sorted(
        (x for x in options if x.result.text and stake(x)), key=lambda x: -x.probability
    )
    proposed = list(dict.fromkeys(sentences[x.result.cited[0].regions[0].text] for x in staked))[
        :_MAX_READ
    ]
    readings = await second_readings(models, question, list(sentences.values()), proposed)
    if not readings:
        return options
    found = [Option(NOTHING, Plan("none"), 1, ReaderSigns(0))]
    for reading in readings:
        fitting = ((_quoted(x, table), margin) for x, margin in reading.phrases)
        for result, margin in islice((x for x in fitting if accepts(x[0])), 1):
            odds = _MARGIN_WEIGHT * margin + _RELEVANCE_WEIGHT * reading.relevance + _SECOND_BIAS
            own, relevance = (math.tanh(x / _LOG_ODDS_SCALE) for x in (margin, reading.relevance))
            signs = ReaderSigns(0, is_phrase=1, margin=own, relevance=relevance)
            found.append(Option(result, Plan("phrase", tuple(result.cited)), math.exp(odds), signs))
    scale = _SECOND_SHARE * total / sum(option.probability for option in found)
    return [replace(x, probability=x.probability * scale) for x in found] + [
        replace(x, probability=x.probability * (1 - _SECOND_SHARE * stake(x))) for x in options
    ]


def _key(result: Result) -> object:
    """Is the same for two ways to print one value."""
    first = result.cited[0] if result.cited else None
    if first and first.text == result.text and (first.day or first.number is not None):
        return first.day or re.sub(r"\.0+$", "", f"{first.number:f}")
    return re.sub(r"\.0+$|[^\w.-]|\.$", "", result.text.casefold()) or result.text


def _pooled(options: list[Option], total: float) -> list[Option]:
    """A value that is printed is cited rather than worked out, unless that is far less likely."""
    pools: dict[object, list[Option]] = {"": [Option(NOTHING, Plan("none"), 0, ReaderSigns(0))]}
    for option in options:
        pools.setdefault(_key(option.result), []).append(option)
    found = []
    for pool in pools.values():
        best = max(pool, key=lambda x: x.probability * (3 if x.plan.operation == "select" else 1))
        probability = sum(x.probability for x in pool) / total
        odds, is_none = log_odds(probability), not best.result.text
        signs = replace(best.signs, odds=odds, is_none=is_none, none_odds=odds * is_none)
        found.append(replace(best, probability=probability, signs=signs))
    return sorted(found, key=lambda option: -option.probability)
