"""Runs the trained planner and the reader's encoder. This runs in the text models' process."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from mplug_docowl.llm.text_messages import PhraseGuess, TextCheckpoint
from mplug_docowl.modeling.text.reader import WEIGHTS, ReaderEncoder, load_encoder
from mplug_docowl.qa.planners.forms import Proposal
from mplug_docowl.qa.planners.matching import Features, Matches, TextIndex
from mplug_docowl.qa.planners.nodes import NodeArrays
from mplug_docowl.qa.planners.query import Query, word_key
from mplug_docowl.system.onnx_sessions import open_session

BEAM = 5  # So many nodes are tried in each slot.

_NUM_VALUES, _NUM_PLANS = 300, 24
_MIN_PROBABILITY = 1e-4
_MAX_EMBEDDED_WORDS = 12_000  # These take about a second.


def propose(checkpoint: TextCheckpoint, query: Query, nodes: NodeArrays) -> list[Proposal]:
    """Returns the likeliest plans, best first."""
    encoder = load_encoder(checkpoint, WEIGHTS / "matcher.npz")
    (words,) = encoder.embed([query.words])
    embed = partial(_embed_likeliest, encoder, query)
    matches = Matches(nodes, TextIndex(nodes.texts, embed), query, words)
    kept = matches.shortlist(matches.relevance(), _NUM_VALUES)
    # The network needs a beam's worth of nodes. The copies of the first fit no slot.
    padded = np.pad(kept, (0, max(BEAM - len(kept), 0)))
    features, _ = matches.features(padded)
    features.slots[len(kept) :] = False
    scores, beams = _planner(WEIGHTS).run(None, _inputs(features))
    return _best(scores, beams, padded)


def read(
    checkpoint: TextCheckpoint, question: list[str], texts: list[list[str]]
) -> list[PhraseGuess]:
    return load_encoder(checkpoint, WEIGHTS / "phrases.npz").read(question, texts)


def _embed_likeliest(
    encoder: ReaderEncoder, query: Query, texts: Sequence[Sequence[str]]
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


def _best(scores: np.ndarray, beams: np.ndarray, kept: np.ndarray) -> list[Proposal]:
    """`scores` is [1, forms, beam, beam, beam, beam], and `beams` [1, forms, slots, beam]."""
    odds = np.exp(scores[0] - scores.max())
    odds /= odds.sum()
    found = []
    for flat in (-odds.ravel()).argsort(kind="stable")[:_NUM_PLANS]:
        form, *places = np.unravel_index(flat, odds.shape)
        nodes = tuple(int(kept[beams[0, form, slot, n]]) for slot, n in enumerate(places))
        found.append(Proposal(int(form), nodes, float(odds.flat[flat])))
    return [x for x in found if x.probability > _MIN_PROBABILITY]
