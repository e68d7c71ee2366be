"""Fits the reader's confidence to the held-out documents, and checks it on a source left out."""

import asyncio
import json
import pickle
from collections.abc import AsyncIterator
from dataclasses import astuple, fields
from pathlib import Path
from random import Random

import numpy as np

from mplug_docowl.config import Options
from mplug_docowl.document.resources import Resources
from mplug_docowl.llm.text_models import TextModels
from mplug_docowl.qa.calibration import ReaderSigns
from mplug_docowl.qa.choice import options_for
from mplug_docowl.qa.extractors import contents_of
from mplug_docowl.qa.planners.nodes import NodeTable
from mplug_docowl.qa.planners.query import Query
from training.judge import Judge
from training.questions import Document, is_held_out

_MAX_QUESTIONS, _RIDGE, _SURE = 24, 1.0, 0.9
_SOURCES = ("papers", "prose", "hitab", "tatqa", "wtq")

Judged = tuple[str, ReaderSigns, bool]


async def _judged(models: TextModels, documents: list[Document]) -> AsyncIterator[Judged]:
    for document in documents:
        table, questions = NodeTable(contents_of(document.pages)), document.questions
        for question in Random(document.name).sample(
            questions, min(len(questions), _MAX_QUESTIONS)
        ):
            query = Query.of(question.text, table.contents.notation)
            best, *_ = await options_for(models, table, query)
            judge = Judge(question.label, table.contents.notation)
            yield document.source, best.signs, judge.is_right(best.result)


async def _judge_all(documents: list[Document]) -> list[Judged]:
    resources = Resources(Options())
    try:
        return [x async for x in _judged(resources.text_models, documents)]
    finally:
        await resources.rest()


def logistic_weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    weights = np.zeros(x.shape[1])
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * p * (1 - p)) @ x + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + _RIDGE * weights)
    return weights


def fit(shards: list[Path], path: Path) -> None:
    """Runs the installed reader, whose networks must be the new ones."""
    loaded = (x for shard in shards for x in pickle.loads(shard.read_bytes()))
    judged = asyncio.run(
        _judge_all([x for x in loaded if is_held_out(x.name) and x.source in _SOURCES])
    )
    sources, y = (np.array([row[n] for row in judged]) for n in (0, 2))
    x = np.array([astuple(signs) for _, signs, _ in judged], float)
    for source in sorted(set(sources)):
        is_own = sources == source
        chances = 1 / (1 + np.exp(-x[is_own] @ logistic_weights(x[~is_own], y[~is_own])))
        sure = y[is_own][chances >= _SURE]
        right = f"{y[is_own].sum()} of {is_own.sum()} right"
        print(f"{source} left out: {right}, and {sum(sure)} of the {len(sure)} that are sure")
    names = (each.name for each in fields(ReaderSigns))
    weights = dict(zip(names, logistic_weights(x, y).round(3).tolist(), strict=True))
    path.write_text(json.dumps(weights, indent=2) + "\n")
