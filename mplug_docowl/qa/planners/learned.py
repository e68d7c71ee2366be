"""Runs the trained planner and the matcher. This runs in the text models' process."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from mplug_docowl.llm.text_messages import WEIGHTS, TextCheckpoint
from mplug_docowl.modeling.text.reader import Matcher, load_matcher
from mplug_docowl.qa.planners.forms import Proposal
from mplug_docowl.qa.planners.matching import Features, Matches, TextIndex
from mplug_docowl.qa.planners.nodes import NodeArrays
from mplug_docowl.qa.planners.query import Query, word_key
from mplug_docowl.system.onnx_sessions import open_session

BEAM = 5  # So many nodes are tried in each slot.

_NUM_VALUES, _NUM_PLANS, _NUM_POINTERS = 300, 16, 40
_MIN_PROBABILITY = 1e-7
_MAX_EMBEDDED_WORDS = 12_000  # These take about a second.


def propose(checkpoint: TextCheckpoint, query: Query, nodes: NodeArrays) -> list[Proposal]:
    encoder = load_matcher(checkpoint)
    (words,) = encoder.embed([query.words])
    embed = partial(_embed_likeliest, encoder, query)
    matches = Matches(nodes, TextIndex(nodes.texts, embed), query, words)
    kept = matches.shortlist(matches.relevance(), _NUM_VALUES)
    # The network needs a beam's worth of nodes. The copies of the first fit no slot.
    padded = np.pad(kept, (0, max(BEAM - len(kept), 0)))
    features, _ = matches.features(padded)
    features.slots[len(kept) :] = False
    found = proposals_of(*(x[0] for x in _planner(WEIGHTS).run(None, _inputs(features))))
    return [x._replace(nodes=tuple(padded[list(x.nodes)].tolist())) for x in found]


def _embed_likeliest(
    encoder: Matcher, query: Query, texts: Sequence[Sequence[str]]
) -> list[np.ndarray]:
    """On very dense pages, the texts with least of the question are matched by spelling only."""
    if sum(map(len, texts)) <= _MAX_EMBEDDED_WORDS:
        return encoder.embed(texts)
    asked = {word_key(word) for word in query.words if len(word) > 3}
    order = sorted(
        range(len(texts)), key=lambda n: -len(asked.intersection(map(word_key, texts[n])))
    )
    counts = accumulate(len(texts[n]) for n in order)
    kept = order[: max(sum(count <= _MAX_EMBEDDED_WORDS for count in counts), 1)]
    found = dict(zip(kept, encoder.embed([texts[n] for n in kept]), strict=True))
    width = found[kept[0]].shape[1]
    return [
        found[n] if n in found else np.zeros((len(x) + 1, width), np.float16)
        for n, x in enumerate(texts)
    ]


@cache
def _planner(weights: Path) -> Any:
    return open_session(weights / "planner.onnx", 1)


def _inputs(features: Features) -> dict[str, np.ndarray]:
    arrays = {each.name: getattr(features, each.name)[None] for each in fields(features)}
    return {
        name: x.astype(np.int64 if name == "roles" else np.float32) for name, x in arrays.items()
    }


def proposals_of(scores: np.ndarray, beams: np.ndarray, pointers: np.ndarray) -> list[Proposal]:
    """Takes one question's part of the planner's outputs, which `training/network.py` describes."""
    scores[1 : 1 + pointers.shape[1]] = -np.inf  # `pointers` has these forms for every node.
    both = np.concatenate([scores.ravel(), pointers.ravel()])
    odds = np.exp(both - both.max())
    odds /= odds.sum()
    over_beams, pointing = np.split(odds, [scores.size])
    found = []
    for flat in _likeliest(over_beams, _NUM_PLANS):
        form, *places = map(int, np.unravel_index(flat, scores.shape))
        nodes = tuple(int(beams[form, slot, n]) for slot, n in enumerate(places))
        found.append(Proposal(form, nodes, float(over_beams[flat])))
    for flat in _likeliest(pointing, _NUM_POINTERS):
        node, form = divmod(flat, pointers.shape[1])
        found.append(Proposal(1 + form, (node, 0, 0, 0), float(pointing[flat])))
    return found


def _likeliest(odds: np.ndarray, count: int) -> list[int]:
    (possible,) = (odds > _MIN_PROBABILITY).nonzero()
    return possible[(-odds[possible]).argsort(kind="stable")[:count]].tolist()
