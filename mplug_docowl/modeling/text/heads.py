"""Reads off where an answer starts and ends. This runs in the text models' process."""

from collections.abc import Sequence

import numpy as np

from mplug_docowl.llm.text_messages import Bounds, TextCheckpoint
from mplug_docowl.modeling.text.bert import load_bert

_MIN_PROBABILITY = 0.003


def bounds_of(logits: np.ndarray, offsets: Sequence[tuple[int, int]]) -> Bounds:
    """`logits` is [tokens, 2], and `offsets` has each token's first and past character."""
    bounds = Bounds({}, {})
    if offsets:
        odds = np.exp(logits - logits.max(0))
        chances = odds / odds.sum(0)
        for token, side in np.argwhere(chances > _MIN_PROBABILITY).tolist():
            own, offset = bounds[side], offsets[token][side]
            own[offset] = own.get(offset, 0) + float(chances[token, side])
    return bounds


def span_bounds(checkpoint: TextCheckpoint, question: str, texts: Sequence[str]) -> list[Bounds]:
    """Runs a model that was trained to answer questions as SQuAD puts them."""
    model, found = load_bert(checkpoint), []
    for pair, states in model.encode(question, texts):
        inside = [n for n, side in enumerate(pair.sequence_ids) if side == 1]
        logits = model.linear("qa_outputs")(states[inside])
        found.append(bounds_of(logits, [pair.offsets[n] for n in inside]))
    return found
