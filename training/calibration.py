"""Fits the reader's confidence to the held-out documents, and checks it on a source left out."""

import asyncio
import json
import pickle
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mplug_docowl.config import NO_MODEL, Options
from mplug_docowl.document.resources import Resources
from mplug_docowl.llm.text_models import TextModels
from mplug_docowl.qa.calibration import ReaderSigns
from mplug_docowl.qa.choice import rivals_for
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.options import value_key
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from training.judge import Judge
from training.questions import Document, is_held_out

# So many questions of each held-out document are asked.
_NUM_ASKED = {"typed": 5, "papers": 8, "prose": 14, "hitab": 2, "tatqa": 8, "wtq": 2}
_NUM_PLANNED_SHARDS = 4  # Without the reranker, there are fewer weights to fit.
_RIDGE, _SURE = 0.5, 0.9


@dataclass
class Trial:
    """A question's rival options. Those that give one value are in one pool."""

    source: str
    signs: Tensor
    is_right: Tensor
    pools: Tensor


async def _trials(models: TextModels, documents: list[Document]) -> AsyncIterator[Trial]:
    for document in documents:
        table, questions = NodeTable(contents_of(document.pages)), document.questions
        count = min(len(questions), _NUM_ASKED[document.source])
        for question in Random(document.name).sample(questions, count):
            rivals, _ = await rivals_for(
                models, table, Query.of(question.text, table.contents.notation)
            )
            judge, keys = (
                Judge(question.label, table.contents.notation),
                [value_key(x.result) for x in rivals],
            )
            yield Trial(
                document.source,
                torch.tensor([x.signs for x in rivals], dtype=torch.float64),
                torch.tensor([judge.is_right(x.result) for x in rivals]),
                torch.tensor([keys.index(key) for key in keys]),
            )


async def _run(options: Options, documents: list[Document]) -> list[Trial]:
    resources = Resources(options)
    try:
        trials = [x async for x in _trials(resources.text_models, documents)]
        assert not resources.degraded, resources.degraded
        return trials
    finally:
        await resources.rest()


def fitted(trials: list[Trial]) -> Tensor:
    """Gives most probability to the right options, or to "another" where none is right."""
    signs, is_right = (
        pad_sequence([getattr(x, y) for x in trials], True) for y in ("signs", "is_right")
    )
    is_right = torch.cat([is_right, ~is_right.any(1, keepdim=True)], 1)
    weights = torch.zeros(signs.shape[2], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scores = (signs @ weights).masked_fill(signs[..., -1] == 0, -1e4)
        odds = torch.nn.functional.pad(scores, (0, 1)).log_softmax(1)
        total = (
            _RIDGE * weights.square().sum() - odds.masked_fill(~is_right, -1e4).logsumexp(1).sum()
        )
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


def _verdict(trial: Trial, weights: Tensor) -> tuple[float, bool]:
    """Returns the chance of the likeliest value, and whether that is right."""
    odds = (trial.signs @ weights).exp()
    chance, best = torch.bincount(trial.pools, odds / (1 + odds.sum())).max(0)
    return float(chance), bool(trial.is_right[trial.pools == best].any())


def _report(trials: list[Trial]) -> None:
    for source in sorted({x.source for x in trials}):
        weights = fitted([x for x in trials if x.source != source])
        verdicts = [_verdict(x, weights) for x in trials if x.source == source]
        sure = [is_right for chance, is_right in verdicts if chance >= _SURE]
        right = f"{sum(x for _, x in verdicts)} of {len(verdicts)} right"
        print(f"  {source} left out: {right}, and {sum(sure)} of the {len(sure)} that are sure")


def _of_shard(options: Options, shard: Path) -> bytes:
    """Pickles the trials itself, since a pool would keep a file open for each of their tensors."""
    loaded = pickle.loads(shard.read_bytes())
    documents = [x for x in loaded if is_held_out(x.name) and x.source in _NUM_ASKED]
    return pickle.dumps(asyncio.run(_run(options, documents)))


def fit(shards: list[Path], path: Path, pool: Executor) -> None:
    """Runs the installed reader, whose networks must be the new ones."""
    found = {}
    for name, options, own in (
        ("reranked", Options(), shards),
        ("planned", Options(rerank_model=NO_MODEL), shards[:_NUM_PLANNED_SHARDS]),
    ):
        trials = [x for y in pool.map(partial(_of_shard, options), own) for x in pickle.loads(y)]
        print(name)
        _report(trials)
        weights = fitted(trials).round(decimals=3).tolist()
        found[name] = dict(zip(ReaderSigns._fields, weights, strict=True))
    path.write_text(json.dumps(found, indent=2) + "\n")
