"""Has the planner propose, and the reranker judge, and pools the options that agree."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mplug_docowl.llm.text_messages import Judgement, TextCheckpoint
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.qa.calibration import chances
from mplug_docowl.qa.contenders import Contender, contenders_of, with_runs_merged
from mplug_docowl.qa.executor import Result
from mplug_docowl.qa.languages import is_english
from mplug_docowl.qa.options import ContenderOptions, Option, not_there, value_key
from mplug_docowl.qa.passages import Passages
from mplug_docowl.qa.planners.forms import Proposal
from mplug_docowl.qa.planners.nodes import NodeArrays, NodeTable
from mplug_docowl.qa.planners.query import Query

_MIN_JUDGED, _MAX_JUDGED, _LEAST_PROBABILITY = 8, 20, 3e-4
_NUM_SPAN_READINGS = 3
_PRINTED_WEIGHT = 3  # A printed value is cited rather than worked out, unless far less likely.


@dataclass(frozen=True)
class Expected:
    """What a schema says of an answer: whether a result is of its type, and if it is a list."""

    accepts: Callable[[Result], bool] = lambda _: True
    is_list: bool = False


ANYTHING = Expected()


def _propose(checkpoint: TextCheckpoint, query: Query, nodes: NodeArrays) -> list[Proposal]:
    """Runs in the text models' process."""
    from mplug_docowl.qa.planners.learned import propose

    return propose(checkpoint, query, nodes)


async def options_for(
    models: TextModels, table: NodeTable, query: Query, expected: Expected = ANYTHING
) -> list[Option]:
    """Returns the answers from the likeliest down. "Not there" is always among them."""
    rivals, is_reranked = await rivals_for(models, table, query, expected)
    own = chances([x.signs for x in rivals], is_reranked)
    return pooled([replace(x, chance=y) for x, y in zip(rivals, own, strict=True)])


async def rivals_for(
    models: TextModels, table: NodeTable, query: Query, expected: Expected = ANYTHING
) -> tuple[list[Option], bool]:
    """Returns every way to an answer with its signs, and whether the reranker had a say."""
    asked = await asyncio.to_thread(table.asked, query)
    proposals = await models.read(_propose, query, asked.arrays())
    plans = [(asked.plan(x.form, x.nodes), x.probability) for x in proposals]
    contenders = _worth_judging(await asyncio.to_thread(contenders_of, plans), expected)
    judgements = await _judgements(models, query.text, contenders)
    if judgements:
        contenders = with_runs_merged(contenders, [x.fit for x in judgements])
    rivals = list[Option]()
    for number, contender in enumerate(contenders):
        judgement = judgements[number] if judgements else None
        options = ContenderOptions(contender, judgement, table.contents.notation, expected.is_list)
        rivals += (x for x in options if not x.result.text or expected.accepts(x.result))
    unsaid = sum(p for plan, p in plans if plan.operation == "none")
    return [not_there(unsaid, rivals), *rivals], bool(judgements)


def _worth_judging(contenders: list[Contender], expected: Expected) -> list[Contender]:
    def may_fit(x: Contender) -> bool:
        results = (y.result for y in x.outcomes)
        is_open = x.has_phrases or any(y.plan.operation == "verify" for y in x.outcomes)
        return is_open or any(not y.text or expected.accepts(y) for y in results)

    kept = list(filter(may_fit, contenders))[:_MAX_JUDGED]
    return kept[:_MIN_JUDGED] + [
        x for x in kept[_MIN_JUDGED:] if x.probability > _LEAST_PROBABILITY
    ]


async def _judgements(
    models: TextModels, question: str, contenders: list[Contender]
) -> list[Judgement]:
    """Returns none if the reranker is off or has failed. A span model finds English phrases."""
    passages, found = Passages(question), list[Judgement]()
    with suppress(NoTextModel):
        found = await models.judge(question, [x.passage(passages) for x in contenders])
        sources = {
            n: x.source for n, x in enumerate(contenders) if x.source and models.has_span_model
        }
        texts = {n: x.text for n, x in sources.items() if x.kind == "sentence"}
        best = sorted(texts, key=lambda n: -found[n].fit)[:_NUM_SPAN_READINGS]
        best = [n for n in best if found[n].several < 0.5 and is_english(f"{question} {texts[n]}")]
        bounds = await models.span_bounds(question, [texts[n] for n in best])
        for number, own in zip(best, bounds, strict=True):
            found[number] = replace(found[number], bounds=own)
    return found


def pooled(options: Sequence[Option]) -> list[Option]:
    """Gives one option for each value, with the chances of all the ways to it."""
    pools: dict[object, list[Option]] = {}
    for option in options:
        pools.setdefault(value_key(option.result), []).append(option)
    found = (
        replace(max(pool, key=_merit), chance=sum(x.chance for x in pool))
        for pool in pools.values()
    )
    return sorted(found, key=lambda option: -option.chance)


def _merit(option: Option) -> float:
    return option.chance * (_PRINTED_WEIGHT if option.operation == "select" else 1)
